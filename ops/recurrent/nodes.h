// One-layer recurrent networks.
#pragma once

#include <optional>
#include <vector>

#include "goldref/tensor.h"
#include "graph/node.h"

namespace goldref {

struct GateActivation {
  enum class Kind : std::uint8_t {
    Relu,
    Tanh,
    Sigmoid,
    Affine,
    LeakyRelu,
    ThresholdedRelu,
    ScaledTanh,
    HardSigmoid,
    Elu,
    Softsign,
    Softplus,
  };

  Kind kind = Kind::Tanh;
  double alpha = 0;
  double beta = 0;
};

// Outputs: every step's hidden state, the last one, and an LSTM's last cell state.
struct RecurrentNode : GraphNode {
  static constexpr Stages kStages{.floatSums = true};

  enum Input : std::uint8_t { X, W, R, B, SequenceLens, InitialH, InitialC, P, WScale, WZeroPoint, RScale, RZeroPoint };
  enum class Direction : std::uint8_t { Forward, Reverse, Both };

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] virtual Index gates() const = 0;
  [[nodiscard]] virtual Index gatesAtOnce() const { return gates(); }  // how many multiply the same hidden state
  [[nodiscard]] virtual bool isQuantized() const { return false; }
  [[nodiscard]] int hiddenAxisOfR() const { return isQuantized() ? 1 : 2; }
  [[nodiscard]] Index directions() const { return direction == Direction::Both ? 2 : 1; }

  Direction direction = Direction::Forward;
  std::optional<Index> hiddenSize;
  std::optional<double> clip;
  bool isBatchFirst = false;
  std::vector<GateActivation> activations;  // those of each direction in turn
};

struct RnnNode : RecurrentNode {
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] Index gates() const override { return 1; }
};

struct GruNode : RecurrentNode {
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] Index gates() const override { return 3; }
  [[nodiscard]] Index gatesAtOnce() const override { return isLinearBeforeReset ? 3 : 2; }

  bool isLinearBeforeReset = false;
};

struct LstmNode : RecurrentNode {
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] Index gates() const override { return 4; }

  bool couplesInputAndForget = false;
};

// W and R are 8-bit codes, with their last two axes swapped. What they multiply is quantized first.
struct QuantizedLstmNode : LstmNode {
  static constexpr Stages kStages{};

  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] bool isQuantized() const override { return true; }
};

}  // namespace goldref
