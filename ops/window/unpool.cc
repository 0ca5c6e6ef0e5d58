#include <algorithm>

#include "ops/op.h"
#include "ops/window/nodes.h"

namespace goldref {
namespace {

void maxUnpool(Operands& io) {
  Tensor& y = io.output(0);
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

template <int Rank, DType T>
struct OpMaxUnpool final : MaxUnpoolNode {
  void eval(Operands& io) const override { maxUnpool(io); }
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
