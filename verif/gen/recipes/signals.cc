// Fourier transforms, their windows, and random numbers.
#include "verif/gen/recipes.h"

namespace goldref::gen {
namespace {

void outputDatatype(Draw& d) {
  d.maybe("output_datatype", d.outputType(), d.outputType() == DType::Float32 ? 0.5 : 1);
  d.allowPrecision(DType::Float32);  // as the function bodies have
}

void cosineWindow(Draw& d) {
  const Index size = d.length(8) + 2;
  const Index period = d.flag("periodic") != 0 ? size : size - 1;
  d.dispute(isInteger(d.outputType()) && period % 2 == 0, "the centre is exactly 1");
  d.input(size);
  if (isFloat(d.outputType())) d.maybe("alpha", 0.625);
  d.maybe("beta", 0.375);
  outputDatatype(d);
}

void melWeights(Draw& d) {
  d.input(d.integer(1, 5));
  d.input(d.pick({16, 30, 64}));
  d.input(8192);
  d.input(d.pick({0, 96, 512}));
  d.input(d.pick({2048, 3008, 3840}));
  outputDatatype(d);
}

void dft(Draw& d) {
  const Index batch = d.size(2);
  Shape shape = joined({batch}, d.fullShape(1, 2));
  for (Index axis = 1; axis < rankOf(shape); ++axis) ++shape[axis];
  const bool isInverse = d.flag("inverse") != 0;
  const bool isOnesided = d.flag("onesided") != 0;
  const Index parts = isOnesided ? (isInverse ? 2 : 1) : d.integer(1, 2);
  d.input(data(joined(shape, {parts})));
  d.dispute(d.maybe("dft_length", d.integer(2, 8)) && isInverse && isOnesided, "the bins are cut or padded to fit");
  const Index axis = d.integer(1, rankOf(shape) - 1);
  d.maybe("axis", d.pick({axis, axis - rankOf(shape) - 1}), 0.7);
  d.trait("numbers", parts == 1 ? "real" : "complex");
}

void stft(Draw& d) {
  const Index frame = d.length(6);
  const Index parts = d.flag("onesided") != 0 ? 1 : d.integer(1, 2);
  d.input(data({d.integer(1, 2), frame + d.integer(0, 8), parts}));
  d.input(d.integer(1, 3));
  const bool hasWindow = d.maybeInput(data({frame}).in(0, 1));
  d.maybe("frame_length", frame, hasWindow ? 0.5 : 1);
  d.trait("numbers", parts == 1 ? "real" : "complex");
}

// ONNX names no generator, so a distribution has only one value unless disputed cases are asked for.
bool isReallyRandom(Draw& d) {
  const bool is = d.ventures("ONNX names no generator of random numbers");
  if (!is) d.expectExact();
  d.maybe("seed", d.integer(0, 99));
  return is;
}

void outputDtype(Draw& d, DType implied) { d.maybe("dtype", d.outputType(), d.outputType() == implied ? 0.5 : 1); }

void randomNumbers(Draw& d) {
  d.has("shape") ? d.set("shape", d.shape(1)) : d.input(data(d.shape()));
  outputDtype(d, d.has("shape") ? DType::Float32 : d.inputType());
  const double width = isReallyRandom(d) ? 2 : 0;
  const double centre = d.real(0.125, 2);
  d.set("mean", centre);
  d.set("scale", std::max(width, 1e-30));
  d.set("low", centre - width);
  d.set("high", centre + width);
}

void bernoulli(Draw& d) {
  const Data probabilities = data(d.shape()).in(0, 1);
  d.input(isReallyRandom(d) ? probabilities : probabilities.of(Whole).in(-0.875, 1));
  outputDtype(d, d.inputType());
}

void multinomial(Draw& d) {
  const Shape shape{d.size(), d.length()};
  Reals logits(elementCount(shape), -10000);
  for (Index row = 0; row < shape[0]; ++row) logits[row * shape[1] + d.integer(0, shape[1] - 1)] = 0;
  d.input(isReallyRandom(d) ? Given(data(shape)) : tensorOf(logits).reshaped(shape));
  d.maybe("sample_size", d.integer(1, 3));
  outputDtype(d, DType::Int32);
}

void dropout(Draw& d) {
  const bool trains = (d.has("is_test") || d.has("training_mode")) && d.chance(0.3);
  const bool hasMask = d.chance();
  // Before opset 12 the text does not say what the mask holds outside training.
  const bool staysEmpty = hasMask && d.version() < 12 && !d.ventures("outside training the mask is all ones");
  d.input(data(staysEmpty ? Shape{0} : d.shape()).with(trains ? 0 : kAnyValue));
  const bool drops = !trains || isReallyRandom(d);
  if (!trains) d.expectExact();
  d.maybe("ratio", drops ? d.pick({0.25, 0.5}) : 0, drops ? 0.5 : 1);
  d.maybe("training_mode", trains, trains ? 1 : 0.5);
  d.set("is_test", !trains);
  d.outputs(hasMask ? 2 : 1);
}

}  // namespace

Recipes signalRecipes() {
  return {
      {"BlackmanWindow HammingWindow HannWindow", cosineWindow},
      {"MelWeightMatrix", melWeights},
      {"DFT", dft},
      {"STFT", stft},
      {"RandomNormal RandomNormalLike RandomUniform RandomUniformLike", randomNumbers},
      {"Bernoulli", bernoulli},
      {"Multinomial", multinomial},
      {"Dropout", dropout},
  };
}

}  // namespace goldref::gen
