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

}  // namespace

std::vector<Lowering> reduceLowerings() {
  return {
      row<ReduceMeanNode, readGlobalPool>("GlobalAveragePool"),
      row<ReduceMaxNode, readGlobalPool>("GlobalMaxPool"),
      row<ReduceMaxNode, readReduce>("ReduceMax"),
      row<ReduceMeanNode, readReduce>("ReduceMean"),
      row<ReduceMinNode, readReduce>("ReduceMin"),
      row<ReduceSumNode, readReduce>("ReduceSum"),
  };
}

}  // namespace goldref
