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

template <class Node>
void readGelu(NodeReader& r, Node& node) {
  node.usesTanh = r.choice<bool>("approximate", {{"none", false}, {"tanh", true}});
}

void readActivation(NodeReader& r, ActivationNode& node) {
  node.coefficients = {r.real("alpha").value_or(0), r.real("beta").value_or(0), r.real("gamma").value_or(0)};
}

void readShrink(NodeReader& r, ShrinkNode& node) {
  node.threshold = r.real("lambd").value_or(0);
  node.bias = r.real("bias").value_or(0);
}

void readPRelu(NodeReader& r, PReluNode& node) {
  node.rule = BroadcastNode::Rule::SecondToFirst;
  node.listsChannels = r.version() < 7;
}

void readIsNan(NodeReader& /*r*/, ClassifyNode& node) { node.detectsNan = true; }

void readIsInf(NodeReader& r, ClassifyNode& node) {
  node.detectsNegativeInfinity = r.flag("detect_negative");
  node.detectsPositiveInfinity = r.flag("detect_positive");
}

void readMod(NodeReader& r, ModNode& node) {
  const Index fmod = r.integer("fmod").value_or(0);
  require(fmod == 0 || fmod == 1, "attribute.value", "fmod is {}, but must be 0 or 1", fmod);
  node.truncates = fmod == 1;
  node.mayFloorFloats = r.version() >= 28;
}

void readBitShift(NodeReader& r, BitShiftNode& node) {
  node.shiftsLeft = r.choice<bool>("direction", {{"LEFT", true}, {"RIGHT", false}});
}

void readBitCast(NodeReader& r, BitCastNode& node) {
  node.to = dtypeOfOnnx(r.integer("to").value_or(0), "attribute 'to'");
}

}  // namespace

std::vector<Lowering> elementwiseLowerings() {
  return {
      row<AbsNode>("Abs"),
      row<AcosNode>("Acos"),
      row<AcoshNode>("Acosh"),
      row<AddNode, readBinary>("Add"),
      row<AndNode, readBinary>("And"),
      row<AsinNode>("Asin"),
      row<AsinhNode>("Asinh"),
      row<AtanNode>("Atan"),
      row<AtanhNode>("Atanh"),
      row<BitCastNode, readBitCast>("BitCast"),
      row<BitShiftNode, readBitShift>("BitShift"),
      row<BitwiseAndNode>("BitwiseAnd"),
      row<BitwiseNotNode>("BitwiseNot"),
      row<BitwiseOrNode>("BitwiseOr"),
      row<BitwiseXorNode>("BitwiseXor"),
      row<CeilNode>("Ceil"),
      row<CeluNode, readActivation>("Celu"),
      row<ClipNode, readClip>("Clip"),
      row<CosNode>("Cos"),
      row<CoshNode>("Cosh"),
      row<DivNode, readBinary>("Div"),
      row<EluNode, readActivation>("Elu"),
      row<EqualNode, readBinary>("Equal"),
      row<ErfNode>("Erf"),
      row<ExpNode>("Exp"),
      row<Expm1Node>("Expm1"),
      row<FloorNode>("Floor"),
      row<GeGluNode, readGelu<GeGluNode>>("GeGLU"),
      row<GeluNode, readGelu<GeluNode>>("Gelu"),
      row<GreaterNode, readBinary>("Greater"),
      row<GreaterOrEqualNode>("GreaterOrEqual"),
      row<HardSigmoidNode, readActivation>("HardSigmoid"),
      row<HardSwishNode>("HardSwish"),
      row<ClassifyNode, readIsInf>("IsInf"),
      row<ClassifyNode, readIsNan>("IsNaN"),
      row<LeakyReluNode, readActivation>("LeakyRelu"),
      row<LessNode, readBinary>("Less"),
      row<LessOrEqualNode>("LessOrEqual"),
      row<LogNode>("Log"),
      row<Log1pNode>("Log1p"),
      row<MaxNode, readVariadic>("Max"),
      row<MeanNode, readVariadic>("Mean"),
      row<MinNode, readVariadic>("Min"),
      row<MishNode>("Mish"),
      row<ModNode, readMod>("Mod"),
      row<MulNode, readBinary>("Mul"),
      row<NegNode>("Neg"),
      row<NotNode>("Not"),
      row<OrNode, readBinary>("Or"),
      row<PReluNode, readPRelu>("PRelu"),
      row<PowNode, readBinary>("Pow"),
      row<ReciprocalNode>("Reciprocal"),
      row<ReluNode>("Relu"),
      row<RoundNode>("Round"),
      row<SeluNode, readActivation>("Selu"),
      row<ShrinkNode, readShrink>("Shrink"),
      row<SigmoidNode>("Sigmoid"),
      row<SignNode>("Sign"),
      row<SinNode>("Sin"),
      row<SinhNode>("Sinh"),
      row<SoftplusNode>("Softplus"),
      row<SoftsignNode>("Softsign"),
      row<SqrtNode>("Sqrt"),
      row<SubNode, readBinary>("Sub"),
      row<SumNode, readVariadic>("Sum"),
      row<SwiGluNode, readActivation>("SwiGLU"),
      row<SwishNode, readActivation>("Swish"),
      row<TanNode>("Tan"),
      row<TanhNode>("Tanh"),
      row<ThresholdedReluNode, readActivation>("ThresholdedRelu"),
      row<WhereNode>("Where"),
      row<XorNode, readBinary>("Xor"),
  };
}

}  // namespace goldref
