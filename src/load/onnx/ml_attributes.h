// Attributes that several operators of ai.onnx.ml share.
#pragma once

#include <initializer_list>

#include "load/onnx/lowerings.h"
#include "ops/ml/nodes.h"

namespace goldref {

inline constexpr std::string_view kMlDomain = "ai.onnx.ml";

// The one of these lists that the node has, if any. Exporters also write the others, empty.
std::optional<Tensor> readAtMostOne(NodeReader& r, std::initializer_list<std::string> names);
Tensor readExactlyOne(NodeReader& r, std::initializer_list<std::string> names);

// `integers` names the attribute for integer labels.
Tensor readLabels(NodeReader& r, const std::string& integers);

ml::Transform readTransform(NodeReader& r);

}  // namespace goldref
