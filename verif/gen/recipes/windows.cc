// Convolutions and pools.
#include "verif/gen/recipes.h"

namespace goldref::gen {
namespace {

// A window, and the spatial sizes of an input that it fits.
struct Window {
  [[nodiscard]] Index rank() const { return rankOf(kernel); }
  [[nodiscard]] Index span(Index axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }
  [[nodiscard]] Index room(Index axis) const { return sizes[axis] + pads[axis] + pads[rank() + axis] - span(axis); }
  [[nodiscard]] bool isSame() const { return autoPad.starts_with("SAME"); }

  [[nodiscard]] bool onAnyAxis(FunctionRef<bool(Index)> holds) const {
    for (Index axis = 0; axis < rank(); ++axis) {
      if (holds(axis)) return true;
    }
    return false;
  }

  // For listed pads.
  [[nodiscard]] Shape positions() const {
    Shape counts;
    for (Index axis = 0; axis < rank(); ++axis) counts.push_back(room(axis) / strides[axis] + 1);
    return counts;
  }

  Shape kernel, dilations, strides, pads, sizes;
  std::string autoPad;
};

Shape listOr(Draw& d, const char* name, Shape list, Index fallback) {
  if (!d.maybe(name, list, 0.6)) std::ranges::fill(list, fallback);
  return list;
}

Window window(Draw& d, Index rank) {
  Window w;
  w.kernel = d.integers(rank, 1, 3);
  w.dilations = listOr(d, "dilations", d.integers(rank, 1, 2), 1);
  w.strides = listOr(d, "strides", d.integers(rank, 1, 3), 1);
  w.autoPad = d.option("auto_pad", {"NOTSET", "NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  for (const Index size : joined(w.kernel, w.kernel)) w.pads.push_back(d.integer(0, size - 1));
  w.pads = w.autoPad.empty() || w.autoPad == "NOTSET" ? listOr(d, "pads", w.pads, 0) : Shape(2 * rank);
  for (Index axis = 0; axis < rank; ++axis) w.sizes.push_back(w.span(axis) + d.length() - 1);
  d.dispute(w.isSame() && w.onAnyAxis([&](Index axis) { return w.strides[axis] > w.span(axis); }),
            "SAME never pads by less than nothing");
  return w;
}

Window window(Draw& d) { return window(d, d.pick({1, 2, 2, 3})); }

std::pair<Shape, Shape> shapesFor(Draw& d, const Window& w) {
  const Index groups = d.choice("group", {1, 2, 3});
  const auto [channels, maps] = d.lengths<2>(2);
  d.maybe("kernel_shape", w.kernel);
  d.trait("depthwise", groups > 1 && channels == 1 ? "yes" : "no");
  return {joined({d.size(2), groups * channels}, w.sizes), joined({groups * maps, channels}, w.kernel)};
}

void conv(Draw& d) {
  const auto [x, weights] = convolutionShapes(d);
  d.input(data(x).with(kModerate | kNan));
  d.input(data(weights));
  d.maybeInput(data({weights[0]}));
}

void convTranspose(Draw& d) {
  const Window w = window(d);
  auto [x, weights] = shapesFor(d, w);
  const Index maps = x[1];
  x[1] = weights[0];
  d.input(data(x));
  d.input(data(weights));
  d.maybeInput(data({maps}));
  Shape extra;
  for (const Index stride : w.strides) extra.push_back(d.integer(0, stride - 1));
  extra = listOr(d, "output_padding", extra, 0);
  Shape sizes;
  for (Index axis = 0; axis < w.rank(); ++axis) {
    const Index whole = (w.sizes[axis] - 1) * w.strides[axis] + w.span(axis) + extra[axis];
    sizes.push_back(std::max<Index>(1, whole - d.integer(0, 2)));
  }
  const bool isSized = w.autoPad != "VALID" && sumOf(w.pads) == 0 && d.maybe("output_shape", sizes, 0.3);
  d.dispute((isSized || w.isSame()) && d.version() == 1, "which end of the output is cut");
}

void deformConv(Draw& d) {
  const Window w = window(d, d.pick({1, 2, 2, 2, 3}));
  const auto [x, weights] = shapesFor(d, w);
  const Index taps = d.choice("offset_group", {1, x[1]}) * elementCount(w.kernel);
  d.input(data(x));
  d.input(data(weights));
  d.input(data(joined({x[0], taps * w.rank()}, w.positions())).in(-2, 2));
  d.maybeInput(data({weights[0]}));
  d.maybeInput(data(joined({x[0], taps}, w.positions())).in(0, 1));
}

void pool(Draw& d) {
  const Window w = window(d);
  d.set("kernel_shape", w.kernel);
  const bool roundsUp = d.flag("ceil_mode") != 0;
  const bool countsPads = d.flag("count_include_pad") != 0;
  const bool overhangs = roundsUp && w.onAnyAxis([&](Index axis) { return w.room(axis) % w.strides[axis] != 0; });
  const bool startsOutside = roundsUp && w.onAnyAxis([&](Index axis) {
    return roundUp(w.room(axis), w.strides[axis]) >= w.pads[axis] + w.sizes[axis];
  });
  d.dispute(roundsUp && w.autoPad != "NOTSET", "ceil_mode has no effect beside auto_pad");
  d.dispute(startsOutside && d.version() < 22, "a window that starts in the end padding is dropped");
  d.dispute(overhangs && countsPads, "what overhangs the padding does not count");
  d.trait("overhang", overhangs ? "yes" : "no");
  d.maybe("p", d.integer(1, 3));

  Data x = data(joined({d.size(2), d.length(2)}, w.sizes));
  if (d.mostOutputs() > 1 && d.chance()) {
    // The text does not say which of equal elements has its index given.
    Draw::require(bitWidth(d.inputType()) >= 32 || elementCount(x.shape) < 100);
    d.outputs(2);
    d.flag("storage_order");
    x = x.of(Distinct);
  } else if (d.op() == "MaxPool") {
    x = x.in(isUnsigned(d.inputType()) ? 0 : -9, isUnsigned(d.inputType()) || d.chance() ? 9 : -1).with(kModerate);
  }
  d.input(x);
}

void globalPool(Draw& d) {
  const Index batch = d.size(2);
  d.input(data(joined({batch}, d.fullShape(2))).with(kSmall | (d.op() == "GlobalMaxPool" ? kInfinite : kNonFinite)));
  d.maybe("p", d.integer(1, 3));
}

void maxUnpool(Draw& d) {
  const Window w = window(d);
  const Shape pooled = joined(d.integers(2, 1, 2), w.positions());
  Shape restored = part(pooled, 0, 2);
  for (Index axis = 0; axis < w.rank(); ++axis) restored.push_back(w.sizes[axis] - w.room(axis) % w.strides[axis]);
  Draw::require(std::ranges::min(restored) > 0 && elementCount(pooled) <= elementCount(restored));
  d.set("kernel_shape", w.kernel);
  d.input(data(pooled));
  d.input(tensorOf(d.someBelow(elementCount(restored), elementCount(pooled))).reshaped(pooled));
  d.maybeInput(restored);
}

void col2Im(Draw& d) {
  const Window w = window(d, d.integer(2, 3));
  const bool overlaps = w.onAnyAxis([&](Index axis) { return w.strides[axis] < w.span(axis); });
  const bool hasGaps =
      elementCount(w.kernel) * elementCount(w.positions()) != elementCount(w.sizes) || sumOf(w.pads) > 0;
  if (d.inputType() == DType::String) Draw::require(!overlaps && !hasGaps);
  d.dispute(d.inputType() == DType::Bool && overlaps, "what arithmetic on bool is");
  d.input(data({d.size(2), d.integer(1, 2) * elementCount(w.kernel), elementCount(w.positions())}));
  d.input(w.sizes);
  d.input(w.kernel);
}

}  // namespace

std::pair<Shape, Shape> convolutionShapes(Draw& d) {
  const Window w = window(d);
  d.dispute(w.isSame() && d.version() < 11 && std::ranges::max(w.strides) > 1, "SAME divides the size by the stride");
  return shapesFor(d, w);
}

Recipes windowRecipes() {
  return {
      {"Conv", conv},
      {"ConvTranspose", convTranspose},
      {"DeformConv", deformConv},
      {"AveragePool LpPool MaxPool", pool},
      {"GlobalAveragePool GlobalLpPool GlobalMaxPool", globalPool},
      {"MaxUnpool", maxUnpool},
      {"Col2Im", col2Im},
  };
}

}  // namespace goldref::gen
