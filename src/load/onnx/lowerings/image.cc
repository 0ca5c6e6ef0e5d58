#include "load/onnx/lowerings.h"
#include "load/onnx/lowerings/window.h"
#include "ops/image/nodes.h"

namespace goldref {
namespace {

using enum Interpolation;

// Before opset 11 the text gives no coordinates. These are what its examples and tests show.
void readFirstResize(NodeReader& r, ResizeNode& node) {
  node.interpolation =
      r.choice<Interpolation>("mode", {{"nearest", Nearest}, {r.version() == 1 ? "bilinear" : "linear", Linear}});
  node.coordinates = ResizeNode::Coordinates::Asymmetric;
  node.nearest = ResizeNode::Nearest::CeilIfShrinking;
  node.scalesComeSecond = true;
}

void readUpsample(NodeReader& r, ResizeNode& node) {
  readFirstResize(r, node);
  node.onlyEnlarges = true;
  node.fixedScales = r.tensor("scales");
  if (r.version() > 1) return;
  const std::span<float> scales = node.fixedScales.emplace(DType::Float32, Shape{4}).elements<float>();
  scales[0] = scales[1] = 1;
  scales[2] = static_cast<float>(r.real("height_scale").value_or(1));
  scales[3] = static_cast<float>(r.real("width_scale").value_or(1));
}

void readResize(NodeReader& r, ResizeNode& node) {
  using enum ResizeNode::Aspect;
  using enum ResizeNode::Coordinates;
  using enum ResizeNode::Nearest;
  if (r.version() < 11) return readFirstResize(r, node);
  node.interpolation = r.choice<Interpolation>("mode", {{"nearest", Nearest}, {"linear", Linear}, {"cubic", Cubic}});
  node.coordinates =
      r.choice<ResizeNode::Coordinates>("coordinate_transformation_mode", {{"half_pixel", HalfPixel},
                                                                           {"half_pixel_symmetric", HalfPixelSymmetric},
                                                                           {"pytorch_half_pixel", HalfPixelOrFirst},
                                                                           {"tf_half_pixel_for_nn", HalfPixelUnshifted},
                                                                           {"align_corners", AlignCorners},
                                                                           {"asymmetric", Asymmetric},
                                                                           {"tf_crop_and_resize", Region}});
  require(node.coordinates != HalfPixelSymmetric || r.version() >= 19, "attribute.value",
          "'half_pixel_symmetric' needs opset 19");
  require(node.coordinates != HalfPixelUnshifted || r.version() < 13, "attribute.value",
          "ONNX removed 'tf_half_pixel_for_nn' in opset 13");
  node.nearest = r.choice<ResizeNode::Nearest>(
      "nearest_mode",
      {{"round_prefer_floor", HalfDown}, {"round_prefer_ceil", HalfUp}, {"floor", Floor}, {"ceil", Ceil}});
  node.aspect = r.choice<ResizeNode::Aspect>(
      "keep_aspect_ratio_policy", {{"stretch", Stretch}, {"not_larger", NotLarger}, {"not_smaller", NotSmaller}});
  node.axes = r.integers("axes");
  node.antialias = r.flag("antialias");
  node.excludesOutside = r.flag("exclude_outside");
  node.cubicCoefficient = r.real("cubic_coeff_a").value_or(node.cubicCoefficient);
  node.extrapolation = r.real("extrapolation_value").value_or(0);
}

void readGridSample(NodeReader& r, GridSampleNode& node) {
  using enum GridSampleNode::Padding;
  node.isOnlyPlanar = r.version() < 20;
  node.interpolation = r.choice<Interpolation>("mode", {{node.isOnlyPlanar ? "bilinear" : "linear", Linear},
                                                        {"nearest", Nearest},
                                                        {node.isOnlyPlanar ? "bicubic" : "cubic", Cubic}});
  node.padding = r.choice<GridSampleNode::Padding>("padding_mode",
                                                   {{"zeros", Zeros}, {"border", Border}, {"reflection", Reflection}});
  node.alignsCorners = r.flag("align_corners");
}

void readAffineGrid(NodeReader& r, AffineGridNode& node) { node.alignsCorners = r.flag("align_corners"); }

void readRoiAlign(NodeReader& r, RoiAlignNode& node) {
  node.bins = {r.integer("output_height").value_or(1), r.integer("output_width").value_or(1)};
  node.scale = r.real("spatial_scale").value_or(1);
  node.samples = r.integer("sampling_ratio").value_or(0);
  node.takesMaximum = r.choice<bool>("mode", {{"avg", false}, {"max", true}});
  node.shiftsByHalf =
      r.choice<bool>("coordinate_transformation_mode", {{"output_half_pixel", false}, {"half_pixel", true}});
}

void readMaxRoiPool(NodeReader& r, MaxRoiPoolNode& node) {
  node.bins = r.integers("pooled_shape").value_or(Shape());
  node.scale = r.real("spatial_scale").value_or(1);
}

void readDeformConv(NodeReader& r, DeformConvNode& node) {
  readConv(r, node);
  node.offsetGroups = r.integer("offset_group").value_or(1);
}

void readNonMaxSuppression(NodeReader& r, NonMaxSuppressionNode& node) {
  const Index format = r.integer("center_point_box").value_or(0);
  require(format == 0 || format == 1, "attribute.value", "center_point_box is {}, but must be 0 or 1", format);
  node.boxesAreCentred = format == 1;
}

void readImageDecoder(NodeReader& r, ImageDecoderNode& node) {
  using enum ImageDecoderNode::Pixels;
  node.pixels = r.choice<ImageDecoderNode::Pixels>("pixel_format", {{"RGB", Rgb}, {"BGR", Bgr}, {"Grayscale", Gray}});
}

}  // namespace

std::vector<Lowering> imageLowerings() {
  return {
      row<AffineGridNode, readAffineGrid>("AffineGrid"),
      row<DeformConvNode, readDeformConv>("DeformConv"),
      row<GridSampleNode, readGridSample>("GridSample"),
      row<ImageDecoderNode, readImageDecoder>("ImageDecoder"),
      row<MaxRoiPoolNode, readMaxRoiPool>("MaxRoiPool"),
      row<NonMaxSuppressionNode, readNonMaxSuppression>("NonMaxSuppression"),
      row<ResizeNode, readResize>("Resize"),
      row<RoiAlignNode, readRoiAlign>("RoiAlign"),
      row<ResizeNode, readUpsample>("Upsample"),
  };
}

}  // namespace goldref
