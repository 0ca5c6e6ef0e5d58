// Products and biases, with what comes just before or after them. Every step is in the operands' type.
#include "ops/linear/products.h"

#include <algorithm>
#include <numeric>

#include "numeric/float_datapath.h"
#include "ops/fused/nodes.h"
#include "ops/op.h"
#include "ops/quantize/parameters.h"
#include "ops/steps/array.h"
#include "ops/steps/shapes.h"
#include "ops/window/conv.h"

namespace goldref {
namespace {

using steps::Array;
using Transposition = FusedMatMulNode::Transposition;

constexpr int kAddend = 3;

void activate(const ActivatedNode& node, Operands& io, const Array& x) {
  setOutput(io, 0, node.activation ? steps::evaluate(*node.activation, {x}) : x, x.dtype());
}

Array biasedProduct(const GraphNode& plain, const Operands& io) {
  std::vector<Array> inputs{{io, 0}, {io, 1}};
  if (io.hasInput(2)) inputs.emplace_back(io, 2);
  return steps::evaluate(plain, inputs, io.datapath());
}

void fusedConv(const FusedConvNode& node, Operands& io) {
  const Array y = biasedProduct(node.conv, io);
  activate(node, io, io.hasInput(kAddend) ? y + Array(io, kAddend) : y);
}

void fusedGemm(const FusedGemmNode& node, Operands& io) { activate(node, io, biasedProduct(node.gemm, io)); }

void biasedActivation(const BiasedActivationNode& node, Operands& io) {
  const Array x(io, 0);
  activate(node, io, io.hasInput(1) ? x + Array(io, 1) : x);
}

// Reorders a list that has an item for each axis. A vector is its own transpose.
template <class Items>
Items reordered(Items items, Transposition how) {
  if (items.size() < 2) return items;
  if (how.ofBatch) std::rotate(items.begin(), items.begin() + 1, items.end() - 1);
  if (how.ofMatrix) std::swap(items.back(), items[items.size() - 2]);
  return items;
}

Tensor transposedInput(const Operands& io, int input, Transposition how) {
  const Tensor& x = io.input(input);
  std::vector<int> axes(x.rank());
  std::ranges::iota(axes, 0);
  const std::vector<int> order = reordered(axes, how);
  return order == axes ? x : transposed(io.workers(), x, order);
}

void fusedMatMul(const FusedMatMulNode& node, Operands& io) {
  const Tensor a = transposedInput(io, 0, node.a);
  const Tensor b = transposedInput(io, 1, node.b);
  Product product = matMulProduct(a, b, io.output(0));
  product.alpha = node.alpha;
  multiply(io.workers(), product, io.datapath());
}

}  // namespace

void FusedConvNode::checkTensorAttributes(Validation& v) const {
  std::optional<Dims> shape = checkedConvShape(conv, v.input(0), v.input(1), v.hasInput(2) ? &v.input(2) : nullptr);
  if (shape) shape = steps::checkedShape(v, kAddend, "Z", *shape, "fused.shape");
  v.setOutput(0, v.input(0).dtype, shape);
}

void FusedGemmNode::checkTensorAttributes(Validation& v) const { gemm.checkTensorAttributes(v); }

void BiasedActivationNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  if (v.hasInput(1) && x.hasRank()) {
    require(x.rank() > 0, "fused.shape", "a scalar has no axis for the bias");
    steps::checkedShape(v, 1, "the bias", {x.dims().back()}, "fused.shape");
  }
  v.setOutput(0, x.dtype, x.shape);
}

void FusedMatMulNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& left = v.input(0);
  const TensorInfo& right = v.input(1);
  if (!v.allHaveRank()) return v.setOutput(0, left.dtype);
  require(!(a.ofBatch || b.ofBatch) || (left.rank() == right.rank() && left.rank() > 2), "matmul.rank",
          "to transpose a batch, A {} and B {} must have one rank, of at least 3", left.shapeText(), right.shapeText());
  v.setOutput(0, left.dtype,
              checkedMatMulShape(TensorInfo(left.dtype, reordered(left.dims(), a)),
                                 TensorInfo(right.dtype, reordered(right.dims(), b))));
}

GOLDREF_INSTANTIATE(BiasedActivationNode, EvaluatedBy<BiasedActivationNode, biasedActivation>::Op, Stepped, AnyRank,
                    kFloatTypes)
GOLDREF_INSTANTIATE(FusedConvNode, EvaluatedBy<FusedConvNode, fusedConv>::Op, Stepped, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(FusedGemmNode, EvaluatedBy<FusedGemmNode, fusedGemm>::Op, Stepped, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(FusedMatMulNode, EvaluatedBy<FusedMatMulNode, fusedMatMul>::Op, Stepped, AnyRank, kFloatTypes)

}  // namespace goldref
