#include "verif/judge/disturbance.h"

#include <cmath>

#include "numeric/split_mix.h"

namespace goldref {

bool hasNumbers(const Value& value) { return value.isTensor() && kRealTypes.contains(value.tensor().dtype()); }

bool areAlike(const Value& a, const Value& b) {
  return hasNumbers(a) && hasNumbers(b) && a.tensor().dtype() == b.tensor().dtype() &&
         a.tensor().shape() == b.tensor().shape();
}

std::uint64_t Disturbance::drawFor(ValueId id, Index position) const {
  return splitMix(splitMix(splitMix(0, id), sample_ / 2), position);
}

Value Disturbance::moved(ValueId id, const Value& value, const Margin& margin) const {
  if (!hasNumbers(value)) return value;
  const Tensor& tensor = value.tensor();
  const bool isFloat = kFloatTypes.contains(tensor.dtype());
  if (!isFloat && (!margin.magnitude || margin.factor == 0)) return value;
  Margin atLeastOneUnit = margin;
  atLeastOneUnit.units = isFloat ? std::max(margin.units, 0.75) : 0;
  // The lower half of the type's mantissa, in a double.
  const std::uint64_t lowBits = isFloat ? ~std::uint64_t{0} >> (12 + formatOf(tensor.dtype()).mantissaBits / 2) : 0;
  const std::uint64_t isStepped = margin.step ? ~std::uint64_t{0} : 0;
  Tensor result(tensor.dtype(), tensor.shape());
  forEachStretch(workers_, tensor.size(), [&](Range range) {
    Stretch numbers(Source::of(tensor), range);
    Stretch reaches(range.count);
    const Stretch radii = atLeastOneUnit.radiiAt(range, numbers, reaches);
    for (const Range word : chunksOf({0, range.count}, 64)) {
      std::uint64_t signs = drawFor(id, range.begin + word.begin) ^ (sample_ % 2 == 0 ? 0 : ~std::uint64_t{0});
      for (Index i = word.begin; i < word.end(); ++i, signs >>= 1U) {
        const auto radius = std::bit_cast<std::uint64_t>(radii[i]);
        const bool isInexact = ((std::bit_cast<std::uint64_t>(numbers[i]) & lowBits) |
                                std::bit_cast<std::uint64_t>(reaches[i]) | isStepped) != 0;
        numbers[i] += std::bit_cast<double>(isInexact && radii[i] < HUGE_VAL ? radius ^ signs << 63U : 0);
      }
    }
    convert({DType::Float64, numbers.data()}, Sink::of(result).part(range));
  });
  return result;
}

Value Disturbance::rounded(ValueId id, const Value& value) const {
  return value.isTensor() ? moved(id, value, Margin::inUnitsOf(value.tensor().dtype())) : value;
}

Tensor Disturbance::requantized(ValueId id, const Tensor& codes, std::uint8_t mask) const {
  Tensor result = codes.clone();
  auto* const bytes = static_cast<std::uint8_t*>(result.data());
  const Index width = bytesOf(codes.dtype());
  for (const Range word : chunksOf({0, codes.size()}, 8)) {
    std::uint64_t draws = splitMix(drawFor(id, word.begin), sample_);
    for (Index i = word.begin; i < word.end(); ++i, draws >>= 8U) bytes[i * width] ^= draws % 256 < 85 ? mask : 0;
  }
  return result;
}

}  // namespace goldref
