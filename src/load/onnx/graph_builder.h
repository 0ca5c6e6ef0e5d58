#pragma once

#include <onnx/onnx_pb.h>

#include <optional>

#include "io/profile.h"
#include "load/load.h"

namespace goldref {

// Checks what ONNX asks of a model's structure, lowers its nodes and puts them in order. Takes the weights out of
// `model`.
LoadedModel buildOnnxGraph(onnx::ModelProto& model, const std::optional<Path>& path, const Options& options,
                           const Profile& profile);

}  // namespace goldref
