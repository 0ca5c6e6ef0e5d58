#pragma once

#include "load/onnx/node_reader.h"
#include "ops/window/nodes.h"

namespace goldref {

// The attributes that every convolution has.
void readConv(NodeReader& r, ConvNode& node);

}  // namespace goldref
