#include "ops/elementwise/rounded.h"

#include <numeric>

namespace goldref {

Tensor everyHalf(DType dtype) {
  Tensor codes(dtype, {kHalfCodes});
  std::ranges::iota(codes.elements<std::uint16_t>(), 0);
  return codes;
}

void lookUp(const Tensor& table, Operands& io) {
  forEachPart(io.workers(), io.input(0), io.output(0), 1, [&](const Source& x, const Sink& y) {
    const std::span results = table.elements<std::uint16_t>();
    for (Index i = 0; i < y.count; ++i) y.at<std::uint16_t>(i) = results[x.at<std::uint16_t>(i)];
  });
}

}  // namespace goldref
