#pragma once

#include <memory>
#include <span>

#include "goldref/options.h"
#include "graph/graph.h"
#include "io/tensor_proto.h"

namespace goldref {

// Null if no plugin provides the node's operator.
std::shared_ptr<const GraphNode> lowerToPlugin(onnx::NodeProto& proto, const Origin& origin,
                                               std::span<const Plugin> plugins, ExternalData& external);

}  // namespace goldref
