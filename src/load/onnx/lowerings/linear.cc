#include "load/onnx/lowerings/linear.h"

#include "load/onnx/lowerings.h"

namespace goldref {
namespace {

void readGroupedMatMul(NodeReader& r, GroupedMatMulNode& node) { node.transposeWeights = r.flag("transB"); }

}  // namespace

void readGemm(NodeReader& r, GemmNode& node) {
  node.alpha = r.real("alpha").value_or(1);
  node.beta = r.real("beta").value_or(1);
  node.transposeA = r.flag("transA");
  node.transposeB = r.flag("transB");
  node.broadcastsC = r.flag("broadcast", true);
  node.takesAnyRank = r.version() >= 29;
  node.readsC = r.version() < 29 || node.beta != 0;
}

std::vector<Lowering> linearLowerings() {
  return {
      row<GemmNode, readGemm>("Gemm"),
      row<GroupedMatMulNode, readGroupedMatMul>("GroupedMatMul"),
      row<MatMulNode>("MatMul"),
  };
}

}  // namespace goldref
