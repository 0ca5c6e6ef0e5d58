// Operators between numbers and the bit streams that store them.
#pragma once

#include "goldref/tensor.h"
#include "graph/node.h"

namespace goldref {

struct BlockFormat;

// Along the axis, each group of codes is the digits of one number, and the numbers' bits follow each other in words.
// Digits and bits start with the lowest.
struct PackingNode : GraphNode {
  Index axis = -1;
  Index radix = 2;
  Index groupSize = 1;
  Index groupLimit = 2;  // the radix to the power of that size
};

struct PackNode : PackingNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  DType wordType = DType::UInt8;
};

// Inputs: the words, and the number of codes along the axis.
struct UnpackNode : PackingNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

struct DequantizePackedNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] int keyInput() const override { return 1; }  // there is none, so the output chooses
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;

  const BlockFormat* format = nullptr;
  Shape shape;
  DType dtype = DType::Float32;
};

}  // namespace goldref
