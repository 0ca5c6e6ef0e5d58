#include <algorithm>

#include "ops/op.h"
#include "ops/window/nodes.h"

namespace goldref {
namespace {

// Whether each index, counted in a tensor of this shape, lies in the window that its own position pools.
bool liesInWindows(const Window& window, const Tensor& indices, const Shape& shape) {
  for (Index i = 0; i < indices.size(); ++i) {
    Index index = indices.elements<Index>()[i];
    Index position = i;
    for (int axis = indices.rank() - 1; axis >= 2; index /= shape[axis], position /= indices.shape()[axis--]) {
      const WindowAxis a = window.given(axis - 2, window.kernel[axis - 2]);
      const Index start = a.sourceOf(position % indices.shape()[axis], 0);
      if (index % shape[axis] < start || index % shape[axis] - a.kernel >= start) return false;
    }
    if (index != position) return false;
  }
  return true;
}

// The shape that the indices count in. MaxPool counts in its input, whose shape the output has. But ONNX's own example
// counts in the smallest such input, and places that in the output's first corner.
Shape countedShape(const Window& window, const Tensor& indices, const Shape& output) {
  Shape smallest = indices.shape();
  for (int axis = 2; axis < indices.rank(); ++axis) {
    smallest[axis] = window.invert(axis - 2, smallest[axis], window.kernel[axis - 2]).input;
    if (smallest[axis] <= 0 || smallest[axis] > output[axis]) return output;
  }
  const bool fitsOnlySmallest =
      smallest != output && liesInWindows(window, indices, smallest) && !liesInWindows(window, indices, output);
  return fitsOnlySmallest ? smallest : output;
}

void scatter(Operands& io, Tensor& y) {
  const std::span<const Index> indices = io.input(1).elements<Index>();
  clear(y);
  visitWidth(y.dtype(), [&]<class E>(std::type_identity<E>) {
    if constexpr (std::is_integral_v<E>) {
      const std::span<const E> maxima = io.input(0).elements<E>();
      const std::span<E> out = y.elements<E>();
      for (std::size_t i = 0; i < indices.size(); ++i) out[indices[i]] = maxima[i];
      for (std::size_t i = 0; i < indices.size(); ++i) {
        if (out[indices[i]] == maxima[i]) continue;
        return io.reportUnpredictable(
            "unpool.repeated", fmt::format("element {} is given different values, and takes the last", indices[i]));
      }
    }
  });
}

void maxUnpool(const MaxUnpoolNode& node, Operands& io) {
  Tensor& y = io.output(0);
  const Shape counted = io.hasInput(2) ? countedShape(node.window, io.input(1), y.shape()) : y.shape();
  if (counted == y.shape()) return scatter(io, y);
  Tensor corner(y.dtype(), counted);
  scatter(io, corner);
  clear(y);
  copyStrided(io.workers(), counted, corner, {rowMajorStrides(counted)}, y, {rowMajorStrides(y.shape())});
}

template <int Rank, DType T>
struct OpMaxUnpool final : MaxUnpoolNode {
  void eval(Operands& io) const override { maxUnpool(*this, io); }
};

}  // namespace

void MaxUnpoolNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  const TensorInfo& indices = v.input(1);
  const Dims xDims = x.shape.value_or(Dims(window.kernel.size() + 2));
  require(indices.mayHaveShape(xDims), "unpool.shape", "the indices have shape {}, but the input {}",
          indices.shapeText(), toText(xDims));
  Dims shape = window.checkedShape(xDims, dimsOf(window.kernel), [&](std::size_t axis, Index windows, Index size) {
    return v.hasInput(2) ? 0 : window.invert(axis, windows, size).input;
  });
  if (v.hasInput(2)) {
    const Dim length = checkedListLength(v.input(2), "output_shape");
    require(length.mayBe(std::ssize(shape)), "unpool.shape", "output_shape has {} entries, but the input has rank {}",
            length.text(), shape.size());
    std::fill(shape.begin() + 2, shape.end(), Dim());
    if (const std::optional<Shape> given = v.integers(2)) {
      require(std::ranges::min(*given) >= 0, "shape.negative", "output_shape {} has a negative entry", toText(*given));
      require(mayBeEqual(shape, dimsOf(*given)), "unpool.shape",
              "output_shape {} must have the batch and channels of input {}", toText(*given), toText(xDims));
      shape = dimsOf(*given);
    }
  }
  v.setOutput(0, x.dtype, shape);

  const Dim size = productOf(shape);
  const Value* const known = v.value(1);
  if (known == nullptr) return;
  for (const Index index : known->tensor().elements<Index>()) {
    if (index >= 0 && (!size.isKnown() || index < *size)) continue;
    fail(Status::Invalid, "unpool.index", "index {} is outside the output of shape {}", index, toText(shape));
  }
}

GOLDREF_INSTANTIATE(MaxUnpoolNode, OpMaxUnpool, Copied, AnyRank, kFloatTypes)

}  // namespace goldref
