#pragma once

#include "load/onnx/node_reader.h"
#include "ops/linear/nodes.h"

namespace goldref {

void readGemm(NodeReader& r, GemmNode& node);

}  // namespace goldref
