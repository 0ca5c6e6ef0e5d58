#include "verif/gen/data.h"

#include <cmath>

#include "numeric/convert.h"
#include "verif/judge/margin.h"

namespace goldref::gen {
namespace {

using Reals = std::vector<double>;

constexpr double kShareOfSpecials = 0.4;
constexpr double kShareOfFine = 0.8;

// As the bits of an int64, which wrap into any integer type.
std::pair<Index, Index> limitsOf(DType dtype, Index headroom) {
  const std::uint64_t largest = ~std::uint64_t{0} >> (64 - bitWidth(dtype) + (isUnsigned(dtype) ? 0 : 1));
  return {isUnsigned(dtype) ? 0 : static_cast<Index>(~largest) / headroom, static_cast<Index>(largest / headroom)};
}

template <class Number>
void mixIn(Random& random, std::vector<Number> specials, const Data& data, std::vector<Number>& numbers,
           Index& placed) {
  if (data.isNonzero) std::erase(specials, 0);
  if (specials.empty()) return;
  const Index count = std::ssize(specials);
  specials = random.some(specials, count);
  for (Number& number : numbers) {
    if (random.chance(kShareOfSpecials)) number = specials[placed++ % count];
  }
}

Tensor drawIntegers(Random& random, DType dtype, const Data& data, SpecialSet specials, Index& placed) {
  const auto [least, largest] = limitsOf(dtype, 1);
  const bool isRanking = data.grain == Distinct;
  const Index count = elementCount(data.shape);
  const Index low = std::max(static_cast<Index>(std::ceil(isRanking ? -100 : data.low)), least);
  const Index high = std::min(static_cast<Index>(isRanking ? 100 : data.high), largest < 0 ? INT64_MAX : largest);
  Shape numbers = random.integers(count, std::min(low, high), high);
  if (isRanking && count <= high - low) {
    numbers = random.someBelow(high - low, count);
    for (Index& number : numbers) number += low;
  }
  if (data.isNonzero) std::ranges::replace(numbers, 0, 1);
  if ((specials & kExtremes) != 0) {
    const auto [first, last] = limitsOf(dtype, data.headroom);
    Shape ends{last, last - 1, 0};
    if (data.low < 0 && first < 0) ends.append_range(Shape{first, first + 1, -1});
    mixIn(random, ends, data, numbers, placed);
  }
  return converted(tensorOf(numbers), dtype);
}

Reals specialsOf(DType dtype, const Data& data, SpecialSet specials) {
  const Margin own = Margin::inUnitsOf(dtype);
  Reals sizes;
  if ((specials & kSmall) != 0) {
    const double leastNormal = own.leastUnit / own.epsilon;
    sizes = {0, own.leastUnit, leastNormal - own.leastUnit, leastNormal, 0x1p-12, 0.5 - own.epsilon / 4, 0.5};
    sizes.append_range(Reals{1 - own.epsilon / 2, 1, 1 + own.epsilon, 1.5, 2.5});
  }
  if ((specials & kSmall) != 0 && data.tiesOf != DType::Undefined) {
    const Margin other = Margin::inUnitsOf(data.tiesOf);
    const double tie = 1 + other.epsilon / 2;
    sizes.append_range(Reals{tie, tie + own.epsilon, tie + other.epsilon, other.leastUnit / 2, other.leastUnit * 1.5});
    if (other.largest < own.largest / 2) sizes.append_range(Reals{other.largest, other.largest * 1.5});
  }
  if ((specials & kLarge) != 0) sizes.append_range(Reals{12, 20, 100, 1000});
  if ((specials & kExtremes) != 0) sizes.append_range(Reals{1 / own.epsilon + 1, own.largest});
  Reals numbers = sizes;
  for (const double size : sizes) {
    if (data.low < 0) numbers.push_back(-size);
  }
  if (bitWidth(dtype) < 8) return numbers;
  if ((specials & kMasked) != 0 && data.low < 0) numbers.push_back(-HUGE_VAL);
  if ((specials & kInfinite) == kInfinite) numbers.push_back(HUGE_VAL);
  if ((specials & kNan) != 0) numbers.push_back(NAN);
  return numbers;
}

Tensor drawFloats(Random& random, DType dtype, const Data& data, SpecialSet specials, Index& placed) {
  const Index count = elementCount(data.shape);
  const double low = dtype == DType::Float8E8M0 ? std::max(data.low, 0.125) : data.low;
  const Shape ranks = random.someBelow(data.grain == Distinct ? count : 0, data.grain == Distinct ? count : 0);
  Reals numbers(count);
  for (Index i = 0; i < count; ++i) {
    double& number = numbers[i] = random.real(low, std::max(low, data.high));
    if (data.grain == Fine && number < data.high && random.chance(kShareOfFine)) number += random.fraction() / 8;
    if (data.grain == Whole) number = std::ceil(number) + 0.0;
    if (data.grain == Distinct) number = low + (data.high - low) * static_cast<double>(ranks[i] + 1) / (count + 1);
    if (data.isNonzero && std::abs(number) < 0.125) number = 1;
  }
  mixIn(random, specialsOf(dtype, data, specials), data, numbers, placed);
  Tensor tensor(dtype, {count});
  convert({DType::Float64, numbers.data()}, Sink::of(tensor), {.saturate = bitWidth(dtype) < 8});
  return tensor;
}

Tensor drawElements(Random& random, DType dtype, const Data& data, SpecialSet specials, Index& placed) {
  if (isFloat(dtype)) return drawFloats(random, dtype, data, specials, placed);
  if (isInteger(dtype)) return drawIntegers(random, dtype, data, specials, placed);
  const Index count = elementCount(data.shape);
  if (dtype == DType::Bool) return converted(tensorOf(random.integers(count, data.low > 0 ? 1 : 0, 1)), dtype);
  Tensor tensor(dtype, {count});
  if (dtype == DType::String) {
    for (std::string& text : tensor.elements<std::string>())
      text = kWords[random.integer(data.isNonzero ? 1 : 0, std::ssize(kWords) - 1)];
    return tensor;
  }
  Data parts = data;
  parts.shape = {count, 2};
  const DType part = dtype == DType::Complex64 ? DType::Float32 : DType::Float64;
  copyElements(Source::of(drawFloats(random, part, parts, specials, placed)), {part, tensor.data(), 2 * count});
  return tensor;
}

template <class Element>
Tensor listOf(DType dtype, const std::vector<Element>& elements) {
  Tensor tensor(dtype, {std::ssize(elements)});
  std::ranges::copy(elements, tensor.elements<Element>().begin());
  return tensor;
}

}  // namespace

bool isFloat(DType dtype) { return kAllFloatTypes.contains(dtype); }
bool isInteger(DType dtype) { return kAllIntegerTypes.contains(dtype); }
bool isUnsigned(DType dtype) { return isInteger(dtype) && !kAllSignedTypes.contains(dtype); }

Tensor drawTensor(Random& random, DType dtype, const Data& data, SpecialSet specials, Index& placed) {
  return drawElements(random, dtype, data, specials, placed).reshaped(data.shape);
}

Tensor tensorOf(const Shape& numbers) { return listOf(DType::Int64, numbers); }
Tensor tensorOf(const std::vector<double>& numbers) { return listOf(DType::Float64, numbers); }
Tensor tensorOf(const std::vector<std::string>& texts) { return listOf(DType::String, texts); }

Tensor converted(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  Tensor result(dtype, tensor.shape());
  convert(Source::of(tensor), Sink::of(result));
  return result;
}

}  // namespace goldref::gen
