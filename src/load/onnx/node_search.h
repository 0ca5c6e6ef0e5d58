#pragma once

#include <onnx/onnx_pb.h>

#include <string>

namespace goldref {

// The position in the model's own graph of the node that has this name, or that is called "#" and its position. If
// there is none, the error says what may have been meant.
int findNode(const onnx::ModelProto& model, const std::string& name);

}  // namespace goldref
