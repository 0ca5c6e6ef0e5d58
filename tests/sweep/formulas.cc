#include "formulas.h"

#include <cmath>

// NOLINTBEGIN(performance-unnecessary-value-param): each formula is a function of a double too
namespace sweep {
namespace {

using std::abs;

constexpr double kSeluAlpha = 1.67326319217681884765625;
constexpr double kSeluGamma = 1.05070102214813232421875;

template <class N>
N clamped(const N& x, double low, double high) {
  if (x < low) return low;
  return x > high ? N(high) : x;
}

template <class N>
N sigmoid(const N& x) {
  return 1 / (1 + exp(-x));
}

template <class N>
N softplus(const N& x) {
  return x > 0 ? x + log1p(exp(-x)) : log1p(exp(x));
}

// x gate(x), for a gate that rises through 1/2 at 0, and is below e^x far to the left. Below -1000 that rounds to -0.
// For |x| < 2^-32 it is above x/2 by less than 2^-32 of that. With 24 bits or fewer, all such numbers round alike, so
// the gate at 2^-32 serves, and spares MPFR the subnormal x whose half is a tie.
template <class N, class Gate>
N gated(const N& x, const Gate& gate) {
  if (x < -1000) return -0.0;
  return x * gate(x < 0 ? clamped(x, -HUGE_VAL, -0x1p-32) : clamped(x, 0x1p-32, HUGE_VAL));
}

template <class N>
N gelu(N x) {
  return gated(x, [](const N& t) { return erfc(-t / sqrt(N(2))) / 2; });
}

// (1 + tanh u) / 2 is sigmoid(2u).
template <class N>
N geluByTanh(N x) {
  return gated(x, [](const N& t) { return sigmoid(2 * sqrt(2 / acos(N(-1))) * (t + N(44715) / 1e6 * t * t * t)); });
}

template <class N>
N sign(N x) {
  if (x < 0) return -1;
  return x > 0 ? N(1) : x + 0;
}

template <class N>
N shrink(N x) {
  return abs(x) > 0.5 ? x : N(0);
}

}  // namespace

const std::map<std::string, Formula>& formulas() {
  using enum Formula::Symmetry;
  // Adding 0 turns -0 into +0.
  static const std::map<std::string, Formula> all = {
      {"Abs", {[](auto x) { return abs(x); }}},
      {"Acos", {[](auto x) { return acos(x); }}},
      {"Acosh", {[](auto x) { return acosh(x); }}},
      {"Asin", {[](auto x) { return asin(x); }, Odd}},
      {"Asinh", {[](auto x) { return asinh(x); }, Odd}},
      {"Atan", {[](auto x) { return atan(x); }, Odd}},
      {"Atanh", {[](auto x) { return atanh(x); }, Odd}},
      {"Ceil", {[](auto x) { return ceil(x); }}},
      {"Celu", {[](auto x) { return x < 0 ? expm1(x) : x + 0; }}},
      {"Cos", {[](auto x) { return cos(x); }, Even}},
      {"Cosh", {[](auto x) { return cosh(x); }, Even}},
      {"Elu", {[](auto x) { return x < 0 ? expm1(x) : x; }}},
      {"Erf", {[](auto x) { return erf(x); }, Odd}},
      {"Exp", {[](auto x) { return exp(x); }}},
      {"Expm1", {[](auto x) { return expm1(x); }}},
      {"Floor", {[](auto x) { return floor(x); }}},
      {"Gelu", {[](auto x) { return gelu(x); }}},
      {"Gelu-tanh", {[](auto x) { return geluByTanh(x); }}},
      {"HardSigmoid", {[](auto x) { return clamped(x * double{0.2F} + 0.5, 0, 1); }}},
      {"HardSwish", {[](auto x) { return x < -3 ? -0.0 : x * clamped(x + 3, 0, 6) / 6; }}},
      {"LeakyRelu", {[](auto x) { return x < 0 ? x * double{0.01F} : x; }}},
      {"Log", {[](auto x) { return log(x); }}},
      {"Log1p", {[](auto x) { return log1p(x); }}},
      {"Mish", {[](auto x) { return x < -1000 ? -0.0 : x * tanh(softplus(x)); }}},
      {"Neg", {[](auto x) { return -x; }}},
      {"Reciprocal", {[](auto x) { return 1 / x; }}},
      {"Relu", {[](auto x) { return x < 0 ? 0 : x + 0; }}},
      {"Round", {[](auto x) { return rint(x); }}},
      {"Selu", {[](auto x) { return kSeluGamma * (x > 0 ? x : kSeluAlpha * expm1(x) + 0); }}},
      {"Shrink", {[](auto x) { return shrink(x); }}},
      {"Sigmoid", {[](auto x) { return sigmoid(x); }}},
      {"Sign", {[](auto x) { return sign(x); }}},
      {"Sin", {[](auto x) { return sin(x); }, Odd}},
      {"Sinh", {[](auto x) { return sinh(x); }, Odd}},
      {"Softplus", {[](auto x) { return softplus(x); }}},
      {"Softsign", {[](auto x) { return abs(x) > 0x1p200 ? sign(x) : x / (1 + abs(x)); }}},
      {"Sqrt", {[](auto x) { return sqrt(x); }}},
      {"Swish", {[](auto x) { return gated(x, sigmoid<decltype(x)>); }}},
      {"Tan", {[](auto x) { return tan(x); }, Odd}},
      {"Tanh", {[](auto x) { return tanh(x); }, Odd}},
      {"ThresholdedRelu", {[](auto x) { return x > 1 ? x : 0; }}},
  };
  return all;
}

}  // namespace sweep
// NOLINTEND(performance-unnecessary-value-param)
