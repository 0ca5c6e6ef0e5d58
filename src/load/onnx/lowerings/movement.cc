#include "load/onnx/lowerings.h"
#include "numeric/convert.h"
#include "ops/movement/nodes.h"

namespace goldref {
namespace {

void readTranspose(NodeReader& r, TransposeNode& node) { node.order = r.integers("perm"); }

void readConstantOfShape(NodeReader& r, ConstantOfShapeNode& node) {
  node.value = r.tensor("value").value_or(scalarTensor(DType::Float32, 0));
}

void readSplit(NodeReader& r, SplitNode& node) {
  r.moveToInput("split", 1);
  node.axis = r.integer("axis").value_or(0);
  const std::optional<Index> parts = r.integer("num_outputs");
  node.lastMayBeShorter = parts.has_value();
  require(r.version() < 18 || parts.has_value() != r.hasInput(1), "split.count",
          "exactly one of split and num_outputs must be given");
  require(!parts || *parts == r.outputCount(), "split.count", "num_outputs is {}, but the node has {} outputs",
          parts.value_or(0), r.outputCount());
}

void readSlice(NodeReader& r, SliceNode& /*node*/) {
  r.moveToInput("starts", 1);
  r.moveToInput("ends", 2);
  r.moveToInput("axes", 3);
}

void readPad(NodeReader& r, PadNode& node) {
  using enum PadNode::Mode;
  r.moveToInput(r.version() == 1 ? "paddings" : "pads", 1);
  node.constant = r.real("value");
  node.mode =
      r.choice<PadNode::Mode>("mode", {{"constant", Constant}, {"reflect", Reflect}, {"edge", Edge}, {"wrap", Wrap}});
  require(node.mode != Wrap || r.version() >= 19, "attribute.value", "mode 'wrap' needs opset 19");
}

void readDepthBlock(NodeReader& r, DepthBlockNode& node) {
  node.blockSize = r.integer("blocksize").value_or(0);
  node.isChannelOutermost = r.choice<bool>("mode", {{"DCR", false}, {"CRD", true}});
}

void readCenterCropPad(NodeReader& r, CenterCropPadNode& node) { node.axes = r.integers("axes"); }

void readReverseSequence(NodeReader& r, ReverseSequenceNode& node) {
  node.batchAxis = r.integer("batch_axis").value_or(1);
  node.timeAxis = r.integer("time_axis").value_or(0);
}

void readTrilu(NodeReader& r, TriluNode& node) { node.keepsUpper = r.flag("upper"); }

}  // namespace

std::vector<Lowering> movementLowerings() {
  return {
      row<CenterCropPadNode, readCenterCropPad>("CenterCropPad"),
      row<ConcatNode, readAxis<ConcatNode>>("Concat"),
      row<ConstantOfShapeNode, readConstantOfShape>("ConstantOfShape"),
      row<DepthToSpaceNode, readDepthBlock>("DepthToSpace"),
      row<ExpandNode>("Expand"),
      row<GatherNode, readAxis<GatherNode>>("Gather"),
      row<PadNode, readPad>("Pad"),
      row<ReverseSequenceNode, readReverseSequence>("ReverseSequence"),
      row<SliceNode, readSlice>("Slice"),
      row<SpaceToDepthNode, readDepthBlock>("SpaceToDepth"),
      row<SplitNode, readSplit>("Split"),
      row<TileNode>("Tile"),
      row<TransposeNode, readTranspose>("Transpose"),
      row<TriluNode, readTrilu>("Trilu"),
  };
}

}  // namespace goldref
