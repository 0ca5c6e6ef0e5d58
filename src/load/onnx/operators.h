#pragma once

#include "load/onnx/node_reader.h"
#include "load/onnx/scope.h"

namespace goldref {

// Gives a site the node for one of ONNX's operators, with the constraints on its ports. Attributes that later opsets
// made inputs become constants of the draft.
void lowerOperator(onnx::NodeProto& node, Site& site, Draft& draft, ExternalData& external, Surroundings& surroundings);

}  // namespace goldref
