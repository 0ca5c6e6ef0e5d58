// Functions of elements, and conversions.
#include <cmath>

#include "verif/gen/recipes.h"

namespace goldref::gen {
namespace {

SpecialSet specialsOf(const Draw& d) {
  if (d.isOneOf({"Abs", "BitwiseNot", "Ceil", "Floor", "Identity", "IsInf", "IsNaN", "Neg", "Round", "Sqrt"}))
    return kAnyValue;
  // The text does not say what a maximum or a comparison makes of NaN.
  if (d.isOneOf({"Relu", "Sign", "ThresholdedRelu"})) return kFinite | kInfinite;
  if (d.isOneOf({"Celu", "HardSigmoid", "Shrink"})) return kModerate | kInfinite;
  if (d.op() == "HardSwish") return kModerate;
  // At an infinity, these formulas are 0 times or over infinity.
  if (d.isOneOf({"Gelu", "Mish", "Softsign", "Swish"})) return kModerate | kNan;
  return kModerate | kNonFinite;
}

void unary(Draw& d) {
  const double bound = d.pick({1, 4});
  Data x = data(d.shape()).in(-bound, bound).with(specialsOf(d), d.isOneOf({"Abs", "Neg"}) ? 2 : 1);
  if (d.isOneOf({"Acosh", "Log", "Sqrt"}) && d.chance(0.8)) x = x.in(0, 9);
  if (d.op() == "Erf" && isInteger(d.inputType()) && !d.ventures("an integer result is truncated")) x = x.in(0, 0);
  const bool isWhole = isInteger(d.inputType());
  for (const char* name : {"alpha", "beta", "gamma"}) d.maybe(name, d.real(0.125, 2));
  const double threshold = isWhole ? d.integer(1, 2) : d.real(0.125, 2);
  if (d.maybe("lambd", threshold)) d.maybe("bias", isWhole ? 1 : d.real(0.125, 2));
  // These have constants that their function bodies give in float32.
  if (d.option("approximate", {"none", "tanh"}) == "tanh" || d.op() == "HardSwish") d.allowPrecision(DType::Float32);
  d.flag("detect_negative");
  d.flag("detect_positive");
  d.input(d.isOneOf({"Shrink", "ThresholdedRelu"}) ? x.of(Eighths) : x);
}

// The first opsets broadcast only the second operand, and only if they are told to.
std::pair<Shape, Shape> operandShapes(Draw& d) {
  const Shape shape = d.shape();
  if (!d.has("broadcast")) {
    Shape a = d.chance() ? shape : d.broadcastable(shape);
    Shape b = d.broadcastable(shape);
    if (d.chance()) std::swap(a, b);
    d.trait("shapes", a == b ? "equal" : elementCount(a) == 1 || elementCount(b) == 1 ? "one element" : "broadcast");
    return {a, b};
  }
  if (d.flag("broadcast") == 0) return {shape, shape};
  if (shape.empty() || d.chance()) return {shape, part(shape, d.integer(0, rankOf(shape)))};
  const Index axis = d.axis(rankOf(shape));
  return {shape, part(shape, axis, d.integer(axis + 1, rankOf(shape)))};
}

void comparison(Draw& d) {
  const auto [a, b] = operandShapes(d);
  d.input(moved(a).in(-2, 2).of(d.pick({Whole, Eighths})));
  d.input(moved(b).in(-2, 2).of(Whole));
}

void bitwise(Draw& d) {
  const auto [a, b] = operandShapes(d);
  d.input(moved(a).in(-99, 99));
  d.input(moved(b).in(-99, 99));
}

// ONNX does not say that integers wrap, so none overflows.
void arithmetic(Draw& d) {
  const auto [a, b] = operandShapes(d);
  if (isFloat(d.inputType())) {
    d.input(moved(a));
    return d.input(moved(b));
  }
  const bool mustStayPositive = d.op() == "Sub" && isUnsigned(d.inputType());
  const Data first = data(a).with(kExtremes, d.op() == "Mul" ? 4 : 2);
  d.input(mustStayPositive ? first.in(4, 9).nonzero() : first);
  d.input(data(b).in(-3, 3));
}

void quotient(Draw& d) {
  const auto [a, b] = operandShapes(d);
  const bool hasFloats = isFloat(d.inputType());
  hasFloats&& d.version() < 28 ? d.set("fmod", 1) : void(d.flag("fmod"));
  if (hasFloats) {
    const SpecialSet specials = d.op() == "Div" ? kLarge | kNonFinite : d.version() >= 13 ? kAnyValue : kLarge;
    d.input(data(a).in(-9, 9).with(specials));
    return d.input(d.version() >= 13 ? data(b).with(specials) : data(b).nonzero());
  }
  const bool hasSigns = d.op() == "Mod" || d.version() >= 14 || d.ventures("an integer quotient is truncated");
  d.input(data(a).in(hasSigns ? -9 : 0, 9).with(kExtremes, 2));
  d.input(data(b).in(hasSigns ? -4 : 1, 4).nonzero());
}

void power(Draw& d) {
  const auto [a, b] = operandShapes(d);
  if (!isFloat(d.inputType())) {
    d.input(data(a));
    return d.input(data(b).in(0, 3).of(Whole));
  }
  d.input(data(a).in(d.pick({-4, 0}), 4).with(kLarge | kNonFinite));
  d.input(data(b).in(-3, 3).of(d.pick({Fine, Whole})));
}

void bitShift(Draw& d) {
  const auto [a, b] = operandShapes(d);
  d.input(moved(a).in(-99, 99));
  d.input(d.version() >= 28 && d.chance() ? data(b).in(-2, 70) : data(b).in(0, bitWidth(d.inputType()) - 1));
  d.option("direction", {"LEFT", "RIGHT"});
}

void variadic(Draw& d) {
  const Shape shape = d.shape();
  const SpecialSet specials = d.isOneOf({"Max", "Min"}) ? kFinite | kInfinite : kModerate | kNonFinite;
  for (Index i = d.integer(1, 3); i > 0; --i)
    d.input(data(d.version() >= 8 ? d.broadcastable(shape) : shape).with(specials));
}

void prelu(Draw& d) {
  const Shape shape = d.shape(1);
  d.input(data(shape).with(kModerate | kNonFinite));
  d.input(data(d.version() >= 7 ? d.broadcastable(shape) : Shape{1}).nonzero());
}

void gatedUnit(Draw& d) {
  const Shape shape = d.shape();
  d.input(data(shape).with(kLarge | kNan));
  d.input(data(shape));
  d.maybe("alpha", d.real());
  if (d.option("approximate", {"none", "tanh"}) == "tanh") d.allowPrecision(DType::Float32);
}

void where(Draw& d) {
  const Shape shape = d.shape();
  for (int i = 0; i < 3; ++i) d.input(moved(d.broadcastable(shape)));
}

void clip(Draw& d) {
  const double low = std::round(d.real(isUnsigned(d.inputType()) ? 0 : -3, 2));
  const double high = std::round(d.real(isUnsigned(d.inputType()) ? 0 : -2, 3));
  const bool hasLow = d.maybe("min", low, 0.7);
  const bool hasHigh = d.maybe("max", high, 0.7);
  d.dispute(hasLow && hasHigh && low > high && d.version() < 13, "max wins over a larger min");
  d.trait("bounds", hasLow && hasHigh && low > high ? "crossed" : "ordered");
  d.input(data(d.shape()).with(hasLow && hasHigh ? kFinite | kInfinite : d.version() >= 11 ? kFinite : kModerate));
}

Given numerals(Draw& d, const Shape& shape, DType target) {
  Strings choices{"1", "2"};
  if (target == DType::Bool || bitWidth(target) == 2) choices = {"0", "1"};
  if (kFloatTypes.contains(target)) choices = {"0", "-3", "0.1", "2.718", "1e-2", "1E2", "INF", "-inf", "NaN"};
  if (kSignedTypes.contains(target)) choices = {"0", "-3", "100", "-128"};
  Strings texts(elementCount(shape));
  for (std::string& text : texts) text = d.pick(choices);
  return tensorOf(texts).reshaped(shape);
}

Data castNumbers(Draw& d, const Shape& shape, DType source, DType target) {
  Data x = data(shape).in(isUnsigned(target) && isFloat(source) ? 0 : -4, 4);
  if (target == DType::Float8E8M0) return x.in(1, 9).with(kLarge).nonzero();
  if (!isFloat(source)) return x.with(isFloat(target) && bitWidth(target) < 32 ? 0 : kExtremes);
  if (isFloat(target)) {
    x.tiesOf = bitWidth(target) <= bitWidth(source) ? target : DType::Undefined;
    return x.with(bitWidth(target) < 8 ? kFinite : kAnyValue);
  }
  if (!isInteger(target)) return x.of(Eighths).in(-0.5, 0.5).with(kAnyValue);
  if (bitWidth(target) >= 8) return x.with(kSmall);
  return d.ventures("floats are rounded into integers of less than a byte") ? x
                                                                            : x.in(std::max(x.low, -1.0), 1).of(Whole);
}

void cast(Draw& d) {
  // Only integers have one spelling.
  if (!d.ventures("how numbers are spelt")) {
    d.relate("T1", "T2", [](const ValueType& source, const ValueType& target) {
      if (target.dtype == DType::String) return source.dtype == DType::String || kIntegerTypes.contains(source.dtype);
      return source.dtype != DType::String || target.dtype != DType::Bool;
    });
  }
  const DType source = d.dtype("T1");
  const DType target = d.dtype("T2");
  const Shape shape = d.shape();
  d.input(source == DType::String ? numerals(d, shape, target) : castNumbers(d, shape, source, target));
  d.set("target_type", data(d.fullShape(0, 1)));
  if (d.version() > 1) {
    d.set("to", target);
  } else {
    std::string name(target == DType::Float32 ? "float" : target == DType::Float64 ? "double" : nameOf(target));
    for (char& letter : name) letter = letter >= 'a' ? static_cast<char>(letter - 'a' + 'A') : letter;
    d.set("to", name);
  }
  const bool saturates = d.flag("saturate") != 0;
  d.dispute(!saturates && d.has("saturate") && isFloat(target) && bitWidth(target) < 8,
            "a type without infinity saturates");
  d.option("round_mode", {"up", "down", "nearest"});
  d.expectExact();
}

void bitCast(Draw& d) {
  d.relate("T1", "T2", [](const ValueType& a, const ValueType& b) {
    const bool makesTruths = b.dtype != DType::Bool || !isFloat(a.dtype);
    return bitWidth(a.dtype) == bitWidth(b.dtype) && makesTruths;
  });
  d.input(d.dtype("T2") == DType::Bool ? data(d.shape()).in(0, 1) : data(d.shape()).with(kFinite | kInfinite));
  d.set("to", d.dtype("T2"));
}

}  // namespace

Recipes elementwiseRecipes() {
  return {
      {"Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Ceil Celu Cos Cosh Elu Erf Exp Expm1 Floor Gelu HardSigmoid "
       "HardSwish Identity IsInf IsNaN LeakyRelu Log Log1p Mish Neg Not Reciprocal Relu Round Selu Shrink Sigmoid Sign "
       "Sin Sinh Softplus Softsign Sqrt Swish Tan Tanh ThresholdedRelu",
       unary},
      {"Equal Greater GreaterOrEqual Less LessOrEqual", comparison},
      {"And BitwiseAnd BitwiseOr BitwiseXor Or StringConcat Xor", bitwise},
      {"Add Mul Sub", arithmetic},
      {"Div Mod", quotient},
      {"Pow", power},
      {"BitShift", bitShift},
      {"Max Mean Min Sum", variadic},
      {"PRelu", prelu},
      {"GeGLU SwiGLU", gatedUnit},
      {"Where", where},
      {"Clip", clip},
      {"Cast CastLike", cast},
      {"BitCast", bitCast},
  };
}

}  // namespace goldref::gen
