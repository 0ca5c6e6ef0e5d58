// Constants of the elementary functions, to 106 bits.
#pragma once

#include <array>

namespace goldref {

struct DoubleDouble {
  double high;
  double low;
};

// ln 2, as a head of 32 bits, whose products with exponents are exact, and the rest.
inline constexpr double kLn2Head = 0x1.62e42feep-1;
inline constexpr DoubleDouble kLn2Tail{0x1.a39ef35793c76p-33, 0x1.cc01f97b57a08p-87};
inline constexpr DoubleDouble kPi{0x1.921fb54442d18p+1, 0x1.1a62633145c07p-53};

// pi / 2, as three heads of 23 bits, whose products with integers below 2^30 are exact, and the rest.
inline constexpr std::array kHalfPiHeads{0x1.921fb4p+0, 0x1.4442dp-24, 0x1.84698p-48};
inline constexpr DoubleDouble kHalfPiTail{0x1.3198a2e037073p-69, 0x1.129024e088a68p-123};

// 1/n for an n that is exactly a double. The remainder of a rounded quotient is exact, so only the last division errs.
constexpr DoubleDouble reciprocalOf(double n) {
  const auto upperHalf = [](double x) { return x * (0x1p27 + 1) - (x * (0x1p27 + 1) - x); };
  const double high = 1 / n;
  const double a = upperHalf(high);
  const double b = upperHalf(n);
  const double excess = (((a * b - high * n) + a * (n - b)) + (high - a) * b) + (high - a) * (n - b);
  return {high, ((1 - high * n) - excess) / n};
}

// 1/0!, 1/1!, ... 22! is the last factorial that a double holds, so the later ones are right to 50 bits only.
inline constexpr auto kInverseFactorials = [] {
  std::array<DoubleDouble, 28> inverses{};
  double factorial = 1;
  for (int n = 0; DoubleDouble& inverse : inverses) {
    inverse = reciprocalOf(factorial);
    factorial *= ++n;
  }
  return inverses;
}();

// 1/1, 1/3, 1/5, ...
inline constexpr auto kInverseOdds = [] {
  std::array<DoubleDouble, 38> inverses{};
  for (int n = -1; DoubleDouble& inverse : inverses) inverse = reciprocalOf(n += 2);
  return inverses;
}();

// erf, erfc and the slope of erf on an even grid from 0 to kEnd.
struct ErfTable {
  static constexpr int kEnd = 11;
  static constexpr int kPointsPerUnit = 64;
  static constexpr int kRows = kEnd * kPointsPerUnit + 1;

  struct Column {
    std::array<double, kRows> high;
    std::array<double, kRows> low;
  };
  Column erf, erfc, slope;
};
const ErfTable& erfTable();

// For each exponent E of a large angle, the quarter turns in its last place, 2^(E - 52) 2/pi, modulo 4. The three
// parts are at most 4, 2^-52 and 2^-106, and their sum is right to 2^-159.
struct TurnTable {
  static constexpr int kFirstExponent = 30;
  static constexpr int kRows = 1024 - kFirstExponent;

  std::array<std::array<double, kRows>, 3> parts;
};
const TurnTable& turnTable();

}  // namespace goldref
