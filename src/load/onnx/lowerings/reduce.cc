#include <cmath>

#include "load/onnx/lowerings.h"
#include "ops/reduce/nodes.h"

namespace goldref {
namespace {

void readGlobalPool(NodeReader& /*r*/, ReduceNode& node) { node.unlisted = ReduceNode::Unlisted::Spatial; }

void readReduce(NodeReader& r, ReduceNode& node) {
  r.moveToInput("axes", 1);
  node.keepDims = r.flag("keepdims");
  node.unlisted = r.flag("noop_with_empty_axes") ? ReduceNode::Unlisted::None : ReduceNode::Unlisted::All;
}

void readGlobalLpPool(NodeReader& r, ReduceLpNode& node) {
  readGlobalPool(r, node);
  node.p = r.version() < 2 ? r.real("p").value_or(2) : static_cast<double>(r.integer("p").value_or(2));
  require(node.p > 0 && std::isfinite(node.p), "attribute.value", "p is {}, but must be positive and finite", node.p);
}

template <bool Smallest>
void readArgExtreme(NodeReader& r, ArgExtremeNode& node) {
  readAxis(r, node);
  node.keepDims = r.flag("keepdims");
  node.extreme = {.isSmallest = Smallest, .isLast = r.flag("select_last_index")};
}

void readCumulative(NodeReader& r, CumulativeNode& node) {
  node.isExclusive = r.flag("exclusive");
  node.isReversed = r.flag("reverse");
}

}  // namespace

std::vector<Lowering> reduceLowerings() {
  return {
      row<ArgExtremeNode, readArgExtreme<false>>("ArgMax"),
      row<ArgExtremeNode, readArgExtreme<true>>("ArgMin"),
      row<CumProdNode, readCumulative>("CumProd"),
      row<CumSumNode, readCumulative>("CumSum"),
      row<ReduceMeanNode, readGlobalPool>("GlobalAveragePool"),
      row<ReduceLpNode, readGlobalLpPool>("GlobalLpPool"),
      row<ReduceMaxNode, readGlobalPool>("GlobalMaxPool"),
      row<LogCumSumExpNode, readAxis<LogCumSumExpNode>>("LogCumSumExp"),
      row<ReduceL1Node, readReduce>("ReduceL1"),
      row<ReduceL2Node, readReduce>("ReduceL2"),
      row<ReduceLogSumNode, readReduce>("ReduceLogSum"),
      row<ReduceLogSumExpNode, readReduce>("ReduceLogSumExp"),
      row<ReduceMaxNode, readReduce>("ReduceMax"),
      row<ReduceMeanNode, readReduce>("ReduceMean"),
      row<ReduceMinNode, readReduce>("ReduceMin"),
      row<ReduceProdNode, readReduce>("ReduceProd"),
      row<ReduceSumNode, readReduce>("ReduceSum"),
      row<ReduceSumSquareNode, readReduce>("ReduceSumSquare"),
  };
}

}  // namespace goldref
