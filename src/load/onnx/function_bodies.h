// Running an operator as the function that ONNX defines it by.
#pragma once

#include <onnx/onnx_pb.h>

#include "graph/graph.h"

namespace goldref {

// Replaces the node that `site` was lowered to, unless it rounds nothing. Returns false if ONNX has no body for it.
bool useFunctionBody(const onnx::NodeProto& node, Site& site);

}  // namespace goldref
