#include "numeric/float_datapath.h"
#include "ops/linear/products.h"
#include "ops/op.h"

namespace goldref {
namespace {

Matrix rowMajor(const Tensor& tensor, Index rows, Index columns) {
  return {Source::of(tensor), {rows, columns}, {columns, 1}};
}

// All axes but the last count rows.
Matrix tallMatrix(const Tensor& tensor, std::span<const Index> shape, std::span<const Index> strides) {
  const std::size_t last = shape.size() - 1;
  return {Source::of(tensor), {shape.first(last), strides.first(last)}, {shape[last], strides[last]}};
}

// A vector stays as it is.
template <class Sizes>
Sizes transposedIf(bool transpose, Sizes sizes) {
  if (transpose && sizes.size() > 1) std::swap(sizes.end()[-2], sizes.back());
  return sizes;
}

Matrix matrixOf(const Tensor& tensor, bool transpose) {
  return tallMatrix(tensor, transposedIf(transpose, tensor.shape()),
                    transposedIf(transpose, rowMajorStrides(tensor.shape())));
}

// Where each member of the broadcast batch starts.
Positions membersOf(const Tensor& tensor, const Shape& batch, Index matrixSize) {
  Shape strides = broadcastStrides(batchOf(tensor.shape()), batch);
  for (Index& stride : strides) stride *= matrixSize;
  return {batch, strides};
}

template <int Rank, DType T>
struct OpMatMul final : MatMulNode {
  void eval(Operands& io) const override {
    multiply(io.workers(), matMulProduct(io.input(0), io.input(1), io.output(0)), io.datapath());
  }
};

template <int Rank, DType T>
struct OpGemm final : GemmNode {
  void eval(Operands& io) const override {
    const Tensor* const c = io.hasInput(2) ? &io.input(2) : nullptr;
    multiply(io.workers(), gemmProduct(*this, io.input(0), io.input(1), c, io.output(0)), io.datapath());
  }
};

void requireEqualDepths(const TensorInfo& a, Dim ofA, const TensorInfo& b, Dim ofB) {
  require(ofA.mayBe(ofB), "matmul.inner", "A {} has {} columns, but B {} has {} rows", a.shapeText(), ofA.text(),
          b.shapeText(), ofB.text());
}

}  // namespace

Product matMulProduct(const Tensor& a, const Tensor& b, Tensor& y) {
  const Index depth = a.shape().back();
  const Index columns = b.rank() == 1 ? 1 : b.shape().back();
  // Against a single B, all of A's matrices are one tall matrix.
  const bool isBatched = b.rank() > 2;
  Index rows = columns == 0 ? 0 : y.size() / columns;
  if (isBatched) rows = a.rank() == 1 ? 1 : a.shape()[a.rank() - 2];

  Product product{
      .a = rowMajor(a, rows, depth), .b = rowMajor(b, depth, columns), .out = Sink::of(y), .outRowStride = columns};
  if (isBatched) {
    const Shape batch(y.shape().begin(), y.shape().end() - std::min(a.rank(), 2));
    product.batch = elementCount(batch);
    product.basesOf = [inA = membersOf(a, batch, rows * depth), inB = membersOf(b, batch, depth * columns),
                       size = rows * columns](Index i) {
      return Product::Bases{.a = inA[i], .b = inB[i], .out = i * size};
    };
  }
  return product;
}

Product gemmProduct(const GemmNode& node, const Tensor& a, const Tensor& b, const Tensor* c, Tensor& y) {
  Product product{.a = matrixOf(a, node.transposeA),
                  .b = matrixOf(b, node.transposeB),
                  .alpha = node.alpha,
                  .beta = node.beta,
                  .out = Sink::of(y),
                  .outRowStride = y.shape().back()};
  if (c != nullptr && node.readsC) product.c = tallMatrix(*c, y.shape(), broadcastStrides(c->shape(), y.shape()));
  return product;
}

std::optional<Dims> checkedMatMulShape(const TensorInfo& a, const TensorInfo& b) {
  if (!a.hasRank() || !b.hasRank()) return std::nullopt;
  require(a.rank() > 0 && b.rank() > 0, "matmul.rank", "A {} and B {} must not be scalars", a.shapeText(),
          b.shapeText());
  requireEqualDepths(a, a.dims().back(), b, b[std::max(b.rank() - 2, 0)]);
  Dims shape = broadcast(batchOf(a.dims()), batchOf(b.dims()));
  if (a.rank() > 1) shape.push_back(a[a.rank() - 2]);
  if (b.rank() > 1) shape.push_back(b.dims().back());
  return shape;
}

std::optional<Dims> checkedGemmShape(const GemmNode& node, const TensorInfo& a, const TensorInfo& b,
                                     const TensorInfo* c) {
  require((node.takesAnyRank ? !a.hasRank() || a.rank() > 0 : a.mayHaveRank(2)) && b.mayHaveRank(2), "gemm.rank",
          "A {} must have rank {}, and B {} rank 2", a.shapeText(), node.takesAnyRank ? "1 or more" : "2",
          b.shapeText());
  if (node.takesAnyRank && !a.hasRank()) return std::nullopt;
  const Dims left = transposedIf(node.transposeA, a.shape.value_or(Dims(2)));
  const Dims right = transposedIf(node.transposeB, b.shape.value_or(Dims(2)));
  requireEqualDepths(a, left.back(), b, right[0]);
  Dims shape(left.begin(), left.end() - 1);
  shape.push_back(right[1]);
  if (c != nullptr) {
    requireBroadcastsTo(*c, "C", shape);
    require(node.broadcastsC || c->mayHaveShape(shape), "broadcast.equal",
            "C has shape {}, but without broadcasting it must be {}", c->shapeText(), toText(shape));
  }
  return shape;
}

void MatMulNode::checkTensorAttributes(Validation& v) const {
  v.setOutput(0, v.input(0).dtype, checkedMatMulShape(v.input(0), v.input(1)));
}

void GemmNode::checkTensorAttributes(Validation& v) const {
  if (const auto& sums = v.datapath.floatSums;
      sums && sums->biasComesFirst && alpha != 1 && v.hasInput(2) && readsC && kFloatTypes.contains(v.input(0).dtype))
    fail(Status::BadInput, "numerics.bias", "C cannot enter the accumulator first, since alpha is {}", alpha);
  const TensorInfo& a = v.input(0);
  v.setOutput(0, a.dtype, checkedGemmShape(*this, a, v.input(1), v.hasInput(2) ? &v.input(2) : nullptr));
}

GOLDREF_INSTANTIATE(MatMulNode, OpMatMul, RoundedOnce, AnyRank, kFloatTypes | kWideIntegerTypes)
GOLDREF_INSTANTIATE(GemmNode, OpGemm, RoundedOnce, AnyRank, kFloatTypes | kWideIntegerTypes)

}  // namespace goldref
