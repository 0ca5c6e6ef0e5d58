// Sets of dtypes, and the C++ type that stores each.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "goldref/dtype.h"

namespace goldref {

inline constexpr int kDTypeCount = static_cast<int>(DType::String) + 1;

// Usable as a template argument, hence the public member.
struct DTypeSet {
  std::uint64_t members = 0;

  constexpr DTypeSet() = default;
  constexpr DTypeSet(std::initializer_list<DType> dtypes) {
    for (const DType dtype : dtypes) members |= std::uint64_t{1} << static_cast<unsigned>(dtype);
  }

  static constexpr DTypeSet range(DType first, DType last) {
    DTypeSet set;
    set.members = (DTypeSet{last}.members << 1U) - DTypeSet{first}.members;
    return set;
  }

  [[nodiscard]] constexpr bool contains(DType dtype) const { return (members & DTypeSet{dtype}.members) != 0; }
  [[nodiscard]] std::vector<DType> list() const;

  friend constexpr DTypeSet operator|(DTypeSet a, DTypeSet b) {
    a.members |= b.members;
    return a;
  }
  friend constexpr DTypeSet operator&(DTypeSet a, DTypeSet b) {
    a.members &= b.members;
    return a;
  }
};

// Types that operators compute in. Narrower ones are only stored, moved and converted.
inline constexpr DTypeSet kFloatTypes = DTypeSet::range(DType::Float16, DType::Float64);
inline constexpr DTypeSet kSignedTypes = DTypeSet::range(DType::Int8, DType::Int64);
inline constexpr DTypeSet kUnsignedTypes = DTypeSet::range(DType::UInt8, DType::UInt64);
inline constexpr DTypeSet kIntegerTypes = kSignedTypes | kUnsignedTypes;
inline constexpr DTypeSet kWideIntegerTypes = {DType::Int32, DType::Int64, DType::UInt32, DType::UInt64};
inline constexpr DTypeSet kNumberTypes = kFloatTypes | kIntegerTypes;

inline constexpr DTypeSet kAllFloatTypes = DTypeSet::range(DType::Float4E2M1, DType::Float64);
inline constexpr DTypeSet kAllSignedTypes = DTypeSet::range(DType::Int2, DType::Int64);
inline constexpr DTypeSet kAllIntegerTypes = DTypeSet::range(DType::Int2, DType::UInt64);
inline constexpr DTypeSet kAllTypes = DTypeSet::range(DType::Bool, DType::String);

// The number of bits that carry a value: 4 for int4, 8 for bool.
int bitWidth(DType dtype);

// The number of a type in ONNX's TensorProto, which the C interfaces share. An unknown number gives Undefined.
int codeOf(DType dtype);
DType dtypeOfCode(std::int64_t code);

// A number that C++ has no arithmetic for, held as its encoding.
template <DType T, class Bits>
struct Encoded {
  static constexpr DType kDType = T;
  Bits bits;
};
template <DType T>
using EncodedByte = Encoded<T, std::uint8_t>;
using Float16 = Encoded<DType::Float16, std::uint16_t>;
using BFloat16 = Encoded<DType::BFloat16, std::uint16_t>;

// Complex numbers are only moved, and <complex> would add half a second to the compilation of every file.
template <class T>
struct ComplexParts {
  T real;
  T imaginary;
};

// The C++ type of each dtype's elements, in the enum's order.
using StorageTypes =
    std::tuple<std::nullptr_t, bool, EncodedByte<DType::Int2>, EncodedByte<DType::Int4>, std::int8_t, std::int16_t,
               std::int32_t, std::int64_t, EncodedByte<DType::UInt2>, EncodedByte<DType::UInt4>, std::uint8_t,
               std::uint16_t, std::uint32_t, std::uint64_t, EncodedByte<DType::Float4E2M1>,
               EncodedByte<DType::Float6E2M3>, EncodedByte<DType::Float6E3M2>, EncodedByte<DType::Float8E4M3FN>,
               EncodedByte<DType::Float8E4M3FNUZ>, EncodedByte<DType::Float8E5M2>, EncodedByte<DType::Float8E5M2FNUZ>,
               EncodedByte<DType::Float8E8M0>, Float16, BFloat16, float, double, ComplexParts<float>,
               ComplexParts<double>, std::string>;

template <DType T>
using Storage = std::tuple_element_t<static_cast<std::size_t>(T), StorageTypes>;

// elementSize, for inner loops.
inline constexpr auto kElementBytes = []<std::size_t... I>(std::index_sequence<I...>) {
  return std::array<std::uint8_t, kDTypeCount>{sizeof(std::tuple_element_t<I, StorageTypes>)...};
}(std::make_index_sequence<kDTypeCount>{});
constexpr std::int64_t bytesOf(DType dtype) { return kElementBytes[std::to_underlying(dtype)]; }

template <DType T>
using DTypeTag = std::integral_constant<DType, T>;

// Calls visit(DTypeTag<T>) for each member of Set.
template <DTypeSet Set, class Visit>
constexpr void forEachDType(const Visit& visit) {
  [&]<int... I>(std::integer_sequence<int, I...>) {
    const auto visitMember = [&]<DType T>(DTypeTag<T> tag) {
      if constexpr (Set.contains(T)) visit(tag);
    };
    (visitMember(DTypeTag<static_cast<DType>(I)>{}), ...);
  }(std::make_integer_sequence<int, kDTypeCount>{});
}

// Calls visit(DTypeTag<dtype>). The dtype must be in Set.
template <DTypeSet Set, class Visit>
void visitDType(DType dtype, const Visit& visit) {
  forEachDType<Set>([&]<DType T>(DTypeTag<T> tag) {
    if (dtype == T) visit(tag);
  });
}

// Calls visit(std::type_identity<E>) with one type E per element width, for code that only moves elements.
template <class Visit>
void visitWidth(DType dtype, const Visit& visit) {
  struct Wide {
    std::uint64_t low, high;
  };
  if (dtype == DType::String) return visit(std::type_identity<std::string>{});
  switch (bytesOf(dtype)) {
    case 1: return visit(std::type_identity<std::uint8_t>{});
    case 2: return visit(std::type_identity<std::uint16_t>{});
    case 4: return visit(std::type_identity<std::uint32_t>{});
    case 8: return visit(std::type_identity<std::uint64_t>{});
    default: return visit(std::type_identity<Wide>{});
  }
}

}  // namespace goldref
