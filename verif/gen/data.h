// Describes the numbers of an input, before its type is known.
#pragma once

#include "graph/tensor_info.h"
#include "verif/gen/random.h"

namespace goldref::gen {

// What a case is there to try.
enum class Flavour : std::uint8_t { Plain, Empty, Wide, Edges, NonFinite };

// The special values on which the specification leaves no doubt about an operator.
using SpecialSet = unsigned;
inline constexpr SpecialSet kSmall = 1;      // zeros, subnormals, ties and their neighbours
inline constexpr SpecialSet kLarge = 2;      // whose exponential overflows
inline constexpr SpecialSet kExtremes = 4;   // the ends of the type
inline constexpr SpecialSet kMasked = 8;     // -inf
inline constexpr SpecialSet kInfinite = 24;  // both infinities
inline constexpr SpecialSet kNan = 32;
inline constexpr SpecialSet kModerate = kSmall | kLarge;
inline constexpr SpecialSet kFinite = kModerate | kExtremes;
inline constexpr SpecialSet kNonFinite = kInfinite | kNan;
inline constexpr SpecialSet kAnyValue = kFinite | kNonFinite;

struct Data {
  // Multiples of 1/8 meet in ties, and seldom round. Fine numbers have all the bits of their type.
  enum class Grain : std::uint8_t { Fine, Eighths, Whole, Distinct };

  [[nodiscard]] Data in(this Data self, double low, double high) {
    self.low = low;
    self.high = high;
    return self;
  }
  [[nodiscard]] Data with(this Data self, SpecialSet specials, Index headroom = 1) {
    self.specials = specials;
    self.headroom = headroom;
    return self;
  }
  [[nodiscard]] Data of(this Data self, Grain grain) {
    self.grain = grain;
    return self;
  }
  [[nodiscard]] Data nonzero(this Data self) {
    self.isNonzero = true;
    return self;
  }
  [[nodiscard]] Data items(this Data self, Index count) {
    self.length = count;
    return self;
  }

  Shape shape;
  double low = -4;
  double high = 4;
  SpecialSet specials = 0;
  Index headroom = 1;  // the extremes of an integer type are divided by it
  Grain grain = Grain::Fine;
  bool isNonzero = false;
  std::optional<Index> length = std::nullopt;  // of a sequence
  DType tiesOf = DType::Undefined;             // a narrower type, whose ties and limits are special too
};

using enum Data::Grain;

inline Data data(Shape shape = {}) { return {std::move(shape)}; }

inline const std::vector<std::string> kWords{"", "a", "b", "ab", "Ab", "c d", " a  b ", "é", "12"};

bool isFloat(DType dtype);
bool isInteger(DType dtype);
bool isUnsigned(DType dtype);

// Mixes in the special values of `specials`, and adds their number to `placed`.
Tensor drawTensor(Random& random, DType dtype, const Data& data, SpecialSet specials, Index& placed);

Tensor tensorOf(const Shape& numbers);
Tensor tensorOf(const std::vector<double>& numbers);
Tensor tensorOf(const std::vector<std::string>& texts);

// Between real types, or to the same type.
Tensor converted(const Tensor& tensor, DType dtype);

}  // namespace goldref::gen
