// Operators that sample images, pool regions of them, choose among boxes, and decode files.
#pragma once

#include <optional>

#include "graph/node.h"
#include "ops/window/nodes.h"

namespace goldref {

enum class Interpolation : std::uint8_t { Nearest, Linear, Cubic };

// The inputs are the tensor, the region, the scales and the sizes, unless the scales come second.
struct ResizeNode : GraphNode {
  enum class Coordinates : std::uint8_t {
    HalfPixel,
    HalfPixelSymmetric,
    HalfPixelOrFirst,  // an output of length 1 samples at 0
    HalfPixelUnshifted,
    AlignCorners,
    Asymmetric,
    Region,
  };
  enum class Nearest : std::uint8_t { HalfDown, HalfUp, Floor, Ceil, CeilIfShrinking };
  enum class Aspect : std::uint8_t { Stretch, NotLarger, NotSmaller };

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Interpolation interpolation = Interpolation::Nearest;
  Coordinates coordinates = Coordinates::HalfPixel;
  Nearest nearest = Nearest::HalfDown;
  Aspect aspect = Aspect::Stretch;
  std::optional<Shape> axes;
  bool antialias = false;
  bool excludesOutside = false;
  double cubicCoefficient = -0.75;
  double extrapolation = 0;

  bool scalesComeSecond = false;
  bool onlyEnlarges = false;
  std::optional<Tensor> fixedScales;  // in place of the input
};

struct GridSampleNode : GraphNode {
  enum class Padding : std::uint8_t { Zeros, Border, Reflection };

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Interpolation interpolation = Interpolation::Linear;
  Padding padding = Padding::Zeros;
  bool alignsCorners = false;
  bool isOnlyPlanar = false;
};

struct AffineGridNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  bool alignsCorners = false;
};

struct RoiNode : GraphNode {
  Shape bins;  // down, then across
  double scale = 1;
};

struct RoiAlignNode : RoiNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Index samples = 0;  // along each side of a bin; 0 adapts to its size
  bool takesMaximum = false;
  bool shiftsByHalf = true;
};

struct MaxRoiPoolNode : RoiNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

// The inputs are the image, the weights, the offsets, the bias and the mask, all with their channels first.
struct DeformConvNode : ConvNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;

  Index offsetGroups = 1;
};

struct NonMaxSuppressionNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  bool boxesAreCentred = false;  // else they are two opposite corners
};

struct ImageDecoderNode : GraphNode {
  enum class Pixels : std::uint8_t { Rgb, Bgr, Gray };

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Pixels pixels = Pixels::Rgb;
};

}  // namespace goldref
