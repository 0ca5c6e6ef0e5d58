#include "load/onnx/lowerings/linear.h"

#include "load/onnx/lowerings.h"

namespace goldref {

void readGemm(NodeReader& r, GemmNode& node) {
  node.alpha = r.real("alpha").value_or(1);
  node.beta = r.real("beta").value_or(1);
  node.transposeA = r.flag("transA");
  node.transposeB = r.flag("transB");
  node.broadcastsC = r.flag("broadcast", true);
}

std::vector<Lowering> linearLowerings() {
  return {
      row<GemmNode, readGemm>("Gemm"),
      row<MatMulNode>("MatMul"),
  };
}

}  // namespace goldref
