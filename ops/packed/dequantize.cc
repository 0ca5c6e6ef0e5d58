#include <algorithm>
#include <array>

#include "graph/error_bound.h"
#include "numeric/convert.h"
#include "ops/op.h"
#include "ops/packed/block_formats.h"
#include "ops/packed/nodes.h"

namespace goldref {
namespace {

void dequantize(const BlockFormat& format, Operands& io) {
  const std::span bytes = io.input(0).elements<std::uint8_t>();
  const Sink y = Sink::of(io.output(0));
  io.workers().share(y.count / format.elements, 8 * static_cast<double>(format.elements), [&](Range blocks) {
    std::array<double, kLargestBlock> elements;
    for (Index i = blocks.begin; i < blocks.end(); ++i) {
      format.decode(&bytes[i * format.bytes], elements.data());
      narrow(elements.data(), y.part({i * format.elements, format.elements}));
    }
  });
}

template <int Rank, DType T>
struct OpDequantizePacked final : DequantizePackedNode {
  void eval(Operands& io) const override { dequantize(*format, io); }
};

}  // namespace

void DequantizePackedNode::checkTensorAttributes(Validation& v) const {
  require(!shape.empty() && std::ranges::min(shape) >= 0 && shape.back() % format->elements == 0, "packed.shape",
          "shape {} must list sizes, the last of which is a multiple of {}", toText(shape), format->elements);
  const Dim length = checkedListLength(v.input(0), "x");
  const Index bytes = checkedMultiply(elementCount(shape) / format->elements, format->bytes);
  require(length.mayBe(bytes), "packed.length", "shape {} takes {} bytes in {}, but the input has {}", toText(shape),
          bytes, format->name, length.text());
  v.setOutput(0, dtype, dimsOf(shape));
}

// The specification prescribes every rounding.
ErrorBound DequantizePackedNode::errorBound(const Evaluation& /*e*/) const { return {}; }

GOLDREF_INSTANTIATE(DequantizePackedNode, OpDequantizePacked, Stepped, AnyRank, kFloatTypes)

}  // namespace goldref
