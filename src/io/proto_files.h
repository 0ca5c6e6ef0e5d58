// Writing the files of an ONNX model.
#pragma once

#include <onnx/onnx_pb.h>

#include <span>

#include "goldref/value.h"
#include "io/files.h"

namespace goldref {

void writeMessage(const Path& path, const google::protobuf::MessageLite& message);

// Wraps a type in containers, the outermost first, and returns the tensor type inside them.
onnx::TypeProto::Tensor& encodeType(onnx::TypeProto& proto, std::span<const Container> containers, DType keyType);

// Writes the elements to a file of their own, and returns a proto that refers to it from the same folder.
onnx::TensorProto writeExternalTensor(const Path& path, const std::string& name, const Tensor& tensor);

}  // namespace goldref
