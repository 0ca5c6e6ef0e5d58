// One row for each ONNX operator. What differs between opsets ends here.
#include "load/onnx/lowerings.h"

#include "load/load.h"
#include "numeric/convert.h"
#include "ops/boundary/nodes.h"
#include "ops/cast/nodes.h"
#include "ops/elementwise/nodes.h"
#include "ops/linear/nodes.h"
#include "ops/movement/nodes.h"
#include "ops/normalize/nodes.h"
#include "ops/reduce/nodes.h"
#include "ops/shape/nodes.h"
#include "ops/window/nodes.h"

namespace goldref {
namespace {

// The default of every normalisation, as its float attribute holds it.
constexpr double kEpsilon = 1e-5F;

void readNothing(NodeReader& /*r*/, GraphNode& /*node*/) {}

void readConstant(NodeReader& r, ConstNode& node) {
  require(r.attributeCount() == 1, "constant.value", "exactly one value attribute must be given, not {}",
          r.attributeCount());
  for (const char* name : {"value", "sparse_value", "value_float", "value_floats", "value_int", "value_ints",
                           "value_string", "value_strings"}) {
    node.value = r.tensor(name).value_or(node.value);
  }
}

void readBinary(NodeReader& r, BroadcastNode& node) {
  if (r.version() >= 7) return;
  node.rule = r.flag("broadcast") ? BroadcastNode::Rule::SecondToFirst : BroadcastNode::Rule::EqualShapes;
  node.axis = r.integer("axis");
}

void readVariadic(NodeReader& r, BroadcastNode& node) {
  if (r.version() < 8) node.rule = BroadcastNode::Rule::EqualShapes;
}

void readClip(NodeReader& r, ClipNode& node) {
  node.min = r.real("min");
  node.max = r.real("max");
}

void readGelu(NodeReader& r, GeluNode& node) {
  node.usesTanh = r.choice<bool>("approximate", {{"none", false}, {"tanh", true}});
}

void readCastLike(NodeReader& r, CastNode& node) {
  using enum ByteFloatRounding::Direction;
  node.rounding = {.saturate = r.flag("saturate", true),
                   .saturateInfinity = r.version() >= 24,
                   .powerOfTwo = r.choice<ByteFloatRounding::Direction>(
                       "round_mode", {{"up", Up}, {"down", Down}, {"nearest", Nearest}})};
}

void readCast(NodeReader& r, CastNode& node) {
  readCastLike(r, node);
  onnx::TensorProto::DataType named = onnx::TensorProto::UNDEFINED;
  if (r.version() == 1) onnx::TensorProto::DataType_Parse(r.text("to").value_or(""), &named);
  node.to = dtypeOfOnnx(r.version() == 1 ? Index{named} : r.integer("to").value_or(0), "attribute 'to'");
}

void readGemm(NodeReader& r, GemmNode& node) {
  node.alpha = r.real("alpha").value_or(1);
  node.beta = r.real("beta").value_or(1);
  node.transposeA = r.flag("transA");
  node.transposeB = r.flag("transB");
  node.broadcastsC = r.flag("broadcast", true);
}

Window windowOf(NodeReader& r) {
  using enum Window::Padding;
  return {
      .kernel = r.integers("kernel_shape").value_or(Shape()),
      .strides = r.integers("strides").value_or(Shape()),
      .dilations = r.integers("dilations").value_or(Shape()),
      .pads = r.integers("pads").value_or(Shape()),
      .padding = r.choice<Window::Padding>(
          "auto_pad", {{"NOTSET", Explicit}, {"VALID", Valid}, {"SAME_UPPER", SameUpper}, {"SAME_LOWER", SameLower}}),
      .ceilMode = r.flag("ceil_mode")};
}

void readConv(NodeReader& r, ConvNode& node) {
  node.window = windowOf(r);
  node.groups = r.integer("group").value_or(1);
}

void readMaxPool(NodeReader& r, MaxPoolNode& node) {
  node.window = windowOf(r);
  node.columnMajorIndices = r.flag("storage_order");
}

void readAveragePool(NodeReader& r, AveragePoolNode& node) {
  node.window = windowOf(r);
  node.countsPadding = r.flag("count_include_pad");
}

void readGlobalPool(NodeReader& /*r*/, ReduceNode& node) { node.unlisted = ReduceNode::Unlisted::Spatial; }

void readReduce(NodeReader& r, ReduceNode& node) {
  r.moveToInput("axes", 1);
  node.keepDims = r.flag("keepdims");
  node.unlisted = r.flag("noop_with_empty_axes") ? ReduceNode::Unlisted::None : ReduceNode::Unlisted::All;
}

void readSoftmax(NodeReader& r, ExponentialNode& node) {
  node.axis = r.integer("axis").value_or(-1);
  node.spansLaterAxes = r.version() < 13;
}

void readBatchNorm(NodeReader& r, BatchNormNode& node) {
  node.epsilon = r.real("epsilon").value_or(kEpsilon);
  node.momentum = r.real("momentum").value_or(0);
  // Until opset 7, `spatial` chose only which elements a training batch's statistics cover.
  const bool isSpatial = r.flag("spatial", true);
  const bool hasStatistics = r.hasOutput(1) || r.hasOutput(2) || r.hasOutput(3) || r.hasOutput(4);
  node.isTraining = r.version() < 7 ? !r.flag("is_test") : r.flag("training_mode", hasStatistics);
  node.isPerActivation = !isSpatial && (r.version() >= 7 || node.isTraining);
}

// stash_type is a least precision, which an exact result meets.
void readTrailingNorm(NodeReader& r, TrailingNormNode& node) {
  node.axis = r.integer("axis").value_or(-1);
  node.epsilon = r.real("epsilon").value_or(kEpsilon);
  node.statisticsType = dtypeOfOnnx(r.integer("stash_type").value_or(1), "attribute 'stash_type'");
}

void readGroupNorm(NodeReader& r, GroupNormNode& node) {
  dtypeOfOnnx(r.integer("stash_type").value_or(1), "attribute 'stash_type'");
  node.epsilon = r.real("epsilon").value_or(kEpsilon);
  node.groups = r.integer("num_groups");
  node.scalesWholeGroups = r.version() < 21;
}

void readReshape(NodeReader& r, ReshapeNode& node) {
  r.moveToInput("shape", 1);
  node.zeroIsLiteral = r.flag("allowzero");
}

void readAxes(NodeReader& r, GraphNode& /*node*/) { r.moveToInput("axes", 1); }

// Only the first Concat has no default in its schema.
template <class Node>
void readAxis(NodeReader& r, Node& node) {
  node.axis = r.integer("axis").value_or(1);
}

void readShape(NodeReader& r, ShapeNode& node) {
  node.start = r.integer("start").value_or(node.start);
  node.end = r.integer("end").value_or(node.end);
}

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

template <class Node, auto Read = readNothing>
constexpr Lowering row() {
  return {[](NodeReader& r) -> std::unique_ptr<GraphNode> {
            auto node = std::make_unique<Node>();
            Read(r, *node);
            return node;
          },
          []() -> const NodeTable& { return Node().table(); }};
}

constexpr auto kLowerings = std::to_array<std::pair<std::string_view, Lowering>>({
    {"Abs", row<AbsNode>()},
    {"Add", row<AddNode, readBinary>()},
    {"And", row<AndNode, readBinary>()},
    {"AveragePool", row<AveragePoolNode, readAveragePool>()},
    {"BatchNormalization", row<BatchNormNode, readBatchNorm>()},
    {"Cast", row<CastNode, readCast>()},
    {"CastLike", row<CastNode, readCastLike>()},
    {"Clip", row<ClipNode, readClip>()},
    {"Concat", row<ConcatNode, readAxis<ConcatNode>>()},
    {"Constant", row<ConstNode, readConstant>()},
    {"ConstantOfShape", row<ConstantOfShapeNode, readConstantOfShape>()},
    {"Conv", row<ConvNode, readConv>()},
    {"Div", row<DivNode, readBinary>()},
    {"Equal", row<EqualNode, readBinary>()},
    {"Erf", row<ErfNode>()},
    {"Exp", row<ExpNode>()},
    {"Expand", row<ExpandNode>()},
    {"Flatten", row<FlattenNode, readAxis<FlattenNode>>()},
    {"Gather", row<GatherNode, readAxis<GatherNode>>()},
    {"Gelu", row<GeluNode, readGelu>()},
    {"Gemm", row<GemmNode, readGemm>()},
    {"GlobalAveragePool", row<ReduceMeanNode, readGlobalPool>()},
    {"GlobalMaxPool", row<ReduceMaxNode, readGlobalPool>()},
    {"Greater", row<GreaterNode, readBinary>()},
    {"GreaterOrEqual", row<GreaterOrEqualNode>()},
    {"GroupNormalization", row<GroupNormNode, readGroupNorm>()},
    {"Identity", row<IdentityNode>()},
    {"InstanceNormalization", row<GroupNormNode, readGroupNorm>()},
    {"LayerNormalization", row<LayerNormNode, readTrailingNorm>()},
    {"Less", row<LessNode, readBinary>()},
    {"LessOrEqual", row<LessOrEqualNode>()},
    {"Log", row<LogNode>()},
    {"LogSoftmax", row<LogSoftmaxNode, readSoftmax>()},
    {"MatMul", row<MatMulNode>()},
    {"Max", row<MaxNode, readVariadic>()},
    {"MaxPool", row<MaxPoolNode, readMaxPool>()},
    {"Min", row<MinNode, readVariadic>()},
    {"Mul", row<MulNode, readBinary>()},
    {"Neg", row<NegNode>()},
    {"Not", row<NotNode>()},
    {"Or", row<OrNode, readBinary>()},
    {"Pad", row<PadNode, readPad>()},
    {"Pow", row<PowNode, readBinary>()},
    {"RMSNormalization", row<RmsNormNode, readTrailingNorm>()},
    {"Reciprocal", row<ReciprocalNode>()},
    {"ReduceMax", row<ReduceMaxNode, readReduce>()},
    {"ReduceMean", row<ReduceMeanNode, readReduce>()},
    {"ReduceMin", row<ReduceMinNode, readReduce>()},
    {"ReduceSum", row<ReduceSumNode, readReduce>()},
    {"Relu", row<ReluNode>()},
    {"Reshape", row<ReshapeNode, readReshape>()},
    {"Shape", row<ShapeNode, readShape>()},
    {"Sigmoid", row<SigmoidNode>()},
    {"Size", row<SizeNode>()},
    {"Slice", row<SliceNode, readSlice>()},
    {"Softmax", row<SoftmaxNode, readSoftmax>()},
    {"Split", row<SplitNode, readSplit>()},
    {"Sqrt", row<SqrtNode>()},
    {"Squeeze", row<SqueezeNode, readAxes>()},
    {"Sub", row<SubNode, readBinary>()},
    {"Sum", row<SumNode, readVariadic>()},
    {"Tanh", row<TanhNode>()},
    {"Transpose", row<TransposeNode, readTranspose>()},
    {"Unsqueeze", row<UnsqueezeNode, readAxes>()},
    {"Where", row<WhereNode>()},
    {"Xor", row<XorNode, readBinary>()},
});

}  // namespace

const Lowering* findLowering(std::string_view domain, std::string_view op) {
  for (const auto& [name, lowering] : kLowerings) {
    if (name == op && domain == kOnnxDomain) return &lowering;
  }
  return nullptr;
}

std::vector<SupportedOperator> operatorSupport() {
  std::vector<SupportedOperator> support;
  for (const auto& [domain, operators] : schemaIndex()) {
    for (const auto& [name, versions] : operators) {
      SupportedOperator& entry = support.emplace_back(SupportedOperator{.domain = domain, .name = name});
      const Lowering* const lowering = findLowering(domain, name);
      if (lowering != nullptr) entry.numerics = lowering->table().numerics;
      for (const auto& [version, make] : versions) {
        entry.versions.push_back(version);
        if (lowering == nullptr) continue;
        for (const auto& [variable, constraint] : findSchema(domain, name, version)->constraints) {
          for (const ValueType& type : constraint.allowed)
            entry.dtypes = entry.dtypes | (lowering->table().dtypes & DTypeSet{type.dtype});
        }
      }
    }
  }
  return support;
}

}  // namespace goldref
