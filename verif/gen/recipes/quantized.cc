// Quantization, packing, and products of quantized tensors.
#include "verif/gen/recipes.h"

namespace goldref::gen {
namespace {

// With a long significand in every float type, so that few results lie on a tie.
constexpr double kOutputScale = 7.8417;

Data codes(Shape shape) { return data(std::move(shape)).in(-20, 20).with(kExtremes); }
Data scales(Shape shape) { return data(std::move(shape)).in(0.25, 3); }

Data zeroPoints(DType dtype, Shape shape = {}) {
  const double bound = isFloat(dtype) || dtype == DType::Int32 ? 0 : 9;
  return data(std::move(shape)).in(-bound, bound);
}

// The shape of the scales.
Shape granularity(Draw& d, const Shape& shape) {
  if (shape.empty() || !d.has("axis") || d.chance(0.3)) return {};
  const Index axis = d.axis(rankOf(shape));
  const Index block = d.integer(2, 3);
  return d.maybe("block_size", block) ? resized(shape, axis, ceilDivide(shape[axis], block)) : Shape{shape[axis]};
}

void quantize(Draw& d) {
  const Shape shape = d.shape();
  const Shape spread = granularity(d, shape);
  const DType target = d.outputType();
  // Dividing by a power of two is exact in any precision, so that ties and limits have one right answer.
  if (isInteger(d.inputType(1))) {
    d.input(data(shape).in(-200, 200));
    d.input(data(spread).in(1, 1));
  } else if (d.triesEdges() || isFloat(target) || d.inputType(1) == DType::Float8E8M0) {
    Draw::require(!d.is(Flavour::Edges) || elementCount(shape) >= 16);
    d.input(data(shape).in(-8, 8).of(Eighths).with(kLarge));
    Reals powers(elementCount(spread));
    for (double& power : powers) power = d.pick({0.25, 0.25, 0.5, 2.0});
    d.input(tensorOf(powers).reshaped(spread));
    d.expectExact();
  } else {
    const double bound = d.pick({20, 200});
    d.input(data(shape).in(-bound, bound));
    d.input(scales(spread));
  }
  const bool isNamed = d.maybe("output_dtype", target);
  d.maybe("y_zero_point", zeroPoints(target, spread), isNamed || target == DType::UInt8 ? 0.6 : 1);
  if (bitWidth(target) == 8) d.flag("saturate");
  d.maybe("precision", DType::Float32, kFloatTypes.contains(d.inputType(1)) ? 0.3 : 1);
}

void dequantize(Draw& d) {
  const Shape shape = d.shape();
  const Shape spread = granularity(d, shape);
  d.input(data(shape).in(-20, 20).with(bitWidth(d.inputType()) <= 8 && isInteger(d.inputType()) ? kExtremes : 0));
  // The text leaves open in which type the factors meet, so in different types they are short.
  d.input(d.inputType(1) == d.outputType() ? scales(spread) : scales(spread).of(Eighths));
  d.maybeInput(zeroPoints(d.inputType(), spread));
  d.maybe("output_dtype", d.outputType(), d.inputType(1) == d.outputType() ? 0.5 : 1);
}

void dynamicQuantize(Draw& d) {
  const auto [low, high] = d.pick<std::pair<double, double>>({{-4, 4}, {1, 4}, {-4, -1}});
  d.trait("signs", low > 0 ? "positive" : high < 0 ? "negative" : "both");
  d.input(data(d.fullShape()).in(low, high).nonzero());
  d.outputs(3);
}

Shape perColumn(Draw& d, const Shape& b) {
  const bool applies = b.size() == 2 && d.chance();
  d.trait("parameters", applies ? "per column" : "per tensor");
  return applies ? Shape{b[1]} : Shape();
}

Shape perChannel(Draw& d, const Shape& weights) {
  const bool applies = d.chance();
  d.trait("parameters", applies ? "per channel" : "per tensor");
  return applies ? Shape{weights[0]} : Shape();
}

void integerProduct(Draw& d) {
  const bool isConv = d.op() == "ConvInteger";
  const auto [a, b] = isConv ? convolutionShapes(d) : productShapes(d);
  d.input(codes(a));
  d.input(codes(b));
  d.maybeInput(zeroPoints(d.inputType(0)));
  d.maybeInput(zeroPoints(d.inputType(1), isConv ? perChannel(d, b) : perColumn(d, b)));
}

void quantizedProduct(Draw& d) {
  const bool isConv = d.op() == "QLinearConv";
  const auto [a, b] = isConv ? convolutionShapes(d) : productShapes(d);
  const auto operand = [&](const Shape& shape, const Shape& spread, DType dtype) {
    d.input(data(shape).in(-9, 9).with(isFloat(dtype) ? 0 : kExtremes));
    d.input(scales(spread));
    d.input(zeroPoints(dtype, spread));
  };
  operand(a, {}, d.dtype("T1"));
  operand(b, isConv ? perChannel(d, b) : perColumn(d, b), d.dtype("T2"));
  d.input(d.is(Flavour::Plain) ? kOutputScale : 32 * kOutputScale);
  d.input(zeroPoints(d.outputType()));
  if (isConv) d.maybeInput(data({b[0]}).in(-99, 99));
}

// Sets how codes are packed, and gives their radix, the number in a group, and the bits of a group.
std::tuple<Index, Index, Index> packing(Draw& d) {
  if (const Index bits = d.integer(1, 8); d.maybe("bits", bits)) return {Index{1} << bits, 1, bits};
  const auto [radix, group, bits] =
      d.pick<std::array<Index, 3>>({{3, 5, 8}, {5, 3, 7}, {10, 3, 10}, {6, 1, 3}, {3, 39, 62}});
  d.set("radix", radix);
  d.set("group_size", group);
  return {radix, group, bits};
}

void pack(Draw& d) {
  const Shape shape = d.shape(1, 3);
  d.axis(rankOf(shape));
  d.input(data(shape).in(0, static_cast<double>(std::get<0>(packing(d)) - 1)));
  d.maybe("output_type", d.outputType(), d.outputType() == DType::UInt8 ? 0.5 : 1);
}

void unpack(Draw& d) {
  const Shape shape = d.shape(1, 3);
  const int axis = static_cast<int>(d.axis(rankOf(shape)));
  const auto [radix, group, bits] = packing(d);
  const Index wordBits = bitWidth(d.inputType());
  const Index groups = ceilDivide(shape[axis], group);
  const Shape packed = resized(shape, axis, ceilDivide(groups * bits, wordBits));
  const auto [outer, length, inner] = splitAround(packed, axis, axis + 1);
  Shape words(elementCount(packed));
  for (Index row = 0; row < outer * inner; ++row) {
    for (Index g = 0; g < groups; ++g) {
      Index number = 0;
      for (const Index digit : d.integers(group, 0, radix - 1)) number = number * radix + digit;
      for (Index bit = 0, at = g * bits; bit < bits; ++bit, ++at)
        words[(row / inner * length + at / wordBits) * inner + row % inner] |= (number >> bit & 1) << at % wordBits;
    }
  }
  d.input(tensorOf(words).reshaped(packed));
  d.input(shape[axis]);
}

void dequantizePacked(Draw& d) {
  struct Format {
    const char* name;
    Index elements;
    Index bytes;
  };
  const Format format = d.pick<Format>(
      {{"q4_0", 32, 18},   {"q4_1", 32, 20},   {"q5_0", 32, 22},     {"q5_1", 32, 24},    {"q8_0", 32, 34},
       {"q8_1", 32, 36},   {"q2_k", 256, 84},  {"q3_k", 256, 110},   {"q4_k", 256, 144},  {"q5_k", 256, 176},
       {"q6_k", 256, 210}, {"q8_k", 256, 292}, {"iq2_xxs", 256, 66}, {"iq2_xs", 256, 74}, {"iq3_xxs", 256, 98},
       {"iq1_s", 256, 50}, {"iq4_nl", 32, 18}, {"iq3_s", 256, 110},  {"iq2_s", 256, 82},  {"iq4_xs", 256, 136},
       {"iq1_m", 256, 56}, {"tq1_0", 256, 54}, {"tq2_0", 256, 66},   {"mxfp4", 32, 17},   {"nvfp4", 64, 36},
       {"q1_0", 128, 18},  {"q2_0", 64, 18}});
  const Index blocks = d.integer(1, 2);
  d.input(d.integers(blocks * format.bytes, 0, 255));
  d.set("format", std::string("gguf:") + format.name);
  d.set("shape", Shape{blocks, format.elements});
  d.maybe("output_dtype", d.outputType(), d.outputType() == DType::Float32 ? 0.5 : 1);
  d.refuseNan();
  d.expectExact();  // the text gives each step
}

}  // namespace

Recipes quantizedRecipes() {
  return {
      {"QuantizeLinear", quantize},
      {"DequantizeLinear", dequantize},
      {"DynamicQuantizeLinear", dynamicQuantize},
      {"ConvInteger MatMulInteger", integerProduct},
      {"QLinearConv QLinearMatMul", quantizedProduct},
      {"Pack", pack},
      {"Unpack", unpack},
      {"DequantizePacked", dequantizePacked},
  };
}

}  // namespace goldref::gen
