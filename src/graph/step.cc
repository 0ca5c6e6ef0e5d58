#include "graph/step.h"

#include <algorithm>

#include "graph/types.h"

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
    if (!hasDType && std::ranges::contains(allowed, type.containers, &ValueType::containers)) return;
    if (!std::ranges::contains(allowed, type)) {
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

// The stages of the site's datapath that its node has for these types. Any other may not be demanded of it by name.
Datapath datapathOf(const Site& site, const std::vector<const TensorInfo*>& inputs,
                    const std::vector<TensorInfo>& outputs) {
  const auto result =
      std::ranges::find_if(outputs, [](const TensorInfo& output) { return output.dtype != DType::Undefined; });
  if (result == outputs.end()) return {};
  const bool hasByteFloats =
      kByteFloatTypes.contains(result->dtype) || std::ranges::any_of(inputs, [](const TensorInfo* input) {
        return input != nullptr && kByteFloatTypes.contains(input->dtype);
      });
  const Stages has = site.node->table().stages;
  Datapath datapath = site.datapath;
  const auto keepIf = [](bool applies, auto& stage, bool isDemanded, std::string_view name) {
    if (applies) return;
    if (isDemanded)
      fail(Status::BadInput, "numerics.stage", "the profile sets {}, but this node has no such stage", name);
    stage.reset();
  };
  keepIf(has.floatSums && kFloatTypes.contains(result->dtype), datapath.floatSums, site.demanded.floatSums,
         "float_sums");
  keepIf(has.integerSums && !hasByteFloats, datapath.integerSums, site.demanded.integerSums, "integer_sums");
  keepIf(has.requantizer && !hasByteFloats && bytesOf(result->dtype) == 1, datapath.requantizer,
         site.demanded.requantizer, "requantizer");
  return datapath;
}

}  // namespace

std::vector<Diagnostic> Kernel::evaluate(std::span<const Value* const> inputs, std::span<Value> outputs,
                                         const Workers& workers, TakeInput take, Occasion occasion) const {
  Operands io(inputs, slots, outputs, workers, planned, datapath, take);
  io.occasion = occasion;
  if (makesNothing) {
    for (int i = 0; i < io.outputCount(); ++i) {
      if (io.hasOutput(i)) io.output(i);
    }
  } else {
    op->eval(io);
  }
  return std::move(io.findings);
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
  v.datapath = site.datapath;
  site.node->checkTensorAttributes(v);
  CheckedSite checked{.outputs = v.takeOutputs(), .kernel = {}, .warnings = std::move(v.warnings)};
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i]) types.check(site.outputs[i], checked.outputs[i], "output");
  }

  const Datapath datapath = datapathOf(site, inputs, checked.outputs);
  if (v.leavesShapesToEval()) {
    if (!v.awaitsData()) checked.kernel = kernelForAnyShapes(site, inputs, checked.outputs);
    checked.kernel.datapath = datapath;
    return checked;
  }
  const int keyInput = site.node->keyInput();
  const bool byInput = v.hasInput(keyInput) && v.input(keyInput).dtype != DType::Undefined;
  const TensorInfo& key = byInput ? v.input(keyInput) : checked.outputs.front();
  if (key.dtype == DType::Undefined) return checked;
  const NodeTable& table = site.node->table();
  if (!table.dtypes.contains(key.dtype)) {
    if (!byInput && v.hasInput(keyInput)) return checked;  // the input's type is unknown, after a fault before it
    fail(Status::Unsupported, "support.dtype", "goldref does not evaluate this operator on {}", key.dtype);
  }
  if (v.awaitsData() || !std::ranges::all_of(inputs, isSettled)) return checked;
  const NodeTable::Row* const row = table.find(key.hasRank() ? key.rank() : kAnyRank, key.dtype);
  if (row != nullptr) checked.kernel = kernelOf(site, *row, checked.outputs);
  checked.kernel.datapath = datapath;
  checked.kernel.mayFold = v.mayFold();
  return checked;
}

Kernel kernelFor(const Graph& graph, const Site& site, std::span<const Value* const> inputs,
                 std::span<const TensorInfo> planned) {
  std::vector<TensorInfo> infos(inputs.size());
  std::vector<const TensorInfo*> known(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] == nullptr) continue;
    infos[i] = planned.empty() ? TensorInfo::like(*inputs[i]) : infoOf(*inputs[i], planned[site.inputs[i].value]);
    infos[i].constant = *inputs[i];
    known[i] = &infos[i];
  }
  SymbolTable symbols;
  Kernel kernel = checkSite(graph, site, known, symbols).kernel;
  if (!kernel.op) fail(Status::Unsupported, "support.dtype", "goldref does not evaluate this operator on these inputs");
  return kernel;
}

}  // namespace goldref
