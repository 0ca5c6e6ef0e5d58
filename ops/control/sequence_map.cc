#include "graph/subgraph.h"
#include "graph/types.h"
#include "ops/control/nodes.h"
#include "ops/op.h"

namespace goldref {
namespace {

template <int Rank, DType T>
struct OpSequenceMap final : SequenceMapNode {
  void eval(Operands& io) const override {
    const std::size_t length = io.value(0).sequence().size();
    std::vector<ValueType> types;
    for (int i = 0; i < argumentCount; ++i) {
      const std::size_t own = io.value(i).isSequence() ? io.value(i).sequence().size() : length;
      require(own == length, "sequence.length", "input {} has {} items, but input 0 has {}", i, own, length);
      types.push_back({io.inputType(i).dtype});
    }

    SubgraphRunner runner(*body, io, types);
    std::vector<Value::Sequence> outputs(io.outputCount());
    for (std::size_t item = 0; item < length; ++item) {
      std::vector<Value> values;
      for (int i = 0; i < argumentCount; ++i)
        values.push_back(io.value(i).isSequence() ? io.value(i).sequence()[item] : io.value(i));
      runner.run(values);
      for (int i = 0; i < io.outputCount(); ++i) outputs[i].push_back(std::move(values[i]));
    }
    for (int i = 0; i < io.outputCount(); ++i) io.setOutput(i, std::move(outputs[i]));
  }
};

}  // namespace

void SequenceMapNode::checkTensorAttributes(Validation& v) const {
  v.leaveShapesToEval();
  body->requireCounts(argumentCount, v.outputCount());
  std::vector<TensorInfo> arguments;
  for (int i = 0; i < argumentCount; ++i) arguments.emplace_back(v.input(i).dtype);
  for (int i = 0; const TensorInfo& result : body->checkTypes(v, arguments))
    v.setOutput(i++, wrappedIn(Container::Sequence, result));
}

GOLDREF_INSTANTIATE(SequenceMapNode, OpSequenceMap, Copied, AnyRank, kAllTypes)

}  // namespace goldref
