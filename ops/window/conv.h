// What every convolution shares, whatever its element types and the order of its inputs.
#pragma once

#include "numeric/product.h"
#include "ops/window/nodes.h"

namespace goldref {

// Checks the operands, and returns the output's shape. The bias may be null.
std::optional<Dims> checkedConvShape(const ConvNode& node, const TensorInfo& x, const TensorInfo& w,
                                     const TensorInfo* bias);

struct ConvOperands {
  const Tensor& x;
  const Tensor& w;
  const Tensor* bias;
  double padding;  // the element that stands for zero
  Tensor& y;
};

// Whether the weights are the product's `a`, or else its `b`.
inline bool weightsAreRows(const ConvNode& node) { return node.window.layout == ChannelAxis::First; }

// Calls `evaluate` with the convolution as a product, with one member for each group of each image.
void withConvProduct(const Workers& workers, const ConvNode& node, const ConvOperands& operands,
                     FunctionRef<void(const Product&)> evaluate);

}  // namespace goldref
