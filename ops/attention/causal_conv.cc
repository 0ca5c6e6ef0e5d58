// Concat, a depthwise Conv, and perhaps Swish.
#include <limits>

#include "ops/attention/nodes.h"
#include "ops/elementwise/nodes.h"
#include "ops/op.h"
#include "ops/steps/array.h"
#include "ops/steps/shapes.h"
#include "ops/window/nodes.h"

namespace goldref {
namespace {

using steps::Array;
using enum CausalConvNode::Input;

void convolve(const CausalConvNode& node, Operands& io) {
  const Array x(io, X);
  const Index carried = (io.input(Weights).shape()[2] - 1) * node.dilation;
  const Array past = io.hasInput(PastState) ? Array(io, PastState) : x.filled(0, {x.length(0), x.length(1), carried});
  const Array whole = steps::concat({past, x}, 2);
  setOutput(io, 1, whole.slice(2, {x.length(2), carried}), x.dtype());
  if (x.length(2) == 0) return setOutput(io, 0, x, x.dtype());

  ConvNode conv;
  conv.groups = x.length(1);
  conv.window.dilations = {node.dilation};
  std::vector<Array> operands{whole, {io, Weights}};
  if (io.hasInput(Bias)) operands.emplace_back(io, Bias);
  const Array y = steps::evaluate(conv, operands, io.datapath());
  SwishNode swish;
  swish.coefficients.alpha = 1;
  setOutput(io, 0, node.appliesSwish ? steps::evaluate(swish, {y}) : y, x.dtype());
}

template <int Rank, DType T>
struct OpCausalConv final : CausalConvNode {
  void eval(Operands& io) const override { convolve(*this, io); }
};

}  // namespace

void CausalConvNode::checkTensorAttributes(Validation& v) const {
  const auto checked = [&](Input input, std::string_view name, const Dims& expected) {
    return steps::checkedShape(v, input, name, expected, "conv.causal");
  };
  const Dims x = checked(X, "the input", Dims(3));
  const Dims weights = checked(Weights, "the weight", {x[1], 1, {}});
  require(!weights[2].is(0), "conv.causal", "the weight has shape {}, but needs at least one tap", toText(weights));
  const Dim gaps = weights[2] + -1;
  require(*gaps.orElse(0) <= (std::numeric_limits<Index>::max() - 1) / dilation, "conv.causal",
          "the span of {} taps that are {} apart does not fit int64", weights[2].text(), dilation);
  checked(Bias, "the bias", {weights[0]});
  const Dims state = checked(PastState, "past_state", {x[0], weights[0], gaps * dilation});
  v.setOutput(0, v.input(X).dtype, Dims{state[0], state[1], x[2]});
  v.setOutput(1, v.input(X).dtype, state);
}

GOLDREF_INSTANTIATE(CausalConvNode, OpCausalConv, Stepped, AnyRank, DTypeSet::range(DType::Float16, DType::Float32))

}  // namespace goldref
