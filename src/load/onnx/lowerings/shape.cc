#include "load/onnx/lowerings.h"
#include "ops/shape/nodes.h"

namespace goldref {
namespace {

void readReshape(NodeReader& r, ReshapeNode& node) {
  r.moveToInput("shape", 1);
  node.zeroIsLiteral = r.flag("allowzero");
}

void readShape(NodeReader& r, ShapeNode& node) {
  node.start = r.integer("start").value_or(node.start);
  node.end = r.integer("end").value_or(node.end);
}

}  // namespace

std::vector<Lowering> shapeLowerings() {
  return {
      row<FlattenNode, readAxis<FlattenNode>>("Flatten"),
      row<ReshapeNode, readReshape>("Reshape"),
      row<ShapeNode, readShape>("Shape"),
      row<SizeNode>("Size"),
      row<SqueezeNode, readAxes>("Squeeze"),
      row<UnsqueezeNode, readAxes>("Unsqueeze"),
  };
}

}  // namespace goldref
