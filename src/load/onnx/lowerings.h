#pragma once

#include <memory>
#include <string_view>

#include "load/onnx/node_reader.h"

namespace goldref {

// Turns every version of one ONNX operator into a node.
struct Lowering {
  std::unique_ptr<GraphNode> (*lower)(NodeReader& r);
  const NodeTable& (*table)();
};

// Null if goldref does not evaluate the operator.
const Lowering* findLowering(std::string_view domain, std::string_view op);

}  // namespace goldref
