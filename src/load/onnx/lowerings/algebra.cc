#include "load/onnx/lowerings.h"
#include "ops/algebra/nodes.h"

namespace goldref {
namespace {

void readEinsum(NodeReader& r, EinsumNode& node) { node.equation = Equation::parse(r.text("equation").value_or("")); }

}  // namespace

std::vector<Lowering> algebraLowerings() {
  return {
      row<DetNode>("Det"),
      row<EinsumNode, readEinsum>("Einsum"),
  };
}

}  // namespace goldref
