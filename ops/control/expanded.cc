#include <algorithm>

#include "graph/subgraph.h"
#include "ops/control/nodes.h"
#include "ops/op.h"

namespace goldref {
namespace {

template <int Rank, DType T>
struct OpExpanded final : ExpandedNode {
  void eval(Operands& io) const override {
    std::vector<ValueType> types;
    std::vector<Value> values;
    for (const int port : ports) {
      types.push_back(io.inputType(port));
      values.push_back(io.value(port));
    }
    SubgraphRunner(*bodyFor(types), io, types).runLast(values);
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
  if (std::ranges::count(arguments, DType::Undefined, &TensorInfo::dtype) == 0)
    bodyFor({arguments.begin(), arguments.end()})->checkTypes(v, arguments);
}

GOLDREF_INSTANTIATE(ExpandedNode, OpExpanded, Foreign, AnyRank, kAllTypes)

}  // namespace goldref
