#include "graph/step.h"

#include <algorithm>

namespace goldref {
namespace {

// Checks the types at a site's ports, one port after another.
class TypeChecker {
 public:
  explicit TypeChecker(const Graph& graph) : graph_(graph) {}

  void check(const Port& port, const ValueType& type, std::string_view role) {
    const bool hasDType = type.dtype != DType::Undefined;
    if (port.constraint == nullptr || (!hasDType && type.containers.empty())) return;
    const std::string& name = graph_.values[port.value].name;
    const std::vector<ValueType>& allowed = port.constraint->allowed;
    if (!hasDType && std::ranges::count(allowed, type.containers, &ValueType::containers) != 0) return;
    if (std::ranges::find(allowed, type) == allowed.end()) {
      std::string choices;
      for (const ValueType& choice : allowed) choices += (choices.empty() ? "" : ", ") + choice.text();
      fail(Status::Invalid, "type.constraint", "{} '{}' is {}, but the operator allows only {}", role, name,
           type.text(), choices);
    }
    if (!port.constraint->isShared) return;
    const auto first = std::ranges::find(bound_, port.constraint, [](const Bound& b) { return b.port->constraint; });
    if (first == bound_.end()) {
      bound_.push_back({&port, &type});
    } else if (*first->type != type) {
      fail(Status::Invalid, "type.mismatch", "{} '{}' is {}, but must have the type of '{}', {}", role, name,
           type.text(), graph_.values[first->port->value].name, first->type->text());
    }
  }

 private:
  struct Bound {
    const Port* port;
    const ValueType* type;
  };

  const Graph& graph_;
  std::vector<Bound> bound_;
};

bool isSettled(const TensorInfo* info) {
  return info == nullptr || !info->containers.empty() || (info->dtype != DType::Undefined && info->knownShape());
}

Kernel kernelOf(const Site& site, const NodeTable::Row& row, const std::vector<TensorInfo>& outputs) {
  Kernel kernel{.op = row.instantiate(*site.node), .slots = {}, .makesNothing = true};
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const bool isWanted = site.outputs[i].value != kLeftOut;
    kernel.slots.push_back({isWanted, outputs[i].dtype, outputs[i].knownShape().value_or(Shape{})});
    if (isWanted && elementCount(kernel.slots.back().shape) != 0) kernel.makesNothing = false;
  }
  return kernel;
}

// For a node that leaves shapes to eval. It has no op while the type of an input is unknown.
Kernel kernelForAnyShapes(const Site& site, const std::vector<const TensorInfo*>& inputs,
                          const std::vector<TensorInfo>& outputs) {
  Kernel kernel = kernelOf(site, site.node->table().rows.front(), outputs);
  kernel.makesNothing = false;
  kernel.mayFold = false;
  kernel.planned.outputs = outputs;
  for (const TensorInfo* input : inputs) {
    if (input != nullptr && input->dtype == DType::Undefined) return {};
    kernel.planned.inputs.push_back(input != nullptr ? static_cast<const ValueType&>(*input) : ValueType());
  }
  return kernel;
}

}  // namespace

std::vector<Diagnostic> Kernel::evaluate(std::span<const Value* const> inputs, std::span<Value> outputs,
                                         const Workers& workers, TakeInput take, const ObservedSite* observed) const {
  Operands io(inputs, slots, outputs, workers, planned, take);
  io.observed = observed;
  if (makesNothing) {
    for (int i = 0; i < io.outputCount(); ++i) {
      if (io.hasOutput(i)) io.output(i);
    }
  } else {
    op->eval(io);
  }
  return std::move(io.unpredictable);
}

CheckedSite checkSite(const Graph& graph, const Site& site, const std::vector<const TensorInfo*>& inputs,
                      SymbolTable& symbols) {
  TypeChecker types(graph);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] != nullptr) types.check(site.inputs[i], *inputs[i], "input");
  }

  std::vector<bool> wanted;
  for (const Port& output : site.outputs) wanted.push_back(output.value != kLeftOut);
  Validation v(inputs, wanted, symbols);
  site.node->checkTensorAttributes(v);
  CheckedSite checked{.outputs = v.takeOutputs(), .kernel = {}, .warnings = std::move(v.warnings)};
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i]) types.check(site.outputs[i], checked.outputs[i], "output");
  }

  if (v.leavesShapesToEval()) {
    if (!v.awaitsData()) checked.kernel = kernelForAnyShapes(site, inputs, checked.outputs);
    return checked;
  }
  const int keyInput = site.node->keyInput();
  const bool byInput = v.hasInput(keyInput) && v.input(keyInput).dtype != DType::Undefined;
  const TensorInfo& key = byInput ? v.input(keyInput) : checked.outputs.front();
  if (key.dtype == DType::Undefined) return checked;
  const NodeTable& table = site.node->table();
  if (!table.dtypes.contains(key.dtype)) {
    fail(Status::Unsupported, "support.dtype", "goldref does not evaluate this operator on {}", key.dtype);
  }
  if (v.awaitsData() || !std::ranges::all_of(inputs, isSettled)) return checked;
  const NodeTable::Row* const row = table.find(key.hasRank() ? key.rank() : kAnyRank, key.dtype);
  if (row != nullptr) checked.kernel = kernelOf(site, *row, checked.outputs);
  return checked;
}

}  // namespace goldref
