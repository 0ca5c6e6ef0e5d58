#include "load/onnx/lowerings.h"
#include "ops/indexing/nodes.h"

namespace goldref {
namespace {

void readGatherNd(NodeReader& r, GatherNdNode& node) { node.batchAxes = r.integer("batch_dims").value_or(0); }

void readReduction(NodeReader& r, ScatterNode& node) {
  using enum Arithmetic;
  node.reduction = r.choice<std::optional<Arithmetic>>(
      "reduction",
      {{"none", std::nullopt}, {"add", Add}, {"mul", Multiply}, {"min", Min}, {"max", Max}, {"mean", Add}});
  node.averages = r.text("reduction") == "mean";
  require(!node.averages || r.version() >= 29, "attribute.value", "the reduction 'mean' needs opset 29");
  require((node.reduction != Min && node.reduction != Max) || r.version() >= 18, "attribute.value",
          "the reductions 'min' and 'max' need opset 18");
}

void readScatterElements(NodeReader& r, ScatterElementsNode& node) {
  readAxis(r, node);
  readReduction(r, node);
}

void readTensorScatter(NodeReader& r, TensorScatterNode& node) {
  readAxis(r, node);
  node.isCircular = r.choice<bool>("mode", {{"linear", false}, {"circular", true}});
}

void readCompress(NodeReader& r, CompressNode& node) { node.axis = r.integer("axis"); }

void readTopK(NodeReader& r, TopKNode& node) {
  readAxis(r, node);
  r.moveToInput("k", 1);
  node.takesLargest = r.flag("largest", true);
  node.promisesOrder = r.flag("sorted", true);
}

void readUnique(NodeReader& r, UniqueNode& node) {
  const Index sorted = r.integer("sorted").value_or(1);
  require(sorted == 0 || sorted == 1, "attribute.value", "sorted is {}, but must be 0 or 1", sorted);
  node.isSorted = sorted == 1;
  node.axis = r.integer("axis");
}

// stash_type is a least precision, which an exact result meets.
void readRange(NodeReader& r, RangeNode& /*node*/) {
  dtypeOfOnnx(r.integer("stash_type").value_or(1), "attribute 'stash_type'");
}

void readOneHot(NodeReader& r, OneHotNode& node) {
  readAxis(r, node);
  node.wrapsNegative = r.version() >= 11;
}

void readEyeLike(NodeReader& r, EyeLikeNode& node) {
  if (const auto code = r.integer("dtype")) node.dtype = dtypeOfOnnx(*code, "attribute 'dtype'");
  node.diagonal = r.integer("k").value_or(0);
}

}  // namespace

std::vector<Lowering> indexingLowerings() {
  return {
      row<CompressNode, readCompress>("Compress"),
      row<EyeLikeNode, readEyeLike>("EyeLike"),
      row<GatherElementsNode, readAxis<GatherElementsNode>>("GatherElements"),
      row<GatherNdNode, readGatherNd>("GatherND"),
      row<NonZeroNode>("NonZero"),
      row<OneHotNode, readOneHot>("OneHot"),
      row<RangeNode, readRange>("Range"),
      row<ScatterElementsNode, readScatterElements>("Scatter"),
      row<ScatterElementsNode, readScatterElements>("ScatterElements"),
      row<ScatterNdNode, readReduction>("ScatterND"),
      row<TensorScatterNode, readTensorScatter>("TensorScatter"),
      row<TopKNode, readTopK>("TopK"),
      row<UniqueNode, readUnique>("Unique"),
  };
}

}  // namespace goldref
