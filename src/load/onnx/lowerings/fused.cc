#include "core/function_ref.h"
#include "load/onnx/lowerings.h"
#include "load/onnx/lowerings/linear.h"
#include "load/onnx/lowerings/window.h"
#include "ops/elementwise/nodes.h"
#include "ops/fused/nodes.h"

namespace goldref {
namespace {

constexpr double kEpsilon = 1e-12F;

using Activation = std::shared_ptr<const GraphNode>;

// Gives the activation's parameter of this name. They are asked for in the order in which FusedConv lists them.
using NextParameter = FunctionRef<double(std::string_view name)>;

template <class Node>
Activation with(Coefficients coefficients) {
  auto node = std::make_shared<Node>();
  node->coefficients = coefficients;
  return node;
}

Activation readActivation(NodeReader& r, NextParameter next) {
  const std::optional<std::string> name = r.text("activation");
  if (!name) return nullptr;
  if (name == "HardSwish") return std::make_shared<HardSwishNode>();
  if (name == "Relu") return std::make_shared<ReluNode>();
  if (name == "Sigmoid") return std::make_shared<SigmoidNode>();
  if (name == "Softplus") return std::make_shared<SoftplusNode>();
  if (name == "Softsign") return std::make_shared<SoftsignNode>();
  if (name == "Tanh") return std::make_shared<TanhNode>();
  if (name == "Celu") return with<CeluNode>({.alpha = next("alpha")});
  if (name == "Elu") return with<EluNode>({.alpha = next("alpha")});
  if (name == "HardSigmoid") return with<HardSigmoidNode>({.alpha = next("alpha"), .beta = next("beta")});
  if (name == "LeakyRelu") return with<LeakyReluNode>({.alpha = next("alpha")});
  if (name == "Selu") return with<SeluNode>({.alpha = next("alpha"), .gamma = next("gamma")});
  if (name == "ThresholdedRelu") return with<ThresholdedReluNode>({.alpha = next("alpha")});
  if (name != "Clip")
    fail(Status::Unsupported, "support.feature", "goldref does not evaluate the activation '{}'", *name);
  auto clip = std::make_shared<ClipNode>();
  clip->min = next("min");
  clip->max = next("max");
  return clip;
}

void readFusedConv(NodeReader& r, FusedConvNode& node) {
  readConv(r, node.conv);
  const Tensor listed = r.tensor("activation_params").value_or(Tensor(DType::Float32, {0}));
  Index taken = 0;
  node.activation = readActivation(r, [&](std::string_view name) -> double {
    require(taken < listed.size(), "fused.activation", "activation_params has no value for {}", name);
    return listed.elements<float>()[taken++];
  });
  require(taken == 0 || taken == listed.size(), "fused.activation",
          "activation_params has {} values, but the activation takes {}", listed.size(), taken);
}

void readFusedGemm(NodeReader& r, FusedGemmNode& node) {
  readGemm(r, node.gemm);
  for (const char* name : {"activation_alpha", "activation_beta", "activation_gamma"}) r.ignore(name);
  node.activation = readActivation(r, [&](std::string_view name) {
    const std::optional<double> value = r.real(fmt::format("activation_{}", name));
    require(value.has_value(), "fused.activation", "the activation needs activation_{}", name);
    return value.value_or(0);
  });
}

void readFusedMatMul(NodeReader& r, FusedMatMulNode& node) {
  node.alpha = r.real("alpha").value_or(1);
  node.a = {.ofBatch = r.flag("transBatchA"), .ofMatrix = r.flag("transA")};
  node.b = {.ofBatch = r.flag("transBatchB"), .ofMatrix = r.flag("transB")};
}

template <bool UsesTanh>
void readGelu(NodeReader& /*r*/, BiasedActivationNode& node) {
  auto gelu = std::make_shared<GeluNode>();
  gelu->usesTanh = UsesTanh;
  node.activation = gelu;
}

void readQuickGelu(NodeReader& r, BiasedActivationNode& node) {
  node.activation = with<SwishNode>({.alpha = r.real("alpha").value_or(1.702F)});
}

void refuseIf(bool isUsed, std::string_view feature) {
  if (isUsed) fail(Status::Unsupported, "support.feature", "goldref does not evaluate this operator with {}", feature);
}

template <bool IsCentred>
void readSkipNorm(NodeReader& r, SkipNormNode& node) {
  refuseIf(r.hasOutput(1), "the output mean");
  refuseIf(r.hasOutput(2), "the output inv_std_var");
  node.epsilon = r.real("epsilon").value_or(kEpsilon);
  node.isCentred = IsCentred;
}

void readEmbedNorm(NodeReader& r, EmbedNormNode& node) {
  node.epsilon = r.real("epsilon").value_or(kEpsilon);
  r.ignore("mask_index_type");  // says only whether that output is there
}

void readSelfAttention(NodeReader& r, SelfAttentionNode& node) {
  refuseIf(r.hasInput(SelfAttentionNode::Past), "the input past");
  refuseIf(r.hasInput(SelfAttentionNode::PastLength), "the input past_sequence_length");
  refuseIf(r.hasOutput(1), "the output present");
  for (const char* name : {"do_rotary", "past_present_share_buffer"}) refuseIf(r.flag(name), name);
  r.ignore("rotary_embedding_dim");
  node.heads = r.integer("num_heads").value_or(0);
  node.widths = r.integers("qkv_hidden_sizes");
  if (const double scale = r.real("scale").value_or(0); scale != 0) node.scale = scale;
  node.maskedScore = r.real("mask_filter_value").value_or(-10000);
  node.isCausal = r.flag("unidirectional");
}

}  // namespace

std::vector<Lowering> fusedLowerings() {
  return {
      row<SelfAttentionNode, readSelfAttention>("Attention", kMicrosoftDomain),
      row<BiasedActivationNode, readGelu<false>>("BiasGelu", kMicrosoftDomain),
      row<EmbedNormNode, readEmbedNorm>("EmbedLayerNormalization", kMicrosoftDomain),
      row<BiasedActivationNode, readGelu<true>>("FastGelu", kMicrosoftDomain),
      row<FusedConvNode, readFusedConv>("FusedConv", kMicrosoftDomain),
      row<FusedGemmNode, readFusedGemm>("FusedGemm", kMicrosoftDomain),
      row<FusedMatMulNode, readFusedMatMul>("FusedMatMul", kMicrosoftDomain),
      row<BiasedActivationNode, readGelu<false>>("Gelu", kMicrosoftDomain),
      row<BiasedActivationNode, readQuickGelu>("QuickGelu", kMicrosoftDomain),
      row<SkipNormNode, readSkipNorm<true>>("SkipLayerNormalization", kMicrosoftDomain),
      row<SkipNormNode, readSkipNorm<false>>("SkipSimplifiedLayerNormalization", kMicrosoftDomain),
  };
}

}  // namespace goldref
