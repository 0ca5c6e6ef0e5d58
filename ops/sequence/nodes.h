// Operators on sequences and optionals. A sequence's items may differ in shape, so their shapes are checked as it runs.
#pragma once

#include <optional>

#include "graph/node.h"
#include "graph/tensor_info.h"

namespace goldref {

struct SequenceEmptyNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  DType dtype = DType::Float32;
};

struct SequenceConstructNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

// Inputs: sequence, tensor, perhaps the position.
struct SequenceInsertNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

// Inputs: sequence, perhaps the position.
struct SequenceEraseNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

struct SequenceAtNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

struct SequenceLengthNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

// Inputs: data, perhaps one length for all the parts or a list of lengths.
struct SplitToSequenceNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Index axis = 0;
  bool keepsAxis = true;  // counts only without lengths
};

struct ConcatFromSequenceNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Index axis = 0;
  bool isNewAxis = false;
};

// Empty if it has no input.
struct OptionalNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  std::optional<TensorInfo> element;
};

struct OptionalHasElementNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

struct OptionalGetElementNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

}  // namespace goldref
