#include "load/onnx/lowerings.h"
#include "ops/elementwise/nodes.h"

namespace goldref {
namespace {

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

}  // namespace

std::vector<Lowering> elementwiseLowerings() {
  return {
      row<AbsNode>("Abs"),
      row<AddNode, readBinary>("Add"),
      row<AndNode, readBinary>("And"),
      row<ClipNode, readClip>("Clip"),
      row<DivNode, readBinary>("Div"),
      row<EqualNode, readBinary>("Equal"),
      row<ErfNode>("Erf"),
      row<ExpNode>("Exp"),
      row<GeluNode, readGelu>("Gelu"),
      row<GreaterNode, readBinary>("Greater"),
      row<GreaterOrEqualNode>("GreaterOrEqual"),
      row<LessNode, readBinary>("Less"),
      row<LessOrEqualNode>("LessOrEqual"),
      row<LogNode>("Log"),
      row<MaxNode, readVariadic>("Max"),
      row<MinNode, readVariadic>("Min"),
      row<MulNode, readBinary>("Mul"),
      row<NegNode>("Neg"),
      row<NotNode>("Not"),
      row<OrNode, readBinary>("Or"),
      row<PowNode, readBinary>("Pow"),
      row<ReciprocalNode>("Reciprocal"),
      row<ReluNode>("Relu"),
      row<SigmoidNode>("Sigmoid"),
      row<SqrtNode>("Sqrt"),
      row<SubNode, readBinary>("Sub"),
      row<SumNode, readVariadic>("Sum"),
      row<TanhNode>("Tanh"),
      row<WhereNode>("Where"),
      row<XorNode, readBinary>("Xor"),
  };
}

}  // namespace goldref
