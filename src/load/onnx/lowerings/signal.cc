#include "load/onnx/lowerings.h"
#include "ops/signal/nodes.h"

namespace goldref {
namespace {

bool readOneSided(NodeReader& r) {
  const Index value = r.integer("onesided").value_or(0);
  require(value == 0 || value == 1, "attribute.value", "onesided is {}, but must be 0 or 1", value);
  return value == 1;
}

DType readOutputType(NodeReader& r) {
  return dtypeOfOnnx(r.integer("output_datatype").value_or(1), "attribute 'output_datatype'");
}

void readDft(NodeReader& r, DftNode& node) {
  node.axis = r.integer("axis").value_or(-2);
  node.isInverse = r.flag("inverse");
  node.isOneSided = readOneSided(r);
}

void readStft(NodeReader& r, StftNode& node) { node.isOneSided = readOneSided(r); }
void readMel(NodeReader& r, MelWeightMatrixNode& node) { node.dtype = readOutputType(r); }

void readWindow(NodeReader& r, CosineWindowNode& node) {
  node.isPeriodic = r.flag("periodic");
  node.dtype = readOutputType(r);
}

// alpha - beta cos x. Before opset 29 they are 25/46 and 21/46.
void readHamming(NodeReader& r, CosineWindowNode& node) {
  readWindow(r, node);
  node.polynomial = {.constant = 2, .linear = 21, .divisor = 23};
  if (r.version() < 29) return;
  const double beta = r.real("beta").value_or(0);
  node.polynomial = {.constant = r.real("alpha").value_or(0) - beta, .linear = 2 * beta};
  node.leastSize = 1;
}

// 0.42 - 0.5 cos x + 0.08 cos 2x.
void readBlackman(NodeReader& r, CosineWindowNode& node) {
  readWindow(r, node);
  node.polynomial = {.linear = 9, .quadratic = 16, .divisor = 25};
}

}  // namespace

std::vector<Lowering> signalLowerings() {
  return {
      row<CosineWindowNode, readBlackman>("BlackmanWindow"), row<DftNode, readDft>("DFT"),
      row<CosineWindowNode, readHamming>("HammingWindow"),   row<CosineWindowNode, readWindow>("HannWindow"),
      row<MelWeightMatrixNode, readMel>("MelWeightMatrix"),  row<StftNode, readStft>("STFT"),
  };
}

}  // namespace goldref
