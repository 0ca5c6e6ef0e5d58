#include <algorithm>

#include "graph/subgraph.h"
#include "ops/control/nodes.h"
#include "ops/op.h"

namespace goldref {
namespace {

template <int Rank, DType T>
struct OpExpanded final : ExpandedNode {
  void eval(Operands& io) const override {
    std::vector<TensorInfo> arguments;
    std::vector<Value> values;
    for (const int port : ports) {
      arguments.push_back(TensorInfo::like(io.value(port)));
      values.push_back(io.value(port));
    }
    SubgraphRunner(*bodyFor(arguments), io, {arguments.begin(), arguments.end()}).runLast(values);
    for (int i = 0, given = 0; i < io.outputCount(); ++i) {
      if (!io.hasOutput(i)) continue;
      const Tensor& result = values[given++].tensor();
      const TensorInfo& planned = io.plannedOutput(i);
      if (result.dtype() != planned.dtype || !planned.mayHaveShape(dimsOf(result.shape()))) {
        fail(Status::BadInput, "numerics.body", "the function body gives {}{} for output {}, but the operator {}{}",
             result.dtype(), toText(result.shape()), i, planned.dtype, planned.shapeText());
      }
      io.setOutput(i, result);
    }
  }
};

}  // namespace

void ExpandedNode::checkTensorAttributes(Validation& v) const {
  rules->checkTensorAttributes(v);
  v.leaveShapesToEval();
  std::vector<TensorInfo> arguments;
  for (const int port : ports) arguments.push_back(v.input(port));
  const auto isKnown = [](const TensorInfo& info) { return info.dtype != DType::Undefined && info.knownShape(); };
  if (std::ranges::all_of(arguments, isKnown)) bodyFor(arguments)->checkTypes(v, arguments);
}

GOLDREF_INSTANTIATE(ExpandedNode, OpExpanded, Foreign, AnyRank, kAllTypes)

}  // namespace goldref
