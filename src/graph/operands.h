#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/workers.h"
#include "goldref/diagnostic.h"
#include "graph/tensor_info.h"
#include "numeric/datapath.h"

namespace goldref {

struct ObservedSite;

// What tells one evaluation of a node from another with the same operands.
struct Occasion {
  const ObservedSite* observed = nullptr;  // null if nothing observes the run
  std::uint64_t pass = 0;                  // a hash of the iterations of the loops around the node; 0 outside any
};

// What a node is to produce.
struct OutputSlot {
  bool isWanted = false;
  DType dtype = DType::Undefined;
  Shape shape;
};

// What the rules knew of a node's operands, short of their data.
struct PlannedOperands {
  std::vector<ValueType> inputs;
  std::vector<TensorInfo> outputs;
};

// Gives an input away if nothing else will read it, and a copy otherwise.
using TakeInput = FunctionRef<Value(int)>;

// What eval sees.
class Operands {
 public:
  // An input that is left out is null.
  Operands(std::span<const Value* const> inputs, std::span<const OutputSlot> slots, std::span<Value> outputs,
           const Workers& workers, const PlannedOperands& planned, const Datapath& datapath, TakeInput take)
      : inputs_(inputs),
        slots_(slots),
        outputs_(outputs),
        workers_(workers),
        planned_(planned),
        datapath_(datapath),
        take_(take) {}

  [[nodiscard]] int inputCount() const { return static_cast<int>(inputs_.size()); }
  [[nodiscard]] int outputCount() const { return static_cast<int>(slots_.size()); }
  [[nodiscard]] bool hasInput(int i) const { return i < inputCount() && inputs_[i] != nullptr; }
  [[nodiscard]] bool hasOutput(int i) const { return i < outputCount() && slots_[i].isWanted; }
  [[nodiscard]] const Value& value(int i) const { return *inputs_[i]; }
  [[nodiscard]] const Tensor& input(int i) const { return value(i).tensor(); }
  [[nodiscard]] const Shape& outputShape(int i) const { return slots_[i].shape; }
  [[nodiscard]] const Workers& workers() const { return workers_; }

  // Has only the stages that the node has, for these operands.
  [[nodiscard]] const Datapath& datapath() const { return datapath_; }

  // An input to keep or change, so that a sequence grows without being copied. value(i) may be empty afterwards.
  Value take(int i) { return take_(i); }

  // Only for a node that leaves shapes to eval.
  [[nodiscard]] const ValueType& inputType(int i) const { return planned_.inputs[i]; }
  [[nodiscard]] const TensorInfo& plannedOutput(int i) const { return planned_.outputs[i]; }

  // Allocated on first use, with the dtype and shape that the rules gave it.
  Tensor& output(int i) {
    if (outputs_[i].isNone()) outputs_[i] = Tensor(slots_[i].dtype, slots_[i].shape);
    return outputs_[i].tensor();
  }

  // For outputs that share their elements with something else.
  void setOutput(int i, Value value) { outputs_[i] = std::move(value); }

  // The specification leaves an element open. Only eval's own thread may say so.
  void reportUnpredictable(std::string_view rule, std::string message) {
    findings.push_back({.status = Status::Unpredictable, .rule = std::string(rule), .message = std::move(message)});
  }

  // An accumulator of the datapath has overflowed, which leaves no doubt of the result.
  void reportOverflow(std::string_view rule, std::string message) {
    findings.push_back(
        {.status = Status::Ok, .rule = std::string(rule), .message = std::move(message), .tolerated = true});
  }

  std::vector<Diagnostic> findings;
  Occasion occasion;

 private:
  std::span<const Value* const> inputs_;
  std::span<const OutputSlot> slots_;
  std::span<Value> outputs_;
  const Workers& workers_;
  const PlannedOperands& planned_;
  const Datapath& datapath_;
  TakeInput take_;
};

}  // namespace goldref
