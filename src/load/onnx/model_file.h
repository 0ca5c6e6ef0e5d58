#pragma once

#include <onnx/onnx_pb.h>

#include "goldref/options.h"

namespace goldref {

// Binary, or ONNX's text form in a file named .onnxtxt or .onnxtext. Says what the source is if it is neither.
onnx::ModelProto readOnnxModel(const ModelSource& source);

}  // namespace goldref
