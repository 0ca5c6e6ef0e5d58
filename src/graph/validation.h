// What a node's rules see, and the rules that many nodes share.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/fail.h"
#include "graph/tensor_info.h"
#include "numeric/datapath.h"

namespace goldref {

// The size that each symbol of the graph's inputs is bound to, and the input that bound it.
using SymbolTable = std::map<std::string, std::pair<Index, std::string>, std::less<>>;

// A rule passes, fails (through `require`), or defers by stating only what it knows.
class Validation {
 public:
  // An input that is left out is null.
  Validation(std::vector<const TensorInfo*> inputs, std::vector<bool> wantedOutputs, SymbolTable& symbols)
      : inputs_(std::move(inputs)), wanted_(std::move(wantedOutputs)), outputs_(wanted_.size()), symbols_(symbols) {}

  [[nodiscard]] int inputCount() const { return static_cast<int>(inputs_.size()); }
  [[nodiscard]] int outputCount() const { return static_cast<int>(outputs_.size()); }
  [[nodiscard]] bool hasInput(int i) const { return i < inputCount() && inputs_[i] != nullptr; }
  [[nodiscard]] bool hasOutput(int i) const { return i < outputCount() && wanted_[i]; }
  [[nodiscard]] const TensorInfo& input(int i) const;
  [[nodiscard]] bool allHaveRank() const;

  // An input's data. If that is not known yet, the node will be checked again when it is.
  const Value* value(int i);
  std::optional<Shape> integers(int i);

  // An output that is left out is ignored.
  void setOutput(int i, TensorInfo info);
  void setOutput(int i, DType dtype, std::optional<Dims> shape = std::nullopt) {
    setOutput(i, TensorInfo(dtype, std::move(shape)));
  }

  // For a node whose eval checks the shapes that it gets, and sets every output. It is planned as soon as its input
  // types are known, and is never skipped or folded. Its table has one row.
  void leaveShapesToEval() { leavesShapesToEval_ = true; }
  [[nodiscard]] bool leavesShapesToEval() const { return leavesShapesToEval_; }

  // For a node whose result depends on its Occasion.
  void forbidFolding() { mayFold_ = false; }
  [[nodiscard]] bool mayFold() const { return mayFold_; }

  SymbolTable& symbols() { return symbols_; }
  [[nodiscard]] bool awaitsData() const { return awaitsData_; }
  std::vector<TensorInfo> takeOutputs() { return std::move(outputs_); }

  Datapath datapath;
  std::vector<Diagnostic> warnings;  // tolerated violations

 private:
  std::vector<const TensorInfo*> inputs_;
  std::vector<bool> wanted_;
  std::vector<TensorInfo> outputs_;
  SymbolTable& symbols_;
  bool awaitsData_ = false;
  bool mayFold_ = true;
  bool leavesShapesToEval_ = false;
};

// The elements of an int32 or int64 tensor.
Shape integersOf(const Tensor& tensor);

// An int64 tensor of rank 1.
Tensor listTensor(const Shape& integers);

// The axis in [0, rank) that `axis` stands for.
int checkedAxis(Index axis, int rank);

// The same for a list, in which no axis may come twice.
std::vector<int> checkedAxes(const Shape& axes, int rank);

// A list of integers, such as a shape or axes, must have rank 1. Returns its length.
Dim checkedListLength(const TensorInfo& list, std::string_view name);

// Specifications ask for rank 0. Exporters also write [1], whose meaning is the same.
void requireScalar(const TensorInfo& info, std::string_view name);

// A tensor of `rank` unknown dimensions, if that rank is known.
std::optional<Dims> unknownDims(Dim rank);

// NumPy's rule.
Dims broadcast(const Dims& a, const Dims& b);
void requireBroadcastsTo(const TensorInfo& from, std::string_view name, const Dims& to);

}  // namespace goldref
