#include <algorithm>
#include <array>
#include <cmath>

#include "load/onnx/lowerings.h"
#include "ops/recurrent/nodes.h"

namespace goldref {
namespace {

using enum GateActivation::Kind;

// A function takes the parameters that have a default here.
struct NamedActivation {
  std::string_view name;
  GateActivation::Kind kind;
  std::optional<float> alpha = std::nullopt;
  std::optional<float> beta = std::nullopt;
};

constexpr float kNoDefault = NAN;
constexpr std::array<NamedActivation, 11> kActivations{{{"Relu", Relu},
                                                        {"Tanh", Tanh},
                                                        {"Sigmoid", Sigmoid},
                                                        {"Affine", Affine, 1, 0},
                                                        {"LeakyRelu", LeakyRelu, 0.01F},
                                                        {"ThresholdedRelu", ThresholdedRelu, 1},
                                                        {"ScaledTanh", ScaledTanh, kNoDefault, kNoDefault},
                                                        {"HardSigmoid", HardSigmoid, 0.2F, 0.5F},
                                                        {"Elu", Elu, 1},
                                                        {"Softsign", Softsign},
                                                        {"Softplus", Softplus}}};

// A list of parameters that the activations consume in turn.
class Parameters {
 public:
  Parameters(NodeReader& r, const std::string& name) : name_(name), values_(r.tensor(name).value_or(Tensor())) {}

  double takeFor(std::string_view function, std::optional<float> byDefault) {
    if (!byDefault) return 0;
    if (next_ < values_.size()) return values_.elements<float>()[next_++];
    require(!std::isnan(*byDefault), "rnn.activations", "{} has no value for {}", name_, function);
    return *byDefault;
  }

 private:
  std::string name_;
  Tensor values_;
  Index next_ = 0;
};

std::vector<std::string> activationNames(NodeReader& r, Index directions, const std::vector<std::string>& defaults) {
  std::vector<std::string> names;
  for (Index i = 0; i < directions; ++i) names.insert(names.end(), defaults.begin(), defaults.end());
  const std::optional<Tensor> given = r.tensor("activations");
  if (!given) return names;
  // RNN's own default lists two, whatever the direction.
  require(given->size() == std::ssize(names) || (names.size() == 1 && given->size() == 2), "rnn.activations",
          "there are {} activations, but there must be {}", given->size(), names.size());
  std::copy_n(given->elements<std::string>().begin(), names.size(), names.begin());
  return names;
}

void readRecurrent(NodeReader& r, RecurrentNode& node, const std::vector<std::string>& defaultActivations) {
  using enum RecurrentNode::Direction;
  // The first GRU's schema misspells the default.
  if (r.tensor("direction")) {
    node.direction = r.choice<RecurrentNode::Direction>(
        "direction", {{"forward", Forward}, {"reverse", Reverse}, {"bidirectional", Both}});
  }
  node.hiddenSize = r.integer("hidden_size");
  node.clip = r.real("clip");
  const Index layout = r.integer("layout").value_or(0);
  require(layout == 0 || layout == 1, "attribute.value", "layout is {}, but must be 0 or 1", layout);
  node.isBatchFirst = layout == 1;
  require(!r.flag("output_sequence") || r.hasOutput(0), "node.outputs", "output_sequence is set, but Y is left out");

  Parameters alphas(r, "activation_alpha");
  Parameters betas(r, "activation_beta");
  for (const std::string& name : activationNames(r, node.directions(), defaultActivations)) {
    const auto* const found = std::ranges::find(kActivations, name, &NamedActivation::name);
    require(found != kActivations.end(), "rnn.activations", "'{}' is not an activation of this operator", name);
    node.activations.push_back({found->kind, alphas.takeFor(name, found->alpha), betas.takeFor(name, found->beta)});
  }
}

void readGru(NodeReader& r, GruNode& node) {
  readRecurrent(r, node, {"Sigmoid", "Tanh"});
  node.isLinearBeforeReset = r.flag("linear_before_reset");
}

void readLstm(NodeReader& r, LstmNode& node) {
  readRecurrent(r, node, {"Sigmoid", "Tanh", "Tanh"});
  node.couplesInputAndForget = r.flag("input_forget");
}

void readRnn(NodeReader& r, RnnNode& node) { readRecurrent(r, node, {"Tanh"}); }

}  // namespace

std::vector<Lowering> recurrentLowerings() {
  return {
      row<QuantizedLstmNode, readLstm>("DynamicQuantizeLSTM", kMicrosoftDomain),
      row<GruNode, readGru>("GRU"),
      row<LstmNode, readLstm>("LSTM"),
      row<RnnNode, readRnn>("RNN"),
  };
}

}  // namespace goldref
