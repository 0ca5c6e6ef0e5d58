// The operators of com.microsoft that onnxruntime's quantizers and optimizers write, described as ONNX describes its
// own.
#pragma once

#include <onnx/defs/schema.h>

#include <map>
#include <string_view>

namespace goldref {

inline constexpr int kMicrosoftOpset = 1;

std::map<std::string_view, onnx::OpSchema (*)()> microsoftSchemas();

// Those that onnxruntime writes into ONNX's domain, in opsets that lack them. Their schemas name com.microsoft.
std::map<std::string_view, onnx::OpSchema (*)()> straySchemas();

}  // namespace goldref
