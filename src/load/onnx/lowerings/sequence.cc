#include "load/onnx/lowerings.h"
#include "ops/sequence/nodes.h"

namespace goldref {
namespace {

void readSequenceEmpty(NodeReader& r, SequenceEmptyNode& node) {
  if (const std::optional<Index> code = r.integer("dtype")) node.dtype = dtypeOfOnnx(*code, "attribute 'dtype'");
}

void readSplitToSequence(NodeReader& r, SplitToSequenceNode& node) {
  readAxis(r, node);
  node.keepsAxis = r.flag("keepdims");
}

void readConcatFromSequence(NodeReader& r, ConcatFromSequenceNode& node) {
  readAxis(r, node);
  const Index newAxis = r.integer("new_axis").value_or(0);
  require(newAxis == 0 || newAxis == 1, "attribute.value", "new_axis is {}, but must be 0 or 1", newAxis);
  node.isNewAxis = newAxis == 1;
}

void readOptional(NodeReader& r, OptionalNode& node) {
  if (const std::optional<ValueInfo> type = r.type("type")) node.element = TensorInfo::of(*type);
}

}  // namespace

std::vector<Lowering> sequenceLowerings() {
  return {
      row<ConcatFromSequenceNode, readConcatFromSequence>("ConcatFromSequence"),
      row<OptionalNode, readOptional>("Optional"),
      row<OptionalGetElementNode>("OptionalGetElement"),
      row<OptionalHasElementNode>("OptionalHasElement"),
      row<SequenceAtNode>("SequenceAt"),
      row<SequenceConstructNode>("SequenceConstruct"),
      row<SequenceEmptyNode, readSequenceEmpty>("SequenceEmpty"),
      row<SequenceEraseNode>("SequenceErase"),
      row<SequenceInsertNode>("SequenceInsert"),
      row<SequenceLengthNode>("SequenceLength"),
      row<SplitToSequenceNode, readSplitToSequence>("SplitToSequence"),
  };
}

}  // namespace goldref
