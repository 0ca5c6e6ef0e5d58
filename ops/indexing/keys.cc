#include "ops/indexing/keys.h"

#include <algorithm>
#include <string_view>

#include "numeric/convert.h"
#include "ops/indexing/parts.h"

namespace goldref {
namespace {

constexpr OrderKey kMiddleKey = OrderKey{1} << 63U;

// Free of branches and comparisons, so that it vectorises on any CPU.
OrderKey keyOfFloat64(std::uint64_t bits) {
  const OrderKey size = bits % kMiddleKey;
  const OrderKey ifNegative = 0 - (bits >> 63U);
  const OrderKey ifNan = 0 - ((formatOf(DType::Float64).infinity() - size) >> 63U);
  return (kMiddleKey + ((size ^ ifNegative) - ifNegative)) | ifNan;
}

void rankStrings(std::span<const std::string> strings, std::span<OrderKey> keys) {
  std::vector<std::string_view> sorted(strings.begin(), strings.end());
  std::ranges::sort(sorted);
  std::ranges::transform(strings, keys.begin(), [&](std::string_view text) {
    return std::ranges::lower_bound(sorted, text) - sorted.begin();
  });
}

}  // namespace

void makeKeys(const Source& numbers, std::span<OrderKey> keys) {
  if (kFloatTypes.contains(numbers.dtype)) {
    widen(numbers, std::ssize(keys), reinterpret_cast<double*>(keys.data()));
    for (OrderKey& key : keys) key = keyOfFloat64(key);
    return;
  }
  convert(numbers, {DType::UInt64, keys.data(), std::ssize(keys)});
  if (kSignedTypes.contains(numbers.dtype)) {
    for (OrderKey& key : keys) key += kMiddleKey;
  }
}

std::vector<OrderKey> keysOf(const Tensor& x) {
  std::vector<OrderKey> keys(x.size() * partCountOf(x.dtype()));
  if (x.dtype() == DType::String) {
    rankStrings(x.elements<std::string>(), keys);
  } else {
    makeKeys({partTypeOf(x.dtype()), x.data()}, keys);
  }
  return keys;
}

}  // namespace goldref
