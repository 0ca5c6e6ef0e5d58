// The operators of com.microsoft that onnxruntime's quantizers write, described as ONNX describes its own.
#pragma once

#include <onnx/defs/schema.h>

#include <map>
#include <string_view>

namespace goldref {

inline constexpr int kMicrosoftOpset = 1;

std::map<std::string_view, onnx::OpSchema (*)()> microsoftSchemas();

}  // namespace goldref
