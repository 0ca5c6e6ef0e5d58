// Operators that copy elements to new places.
#pragma once

#include <optional>

#include "goldref/tensor.h"
#include "graph/node.h"

namespace goldref {

struct TransposeNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  std::optional<Shape> order;  // else the axes are reversed
};

struct ExpandNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

struct ConstantOfShapeNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Tensor value;
};

struct ConcatNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Index axis = 0;
};

// Without sizes as the second input, the parts are equal.
struct SplitNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Index axis = 0;
  bool lastMayBeShorter = false;
};

// Inputs: data, starts, ends, perhaps axes, perhaps steps.
struct SliceNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

struct GatherNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Index axis = 0;
};

// Inputs: data, pads, perhaps the constant, perhaps axes. Negative pads crop, before anything is padded.
struct PadNode : GraphNode {
  enum class Mode : std::uint8_t { Constant, Reflect, Edge, Wrap };

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Mode mode = Mode::Constant;
  std::optional<double> constant;  // where it is no input; else zero
};

// Inputs: data and repeats; or data, one number of repeats and its axis.
struct TileNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

// Moves square blocks between the depth and the two axes after it.
struct DepthBlockNode : GraphNode {
  Index blockSize = 1;
  bool isChannelOutermost = false;  // the depth is [channel, row, column], not [row, column, channel]
};

struct DepthToSpaceNode : DepthBlockNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

struct SpaceToDepthNode : DepthBlockNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

struct CenterCropPadNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  std::optional<Shape> axes;  // else all
};

struct ReverseSequenceNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Index batchAxis = 1;
  Index timeAxis = 0;
};

struct TriluNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  bool keepsUpper = true;
};

}  // namespace goldref
