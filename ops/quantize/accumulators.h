// The accumulators of a quantized product: stepping through them as a datapath says, and showing them as values.
#pragma once

#include "graph/graph.h"
#include "numeric/quantized_product.h"
#include "ops/op.h"
#include "ops/quantize/nodes.h"

namespace goldref {

// If the site is a quantized product, gives it further outputs, named after its own.
void exposeAccumulators(Site& site, Graph& graph);

// States the node's output, and those further ones.
void setProductOutputs(const QuantizedProductNode& node, Validation& v, DType dtype, const std::optional<Dims>& shape);

// Fills them all.
void evaluateProduct(const QuantizedProductNode& node, Operands& io, const Product& product,
                     const ProductQuantization& quantization);

}  // namespace goldref
