// Writing the files of an ONNX model.
#pragma once

#include <onnx/onnx_pb.h>

#include "goldref/tensor.h"
#include "io/files.h"

namespace goldref {

void writeMessage(const Path& path, const google::protobuf::MessageLite& message);

// Writes the elements to a file of their own, and returns a proto that refers to it from the same folder.
onnx::TensorProto writeExternalTensor(const Path& path, const std::string& name, const Tensor& tensor);

}  // namespace goldref
