#include "ops/ml/key_index.h"

#include <bit>
#include <cmath>
#include <limits>

namespace goldref::ml {
namespace {

constexpr DTypeSet kKeyTypes = kSignedTypes | DTypeSet{DType::Float32, DType::Float64};

// Calls use(i, code) for each number. Equal keys, and only those, have equal codes.
template <class Use>
void forEachCode(const Source& numbers, Index count, KeyIndex::Floats floats, const Use& use) {
  visitDType<kKeyTypes>(numbers.dtype, [&]<DType T>(DTypeTag<T>) {
    using Number = Storage<T>;
    for (Index i = 0; i < count; ++i) {
      Number number = numbers.at<Number>(i);
      if constexpr (kFloatTypes.contains(T)) {
        if (floats == KeyIndex::Floats::ByValue) {
          number = std::isnan(number) ? std::numeric_limits<Number>::quiet_NaN() : number + 0;
        }
        use(i, std::bit_cast<std::conditional_t<T == DType::Float32, std::uint32_t, std::uint64_t>>(number));
      } else {
        use(i, static_cast<std::uint64_t>(number));
      }
    }
  });
}

}  // namespace

KeyIndex::KeyIndex(Tensor keys, Floats floats) : keys_(std::move(keys)), floats_(floats) {
  if (dtype() == DType::String) {
    for (Index i = 0; const std::string& key : keys_.elements<std::string>()) strings_[key] = i++;
  } else {
    forEachCode(Source::of(keys_), size(), floats_, [&](Index i, std::uint64_t code) { numbers_[code] = i; });
  }
}

void KeyIndex::find(const Source& items, std::span<Index> places) const {
  const auto placeIn = [&](const auto& map, const auto& key) {
    const auto found = map.find(key);
    return found == map.end() ? size() : found->second;
  };
  if (dtype() == DType::String) {
    for (Index i = 0; Index& place : places) place = placeIn(strings_, items.at<std::string>(i++));
  } else {
    forEachCode(items, std::ssize(places), floats_,
                [&](Index i, std::uint64_t code) { places[i] = placeIn(numbers_, code); });
  }
}

}  // namespace goldref::ml
