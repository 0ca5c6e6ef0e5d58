// Resampling, regions and decoding.
#include <cmath>

#include "core/fail.h"
#include "verif/gen/recipes.h"

namespace goldref::gen {
namespace {

// Strings and truth values have no weighted sums, and the text does not say how those of integers are rounded.
std::string interpolation(Draw& d, const Strings& modes) {
  const DType dtype = d.inputType();
  const bool canWeigh = isInteger(dtype) ? d.ventures("how an interpolated integer is rounded")
                                         : dtype != DType::String && dtype != DType::Bool;
  return d.option("mode", canWeigh ? modes : Strings{"nearest"});
}

// These versions do not say where an output element lies, but whole scales of `nearest` leave no doubt.
void upsample(Draw& d) {
  const bool isDisputed = d.ventures("the coordinates are asymmetric");
  isDisputed ? interpolation(d, {"nearest", d.version() == 1 ? "bilinear" : "linear"}) : d.option("mode", {"nearest"});
  const Reals choices = isDisputed ? Reals{1, 1.5, 2, 3} : Reals{1, 2, 3};
  const Reals scales{1, 1, d.pick(choices), d.pick(choices)};
  d.input(data(d.fullShape(4, 4)));
  d.set("scales", scales);
  d.set("height_scale", scales[2]);
  d.set("width_scale", scales[3]);
}

// Whether some coordinate lies where `nearest` jumps, and is not computed exactly.
bool meetsJump(std::string_view coordinates, double length, double resized, double scale) {
  if (coordinates == "align_corners") scale = length > 1 ? (resized - 1) / (length - 1) : 1;
  if (int exponent = 0; std::frexp(scale, &exponent) == 0.5 || scale == 0) return false;
  const double shift = coordinates.contains("half_pixel") ? 0.5 : 0;
  for (Index i = shift == 0 ? 1 : 0; i < static_cast<Index>(resized); ++i) {
    const double halves = 2 * (static_cast<double>(i) + shift) / scale;
    if (std::abs(halves - std::round(halves)) < 1e-4) return true;
  }
  return false;
}

std::string coordinateMode(Draw& d) {
  Strings modes{"half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"};
  if (isFloat(d.inputType())) modes.emplace_back("tf_crop_and_resize");
  if (d.version() == 11) modes.emplace_back("tf_half_pixel_for_nn");
  if (d.version() >= 19) modes.emplace_back("half_pixel_symmetric");
  return d.option("coordinate_transformation_mode", modes);
}

// No sample lies on the edge of the input, beyond which it would be extrapolated.
Reals region(Draw& d, const std::vector<bool>& changes) {
  Reals roi;
  for (const bool isChanged : changes) roi.push_back(isChanged ? d.real(-0.25, 0.5) + 0.0137 : 0);
  for (const bool isChanged : changes) roi.push_back(isChanged ? d.real(0.625, 1.25) + 0.0291 : 1);
  return roi;
}

void resize(Draw& d) {
  if (d.version() == 10) return upsample(d);
  const Shape shape = d.chance() ? Shape{1, 2, d.length(6), d.length(6)} : d.fullShape(1, 3);
  const Shape axes = d.axesOrAll(rankOf(shape));
  const std::string mode = interpolation(d, {"nearest", "linear", "cubic"});
  const std::string coordinates = coordinateMode(d);
  const bool isCropped = coordinates == "tf_crop_and_resize";
  const bool bySizes = isCropped || d.chance();
  std::vector<bool> changes;
  Reals scales;
  Shape sizes;
  for (const Index axis : axes) {
    const auto length = static_cast<double>(shape[axis]);
    changes.push_back(rankOf(shape) < 4 || axis >= 2);
    const double scale = !changes.back() ? 1
                         : bySizes       ? static_cast<double>(d.integer(1, 8)) / length
                                         : d.pick({0.5, 0.75, 1.0, 1.5, 2.0, 2.25, 4.0});
    scales.push_back(scale);
    const auto resized = static_cast<double>(sizes.emplace_back(static_cast<Index>(length * scale + 1e-9)));
    Draw::require(resized >= 1);
    const bool isFractional = length * scale - resized > 1e-6;
    d.dispute(coordinates == "align_corners" && (isFractional || resized == 1),
              "the length that align_corners divides by");
    d.dispute(isCropped && resized == shape[axis] && changes.back(), "a region is sampled at the same size too");
    d.dispute(
        mode == "nearest" && !isCropped &&
            (meetsJump(coordinates, length, resized, scale) || (isFractional && coordinates.ends_with("symmetric"))),
        "coordinates are exact");
  }
  const std::string policy =
      bySizes ? d.option("keep_aspect_ratio_policy", {"stretch", "stretch", "not_larger", "not_smaller"}) : "";
  if (policy.starts_with("not_")) {
    const double scale = policy == "not_larger" ? std::ranges::min(scales) : std::ranges::max(scales);
    const bool isWhole = std::ranges::all_of(
        axes, [&](Index axis) { return std::fmod(static_cast<double>(shape[axis]) * scale, 1) == 0; });
    d.dispute(!isWhole || mode == "nearest" || coordinates != "half_pixel", "coordinates use the common scale");
  }
  d.trait("direction", std::ranges::min(scales) < 1 ? "down" : "up");

  d.input(data(shape));
  if (isCropped || d.version() == 11) d.set("roi", isCropped ? region(d, changes) : Reals());
  if (!bySizes || d.version() == 11) d.set("scales", bySizes ? Reals() : scales);
  if (bySizes) d.set("sizes", sizes);
  if (mode == "nearest") d.option("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  if (mode != "nearest") d.dispute(d.flag("antialias") != 0 && coordinates != "half_pixel", "the scale of the filter");
  if (mode == "cubic") d.maybe("cubic_coeff_a", -0.5);
  if (mode == "cubic") d.flag("exclude_outside");
  if (isCropped) d.maybe("extrapolation_value", d.real());
  d.allowPrecision(DType::Float32);  // as the scales have
}

void gridSample(Draw& d) {
  const int rank = d.version() < 20 ? 2 : d.pick({1, 2, 2, 3});
  const std::string prefix = d.version() < 20 ? "bi" : "";
  const std::string mode = interpolation(d, {"nearest", prefix + "linear", prefix + "cubic"});
  const std::string padding = d.option("padding_mode", {"zeros", "border", "reflection"});
  d.dispute(mode.ends_with("cubic") && padding == "border", "each tap is clamped, and not the coordinate");
  d.dispute(d.inputType() == DType::String && padding == "zeros", "the zero of strings is the empty one");
  d.flag("align_corners");
  const Shape leading{d.size(2), d.length(2)};
  d.input(data(joined(leading, d.integers(rank, 2, 5))));
  // Eighths would lie halfway between elements, where `nearest` may go either way.
  const Shape shape = joined(joined({leading[0]}, d.shape(rank, rank)), {rank});
  Draw::require(elementCount(shape) < 1024);
  Reals grid = d.reals(elementCount(shape));
  for (double& coordinate : grid) coordinate += 0.02 + d.fraction() / 256;
  d.input(tensorOf(grid).reshaped(shape));
}

void affineGrid(Draw& d) {
  const Index batch = d.size(2);
  const int rank = d.pick({2, 3});
  const Shape sizes = d.fullShape(rank, rank);
  d.dispute(d.flag("align_corners") != 0 && std::ranges::contains(sizes, 1), "an axis of length 1 has the position 0");
  d.input(data({batch, rank, rank + 1}));
  d.input(joined({batch, 1}, sizes));
}

// Each row is x1, y1, x2, y2, after the number of an image if that is asked for.
Tensor boxes(Draw& d, Index count, bool withImages, FunctionRef<double()> corner) {
  Reals rows;
  for (Index i = 0; i < count; ++i) {
    if (withImages) rows.push_back(static_cast<double>(d.integer(0, 1)));
    const Reals c{corner(), corner(), corner(), corner()};
    rows.append_range(Reals{std::min(c[0], c[2]), std::min(c[1], c[3]), std::max(c[0], c[2]), std::max(c[1], c[3])});
  }
  return tensorOf(rows).reshaped({count, withImages ? 5 : 4});
}

void maxRoiPool(Draw& d) {
  const double scale = d.maybe("spatial_scale", 0.5) ? 0.5 : 1;
  const bool isWhole = !d.ventures("how corners are rounded");
  d.input(data({2, 2, 6, 7}));
  d.input(boxes(d, d.size(), true,
                [&] { return (isWhole ? static_cast<double>(d.integer(0, 5)) : d.real(0, 7)) / scale; }));
  d.set("pooled_shape", d.integers(2, 1, 2));
}

void roiAlign(Draw& d) {
  const Index count = d.size();
  d.input(data({2, 2, 6, 7}));
  d.input(boxes(d, count, false, [&] { return 8 * d.fraction() - 0.5; }));
  d.input(d.integers(count, 0, 1));
  d.dispute(d.option("mode", {"avg", "max"}) == "max", "max takes the largest weighted corner");
  for (const char* name : {"output_height", "output_width"}) d.maybe(name, d.integer(1, 3));
  d.choice("sampling_ratio", {0, 1, 2});
  d.maybe("spatial_scale", 0.5);
  d.option("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"});
}

void nonMaxSuppression(Draw& d) {
  const Shape sizes{d.size(2), d.size(2), d.size(8)};
  d.input(data({sizes[0], sizes[2], 4}).in(0.5, 4));
  d.input(data(sizes).in(0, 1).of(Distinct));
  d.maybe("max_output_boxes_per_class", Shape{d.pick<Index>({2, 3, INT64_MAX})}, 0.8);
  d.maybe("iou_threshold", Reals{d.pick({0.0, 0.13, 0.41})}, 0.8);
  d.maybe("score_threshold", Reals{d.pick({0.2137, 0.5137})});
  d.flag("center_point_box");
}

void imageDecoder(Draw& d) {
  const auto [height, width] = d.lengths<2>();
  const bool isGray = d.option("pixel_format", {"RGB", "BGR", "Grayscale"}) == "Grayscale";
  const bool hasColour = !isGray || d.ventures("the weights of the colours in gray");
  Shape bytes(std::from_range, fmt::format("P6\n{} {}\n255\n", width, height));
  for (Index i = 0; i < height * width; ++i)
    bytes.append_range(hasColour ? d.integers(3, 0, 255) : Shape(3, d.integer(0, 255)));
  d.input(bytes);
}

}  // namespace

Recipes imageRecipes() {
  return {
      {"Upsample", upsample},
      {"Resize", resize},
      {"GridSample", gridSample},
      {"AffineGrid", affineGrid},
      {"MaxRoiPool", maxRoiPool},
      {"RoiAlign", roiAlign},
      {"NonMaxSuppression", nonMaxSuppression},
      {"ImageDecoder", imageDecoder},
  };
}

}  // namespace goldref::gen
