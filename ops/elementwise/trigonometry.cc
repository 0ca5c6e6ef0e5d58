// The circular and hyperbolic functions and their inverses, in forms that do not cancel. By Lindemann-Weierstrass, each
// is irrational at every argument but 0 (1 for Acos and Acosh), where all its steps are exact. So the last tier ends.
#include "ops/elementwise/rounded.h"

namespace goldref {
namespace {

// clang-format off
template <Reals R> struct Sin { R operator()(const R& x) const { return sin(x); } };
template <Reals R> struct Cos { R operator()(const R& x) const { return cos(x); } };
template <Reals R> struct Tan { R operator()(const R& x) const { return sin(x) / cos(x); } };
template <Reals R> struct Asin { R operator()(const R& x) const { return atan(x / sqrt((1 - x) * (1 + x))); } };
template <Reals R> struct Acos { R operator()(const R& x) const { return atan(sqrt((1 - x) / (1 + x))) * 2; } };
template <Reals R> struct Atan { R operator()(const R& x) const { return atan(x); } };
template <Reals R> struct Cosh { R operator()(const R& x) const { return (exp(x) + exp(-x)) * 0.5; } };
template <Reals R> struct Atanh { R operator()(const R& x) const { return (log1p(x) - log1p(-x)) * 0.5; } };
// clang-format on

// (e^a - e^-a) / 2 for a = |x|.
template <Reals R>
struct Sinh {
  R operator()(const R& x) const {
    const R a = abs(x);
    return expm1(a) * (exp(-a) + 1) * ifNegative(x, -0.5, 0.5);
  }
};

// ln(a + sqrt(a^2 + 1)) for a = |x|. Dividing through by a keeps the limits at zero and infinity.
template <Reals R>
struct Asinh {
  R operator()(const R& x) const {
    const R a = abs(x);
    const R inverse = 1 / a;
    const R size = log1p(a + a / (inverse + sqrt(square(inverse) + 1)));
    return ifNegative(x, -size, size);
  }
};

// ln(x + sqrt(x^2 - 1)).
template <Reals R>
struct Acosh {
  R operator()(const R& x) const {
    const R excess = x - 1;
    return log1p(excess + sqrt(excess) * sqrt(x + 1));
  }
};

}  // namespace

GOLDREF_INSTANTIATE(AcosNode, Rounded<AcosNode, Acos>::Op, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(AcoshNode, Rounded<AcoshNode, Acosh>::Op, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(AsinNode, Rounded<AsinNode, Asin>::Op, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(AsinhNode, Rounded<AsinhNode, Asinh>::Op, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(AtanNode, Rounded<AtanNode, Atan>::Op, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(AtanhNode, Rounded<AtanhNode, Atanh>::Op, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(CosNode, Rounded<CosNode, Cos>::Op, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(CoshNode, Rounded<CoshNode, Cosh>::Op, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(SinNode, Rounded<SinNode, Sin>::Op, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(SinhNode, Rounded<SinhNode, Sinh>::Op, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(TanNode, Rounded<TanNode, Tan>::Op, RoundedOnce, AnyRank, kFloatTypes)

}  // namespace goldref
