#include "numeric/product.h"
#include "ops/linear/nodes.h"
#include "ops/op.h"

namespace goldref {
namespace {

Matrix rowMajor(const Tensor& tensor, Index rows, Index columns) {
  return {Source::of(tensor), {rows, columns}, {columns, 1}};
}

Matrix matrixOf(const Tensor& tensor, bool transpose) {
  Matrix matrix = rowMajor(tensor, tensor.shape()[0], tensor.shape()[1]);
  if (transpose) std::swap(matrix.rows, matrix.columns);
  return matrix;
}

// The axes before a matrix's two.
template <class Sizes>
Sizes batchOf(const Sizes& shape) {
  return {shape.begin(), shape.end() - std::min<Index>(2, std::ssize(shape))};
}

// Where each member of the broadcast batch starts.
Positions membersOf(const Tensor& tensor, const Shape& batch, Index matrixSize) {
  Shape strides = broadcastStrides(batchOf(tensor.shape()), batch);
  for (Index& stride : strides) stride *= matrixSize;
  return {batch, strides};
}

// Rank is that of B.
template <int Rank, DType T>
struct OpMatMul final : MatMulNode {
  void eval(Operands& io) const override {
    const Tensor& a = io.input(0);
    const Tensor& b = io.input(1);
    Tensor& y = io.output(0);
    const Index depth = a.shape().back();
    const Index columns = Rank == 1 ? 1 : b.shape().back();
    // Against a single B, all of A's matrices are one tall matrix.
    Index rows = y.size() / columns;
    if constexpr (Rank == kAnyRank) rows = a.rank() == 1 ? 1 : a.shape()[a.rank() - 2];

    Product product{
        .a = rowMajor(a, rows, depth), .b = rowMajor(b, depth, columns), .out = Sink::of(y), .outRowStride = columns};
    if constexpr (Rank == kAnyRank) {
      const Shape batch(y.shape().begin(), y.shape().end() - std::min(a.rank(), 2));
      product.batch = elementCount(batch);
      product.basesOf = [inA = membersOf(a, batch, rows * depth), inB = membersOf(b, batch, depth * columns),
                         size = rows * columns](Index i) {
        return Product::Bases{.a = inA[i], .b = inB[i], .out = i * size};
      };
    }
    multiply(io.workers(), product);
  }
};

template <int Rank, DType T>
struct OpGemm final : GemmNode {
  void eval(Operands& io) const override {
    Tensor& y = io.output(0);
    Product product{.a = matrixOf(io.input(0), transposeA),
                    .b = matrixOf(io.input(1), transposeB),
                    .alpha = alpha,
                    .beta = beta,
                    .out = Sink::of(y),
                    .outRowStride = y.shape()[1]};
    if (io.hasInput(2)) {
      const Shape strides = broadcastStrides(io.input(2).shape(), y.shape());
      product.c = {Source::of(io.input(2)), {y.shape()[0], strides[0]}, {y.shape()[1], strides[1]}};
    }
    multiply(io.workers(), product);
  }
};

void requireEqualDepths(Dim ofA, Dim ofB, const Validation& v) {
  require(ofA.mayBe(ofB), "matmul.inner", "A {} has {} columns, but B {} has {} rows", v.input(0).shapeText(),
          ofA.text(), v.input(1).shapeText(), ofB.text());
}

}  // namespace

void MatMulNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& a = v.input(0);
  const TensorInfo& b = v.input(1);
  if (!v.allHaveRank()) return v.setOutput(0, a.dtype);
  require(a.rank() > 0 && b.rank() > 0, "matmul.rank", "A {} and B {} must not be scalars", a.shapeText(),
          b.shapeText());
  requireEqualDepths(a.dims().back(), b[std::max(b.rank() - 2, 0)], v);
  Dims shape = broadcast(batchOf(a.dims()), batchOf(b.dims()));
  if (a.rank() > 1) shape.push_back(a[a.rank() - 2]);
  if (b.rank() > 1) shape.push_back(b.dims().back());
  v.setOutput(0, a.dtype, shape);
}

void GemmNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& a = v.input(0);
  const TensorInfo& b = v.input(1);
  require(a.mayHaveRank(2) && b.mayHaveRank(2), "gemm.rank", "A {} and B {} must be matrices", a.shapeText(),
          b.shapeText());
  if (!a.hasRank() || !b.hasRank()) return v.setOutput(0, a.dtype, Dims(2));
  requireEqualDepths(a[transposeA ? 0 : 1], b[transposeB ? 1 : 0], v);
  const Dims shape{a[transposeA ? 1 : 0], b[transposeB ? 0 : 1]};
  if (v.hasInput(2)) {
    requireBroadcastsTo(v.input(2), "C", shape);
    require(broadcastsC || v.input(2).mayHaveShape(shape), "broadcast.equal",
            "C has shape {}, but without broadcasting it must be {}", v.input(2).shapeText(), toText(shape));
  }
  v.setOutput(0, a.dtype, shape);
}

GOLDREF_INSTANTIATE(MatMulNode, OpMatMul, RoundedOnce, Ranks<1, 2, kAnyRank>, kFloatTypes | kWideIntegerTypes)
GOLDREF_INSTANTIATE(GemmNode, OpGemm, RoundedOnce, Ranks<2>, kFloatTypes | kWideIntegerTypes)

}  // namespace goldref
