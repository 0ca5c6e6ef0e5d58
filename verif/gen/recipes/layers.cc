// Normalisations, losses and training.
#include "verif/gen/recipes.h"

namespace goldref::gen {
namespace {

void softmax(Draw& d) {
  const Shape shape = d.shape(1);
  d.axis(rankOf(shape));
  d.input(data(shape).with(kModerate | kMasked));
  d.refuseNan();
}

void lpNormalization(Draw& d) {
  const Shape shape = d.shape(1);
  d.axis(rankOf(shape));
  d.input(data(shape).nonzero());
  d.choice("p", {1, 2});
}

void epsilon(Draw& d) { d.maybe("epsilon", d.pick({0.25, 0.01})); }

// The statistics may be taken in that type, which is float32 by default.
void stashType(Draw& d, DType dtype) {
  d.maybe("stash_type", dtype, dtype == DType::Float32 ? 0.5 : 1);
  if (d.has("stash_type")) d.allowPrecision(dtype);
}

void batchNormalization(Draw& d) {
  const bool trains =
      d.has("training_mode") ? d.flag("training_mode") != 0 : d.ventures("what the saved statistics are");
  const int rank = d.version() == 1 ? 3 : static_cast<int>(d.integer(1, 4));
  const Index batch = trains ? d.integer(2, 4) : d.size();
  const Shape shape = joined({batch}, d.fullShape(rank, rank));
  if (d.version() != 7) d.maybe("spatial", 1);
  const Shape parameter = d.version() == 7 && d.flag("spatial") == 0 ? part(shape, 1) : part(shape, 1, 2);
  d.input(data(shape));
  for (int i = 0; i < 3; ++i) d.input(data(parameter));
  d.input(data(parameter).in(0.125, 4));
  epsilon(d);
  d.maybe("momentum", 0.75);
  d.set("is_test", !trains);
  d.set("consumed_inputs", Shape{0, 0, 0, 1, 1});
  d.outputs(trains ? d.mostOutputs() : 1);
}

void groupNormalization(Draw& d) {
  const Index groups = d.integer(1, 3);
  const Shape leading{d.size(2), groups * d.integer(1, 2)};
  const Shape shape = joined(leading, d.fullShape(d.version() == 1 ? 2 : 1, d.version() == 1 ? 2 : 3));
  d.input(data(shape));
  for (int i = 0; i < 2; ++i) d.input(data({d.version() == 18 ? groups : shape[1]}));
  d.set("num_groups", groups);
  epsilon(d);
  stashType(d, DType::Float32);
}

void trailingNormalization(Draw& d) {
  const Shape shape = d.shape(1);
  const Shape row = part(shape, d.axis(rankOf(shape)));
  Draw::require(elementCount(row) > 0);
  const Shape parameter = d.chance(0.7) ? row : d.broadcastable(row);
  d.trait("scale", parameter == row ? "whole" : "broadcast");
  d.input(data(shape));
  d.input(data(parameter));
  d.maybe("B", data(parameter));
  epsilon(d);
  stashType(d, d.op() == "LayerNormalization" ? d.outputType(1) : DType::Float32);
  d.outputs(d.integer(1, d.mostOutputs()));
}

void meanVarianceNormalization(Draw& d) {
  const Shape shape{d.integer(2, 3), d.integer(2, 3), d.integer(2, 3), d.length() + 1};
  d.input(data(shape));
  d.maybe("axes", d.eitherWay(d.axes(4, 2), 4));
  epsilon(d);
  d.refuseNan();
  if (d.version() < 29) d.allowPrecision(DType::Float32);  // the function body adds 1e-9, and the text does not
}

void lrn(Draw& d) {
  d.input(data(d.shape(3, 4)));
  d.set("size", d.integer(1, 5));
  for (const char* name : {"alpha", "beta", "bias"}) d.maybe(name, d.real(0.125, 2));
  d.allowPrecision(DType::Float32);  // as the attributes have
}

void loss(Draw& d) {
  const Shape shape = d.fullShape(2);
  const Index ignored = d.pick({0, -1, 300});
  const bool ignores = d.maybe("ignore_index", ignored);
  const Shape samples = joined({shape[0]}, part(shape, 2));
  Shape labels = d.integers(elementCount(samples), 0, shape[1] - 1);
  for (Index& label : labels) label = ignores && d.chance(0.3) ? ignored : label;
  // Scores of one sign do not cancel in the loss.
  d.input(d.op() == "SoftmaxCrossEntropyLoss" ? data(shape).with(kLarge) : data(shape).in(-4, 0));
  d.input(tensorOf(labels).reshaped(samples));
  d.maybeInput(data({shape[1]}).in(0.125, 2));
  d.option("reduction", {"none", "sum", "mean"});
  d.outputs(d.integer(1, d.mostOutputs()));
  d.refuseNan();
}

void optimizer(Draw& d) {
  std::vector<Shape> shapes(d.integer(1, 2));
  for (Shape& shape : shapes) shape = d.shape(0, 2);
  const Index states = d.op() == "Adam" ? 2 : 1;
  d.input(0.25);
  d.input(d.integer(0, 3));
  for (Index kind = 0; kind < states + 2; ++kind) {
    for (const Shape& shape : shapes) d.input(data(shape).in(kind > states ? 0.125 : -4, 4));
  }
  for (const char* name : {"alpha", "beta", "decay_factor", "epsilon", "norm_coefficient", "norm_coefficient_post"})
    d.maybe(name, d.real(0.125, 0.875));
  d.option("mode", {"standard", "nesterov"});
  d.outputs((states + 1) * std::ssize(shapes));
  d.allowPrecision(DType::Float32);  // as the attributes have
}

// Of a * b by a. A third input has any type, and no part in it.
void gradient(Draw& d) {
  const Shape shape = d.shape();
  for (const char* name : {"a", "b"}) d.capture(name, d.type("T2"), data(shape));
  d.addEarlierNode({"Mul", {"a", "b"}, {"product"}});
  d.reuse("a");
  d.reuse("b");
  d.input(data(shape));
  d.set("xs", Strings{"a"});
  d.set("zs", Strings{"b", "Inputs_2"});
  d.set("y", "product");
  d.expectExact();
}

}  // namespace

Recipes layerRecipes() {
  return {
      {"LogSoftmax Softmax", softmax},
      {"LpNormalization", lpNormalization},
      {"BatchNormalization", batchNormalization},
      {"GroupNormalization InstanceNormalization", groupNormalization},
      {"LayerNormalization RMSNormalization", trailingNormalization},
      {"MeanVarianceNormalization", meanVarianceNormalization},
      {"LRN", lrn},
      {"NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", loss},
      {"Adagrad Adam Momentum", optimizer},
      {"Gradient", gradient},
  };
}

}  // namespace goldref::gen
