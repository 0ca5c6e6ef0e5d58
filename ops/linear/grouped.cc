// One Gemm for each group, of all the tokens that select it.
#include <map>

#include "numeric/convert.h"
#include "ops/linear/nodes.h"
#include "ops/movement/slices.h"
#include "ops/steps/array.h"
#include "ops/steps/shapes.h"

namespace goldref {
namespace {

using steps::Array;
using enum GroupedMatMulNode::Input;

void groupedMatMul(const GroupedMatMulNode& node, Operands& io) {
  std::map<Index, Shape> rowsOfGroup;  // in the output, seen as a matrix
  for (Index row = 0; const Index group : integersOf(io.input(Selections))) rowsOfGroup[group].push_back(row++);
  const Index rowsPerToken = io.outputShape(0)[1];
  const Index width = io.outputShape(0)[2];
  Tensor& y = io.output(0);

  GemmNode gemm;
  gemm.transposeB = node.transposeWeights;
  for (const auto& [group, rows] : rowsOfGroup) {
    Shape tokens = rows;
    for (Index& token : tokens) token /= rowsPerToken;
    std::vector<Array> operands{{io.workers(), takeSlices(io.workers(), io.input(Tokens), 0, tokens)},
                                Array(io, Weights)[group]};
    if (io.hasInput(Bias)) operands.push_back(Array(io, Bias)[group]);
    const Array products = steps::evaluate(gemm, operands, io.datapath());
    for (Index i = 0; i < std::ssize(rows); ++i)
      copyElements(Source::of(products.tensor(), i * width), Sink::of(y).part({rows[i] * width, width}));
  }
}

template <int Rank, DType T>
struct OpGroupedMatMul final : GroupedMatMulNode {
  void eval(Operands& io) const override { groupedMatMul(*this, io); }
};

}  // namespace

void GroupedMatMulNode::checkTensorAttributes(Validation& v) const {
  const auto checked = [&](Input input, std::string_view name, const Dims& expected) {
    return steps::checkedShape(v, input, name, expected, "grouped.shape");
  };
  const Dims tokens = checked(Tokens, "the input", Dims(2));
  const Dims weights =
      checked(Weights, "the stack of weights", transposeWeights ? Dims{{}, {}, tokens[1]} : Dims{{}, tokens[1], {}});
  const Dims selections = checked(Selections, "group_indices", {tokens[0], {}});
  const Dims bias = checked(Bias, "the bias", {weights[0], weights[transposeWeights ? 1 : 2]});
  steps::requireWithin(v, Selections, "group_indices", 0, bias[0] + -1, "grouped.index");
  v.setOutput(0, v.input(Tokens).dtype, Dims{selections[0], selections[1], bias[1]});
}

GOLDREF_INSTANTIATE(GroupedMatMulNode, OpGroupedMatMul, RoundedOnce, AnyRank, kFloatTypes)

}  // namespace goldref
