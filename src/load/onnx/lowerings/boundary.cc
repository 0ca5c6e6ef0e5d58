#include "load/onnx/lowerings.h"
#include "ops/boundary/nodes.h"

namespace goldref {
namespace {

void readConstant(NodeReader& r, ConstNode& node) {
  require(r.attributeCount() == 1, "constant.value", "exactly one value attribute must be given, not {}",
          r.attributeCount());
  for (const char* name : {"value", "sparse_value", "value_float", "value_floats", "value_int", "value_ints",
                           "value_string", "value_strings"}) {
    node.value = r.tensor(name).value_or(node.value);
  }
}

}  // namespace

std::vector<Lowering> boundaryLowerings() {
  return {
      row<ConstNode, readConstant>("Constant"),
      row<IdentityNode>("Identity"),
  };
}

}  // namespace goldref
