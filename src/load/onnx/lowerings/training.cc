#include "load/onnx/lowerings.h"
#include "ops/training/nodes.h"

namespace goldref {
namespace {

// Each of these attributes is required, or has a default in its schema.
double coefficient(NodeReader& r, const std::string& name) { return r.real(name).value_or(0); }

void readAdagrad(NodeReader& r, AdagradNode& node) {
  node.normCoefficient = coefficient(r, "norm_coefficient");
  node.decayFactor = coefficient(r, "decay_factor");
  node.epsilon = coefficient(r, "epsilon");
}

void readAdam(NodeReader& r, AdamNode& node) {
  node.normCoefficient = coefficient(r, "norm_coefficient");
  node.normCoefficientPost = coefficient(r, "norm_coefficient_post");
  node.alpha = coefficient(r, "alpha");
  node.beta = coefficient(r, "beta");
  node.epsilon = coefficient(r, "epsilon");
}

void readMomentum(NodeReader& r, MomentumNode& node) {
  node.normCoefficient = coefficient(r, "norm_coefficient");
  node.alpha = coefficient(r, "alpha");
  node.beta = coefficient(r, "beta");
  node.isNesterov = r.choice<bool>("mode", {{"standard", false}, {"nesterov", true}});
}

}  // namespace

std::vector<Lowering> trainingLowerings() {
  constexpr std::string_view kDomain = onnx::AI_ONNX_PREVIEW_TRAINING_DOMAIN;
  return {
      row<AdagradNode, readAdagrad>("Adagrad", kDomain),
      row<AdamNode, readAdam>("Adam", kDomain),
      row<MomentumNode, readMomentum>("Momentum", kDomain),
  };
}

}  // namespace goldref
