// What every matrix product shares, whatever its element types and the order of its inputs.
#pragma once

#include "graph/tensor_info.h"
#include "numeric/product.h"
#include "ops/linear/nodes.h"

namespace goldref {

// The axes before a matrix's two.
template <class Sizes>
Sizes batchOf(const Sizes& shape) {
  return {shape.begin(), shape.end() - std::min<Index>(2, std::ssize(shape))};
}

// These check the operands, and return the output's shape. `c` may be null.
std::optional<Dims> checkedMatMulShape(const TensorInfo& a, const TensorInfo& b);
std::optional<Dims> checkedGemmShape(const GemmNode& node, const TensorInfo& a, const TensorInfo& b,
                                     const TensorInfo* c);

// These describe the operands of a `y` that is not empty.
Product matMulProduct(const Tensor& a, const Tensor& b, Tensor& y);
Product gemmProduct(const GemmNode& node, const Tensor& a, const Tensor& b, const Tensor* c, Tensor& y);

}  // namespace goldref
