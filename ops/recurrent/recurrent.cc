// The steps, and the state that passes from one time step to the next, are in float32 or float64.
#include "ops/elementwise/nodes.h"
#include "ops/op.h"
#include "ops/quantize/nodes.h"
#include "ops/recurrent/nodes.h"
#include "ops/steps/array.h"
#include "ops/steps/shapes.h"

namespace goldref {
namespace {

using steps::Array;
using enum RecurrentNode::Input;

// The hidden state, and for an LSTM the cell state. Each is [batch, hidden].
using State = std::vector<Array>;

template <class Node>
Array applied(const GateActivation& function, const Array& x) {
  Node node;
  node.coefficients = {.alpha = function.alpha, .beta = function.beta};
  return steps::evaluate(node, {x});
}

Array activate(const GateActivation& function, const Array& x) {
  using enum GateActivation::Kind;
  const auto [kind, alpha, beta] = function;
  switch (kind) {
    case Relu: return maximum(x, 0);
    case Tanh: return tanh(x);
    case Sigmoid: return steps::evaluate(SigmoidNode(), {x});
    case Affine: return alpha * x + beta;
    case LeakyRelu: return applied<LeakyReluNode>(function, x);
    case ThresholdedRelu: return where(x >= alpha, x, x.filled(0));  // the operator of this name tests x > alpha
    case ScaledTanh: return alpha * tanh(beta * x);
    case HardSigmoid: return applied<HardSigmoidNode>(function, x);
    case Elu: return applied<EluNode>(function, x);
    case Softsign: return steps::evaluate(SoftsignNode(), {x});
    case Softplus: break;
  }
  return steps::evaluate(SoftplusNode(), {x});
}

Index hiddenSizeOf(const RecurrentNode& node, const Operands& io) { return io.input(R).shape()[node.hiddenAxisOfR()]; }

// x W^T + Wb or h R^T + Rb, for some gates of one direction.
class Projection {
 public:
  Projection(const RecurrentNode& node, const Operands& io, RecurrentNode::Input weights, Index direction, Range gates)
      : datapath_(io.datapath()),
        weights_(node.isQuantized()
                     ? Array(io, weights)[direction]
                     : Array(io, weights)[direction].slice(0, gates).atLeastFloat32().transposed({1, 0})),
        bias_(io.hasInput(B) ? Array(io, B)[direction]
                             : Array(io, X).filled(0, {2 * node.gates() * hiddenSizeOf(node, io)})) {
    bias_ = bias_.slice(0, {gates.begin + (weights == R ? bias_.length(0) / 2 : 0), gates.count}).atLeastFloat32();
    if (!node.isQuantized()) return;
    const int scale = weights == R ? RScale : WScale;
    quantization_ = {Array(io, scale)[direction], Array(io, scale + 1)[direction]};
  }

  Array operator()(const Array& x) const {
    if (quantization_.empty()) return gemm(x, weights_, bias_, datapath_);
    DynamicQuantizeMatMulNode product;
    product.a = {.codes = 0};
    product.b = {.codes = 1, .scale = 2, .zeroPoint = 3};
    product.bias = 4;
    return steps::evaluate(product, {x, weights_, quantization_[0], quantization_[1], bias_});
  }

 private:
  const Datapath& datapath_;
  Array weights_;
  Array bias_;
  std::vector<Array> quantization_;  // the weights' scale and zero point, if they are codes
};

// The parameters of one direction.
class Layer {
 public:
  Layer(const RecurrentNode& node, const Operands& io, Index direction)
      : node_(node),
        hidden_(hiddenSizeOf(node, io)),
        firstActivation_(direction * std::ssize(node.activations) / node.directions()),
        ofInput_(node, io, W, direction, {0, node.gates() * hidden_}) {
    for (const Range gates : chunksOf({0, node.gates() * hidden_}, node.gatesAtOnce() * hidden_))
      recurrences_.emplace_back(node, io, R, direction, gates);
    if (io.hasInput(P)) peepholes_ = Array(io, P)[direction].atLeastFloat32();
  }

  // X W^T + Wb, for all time steps at once.
  [[nodiscard]] Array fromInput(const Array& x) const {
    const Array rows = x.reshaped({x.length(0) * x.length(1), x.length(2)});
    return ofInput_(rows).reshaped({x.length(0), x.length(1), node_.gates() * hidden_});
  }

  // H R^T + Rb, for one group of gates.
  [[nodiscard]] Array fromHidden(const Array& h, int group = 0) const { return recurrences_[group](h); }

  [[nodiscard]] Array gate(const Array& all, Index i) const { return all.slice(-1, {i * hidden_, hidden_}); }

  // One of an LSTM's first three gates.
  [[nodiscard]] Array gateWithPeephole(const Array& all, Index i, const Array& cell) const {
    return peepholes_ ? gate(all, i) + gate(*peepholes_, i) * cell : gate(all, i);
  }

  [[nodiscard]] Array f(const Array& x) const { return activation(0, x); }
  [[nodiscard]] Array g(const Array& x) const { return activation(1, x); }
  [[nodiscard]] Array h(const Array& x) const { return activation(2, x); }

 private:
  [[nodiscard]] Array activation(Index i, const Array& x) const {
    return activate(node_.activations[firstActivation_ + i], node_.clip ? clamp(x, -*node_.clip, *node_.clip) : x);
  }

  const RecurrentNode& node_;
  Index hidden_;
  Index firstActivation_;
  Projection ofInput_;
  std::vector<Projection> recurrences_;
  std::optional<Array> peepholes_;
};

State advance(const RnnNode& /*node*/, const Layer& layer, const Array& fromInput, const State& last) {
  return {layer.f(fromInput + layer.fromHidden(last[0]))};
}

State advance(const GruNode& node, const Layer& layer, const Array& fromInput, const State& last) {
  const Array& hidden = last[0];
  const Array fromHidden = layer.fromHidden(hidden);
  const Array z = layer.f(layer.gate(fromInput, 0) + layer.gate(fromHidden, 0));
  const Array r = layer.f(layer.gate(fromInput, 1) + layer.gate(fromHidden, 1));
  const Array reset = node.isLinearBeforeReset ? r * layer.gate(fromHidden, 2) : layer.fromHidden(r * hidden, 1);
  const Array h = layer.g(layer.gate(fromInput, 2) + reset);
  return {(1 - z) * h + z * hidden};
}

State advance(const LstmNode& node, const Layer& layer, const Array& fromInput, const State& last) {
  const Array sums = fromInput + layer.fromHidden(last[0]);
  const Array i = layer.f(layer.gateWithPeephole(sums, 0, last[1]));
  const Array f = node.couplesInputAndForget ? 1 - i : layer.f(layer.gateWithPeephole(sums, 2, last[1]));
  const Array cell = f * last[1] + i * layer.g(layer.gate(sums, 3));
  const Array o = layer.f(layer.gateWithPeephole(sums, 1, cell));
  return {o * layer.h(cell), cell};
}

void reportStatesWithoutSteps(const RecurrentNode& node, Operands& io, const Array& lengths) {
  const std::span counts = lengths.tensor().elements<double>();
  const Index member = std::ranges::find(counts, 0.0) - counts.begin();
  const bool passesOnState = (io.hasInput(InitialH) && io.hasOutput(1)) || (io.hasInput(InitialC) && io.hasOutput(2));
  if (member == std::ssize(counts) || !passesOnState) return;
  const Index element = member * hiddenSizeOf(node, io) * (node.isBatchFirst ? node.directions() : 1);
  io.reportUnpredictable(
      "rnn.no-steps",
      fmt::format("element {} of the last state follows no time step, and is the initial one", element));
}

using Cell = FunctionRef<State(const Layer& layer, const Array& fromInput, const State& last)>;

void unroll(const RecurrentNode& node, Operands& io, int states, Cell cell) {
  const auto swapLayout = [&](const Array& a) { return node.isBatchFirst ? a.transposed({1, 0, 2}) : a; };
  const Array x = swapLayout(Array(io, X)).atLeastFloat32();
  const Index length = x.length(0);
  const Index batch = x.length(1);
  const Array zeros = x.filled(0, {batch, hiddenSizeOf(node, io)});
  const Array lengths = io.hasInput(SequenceLens) ? Array(io, SequenceLens).as(DType::Float64).reshaped({batch, 1})
                                                  : steps::number(io.workers(), static_cast<double>(length));
  const auto shortest = static_cast<Index>(std::ranges::min(lengths.tensor().elements<double>()));
  reportStatesWithoutSteps(node, io, lengths);

  const DType dtype = io.input(X).dtype();
  std::vector<Array> history(io.hasOutput(0) ? length * node.directions() : 0, zeros);
  std::vector<std::vector<Array>> lastStates(states);
  for (Index direction = 0; direction < node.directions(); ++direction) {
    const Layer layer(node, io, direction);
    const Array fromInput = layer.fromInput(x);
    const bool isReversed = direction == 1 || node.direction == RecurrentNode::Direction::Reverse;
    State state;
    for (int i = InitialH; i < InitialH + states; ++i) {
      state.push_back(io.hasInput(i) ? swapLayout(Array(io, i))[direction].atLeastFloat32() : zeros);
    }
    for (Index step = 0; step < length; ++step) {
      const Index t = isReversed ? length - 1 - step : step;
      const auto inSequence = [&](const Array& then, const Array& otherwise) {
        return t < shortest ? then : where(lengths >= static_cast<double>(t + 1), then, otherwise);
      };
      const State next = cell(layer, fromInput[t], state);
      for (int i = 0; i < states; ++i) state[i] = inSequence(next[i], state[i]);
      if (io.hasOutput(0)) history[t * node.directions() + direction] = inSequence(next[0], zeros).as(dtype);
      Heartbeat::beatOnThisThread();
    }
    for (int i = 0; i < states; ++i) lastStates[i].push_back(state[i]);
  }

  // Y is [time and direction, batch, hidden], so one swap gives its other layout too.
  setOutput(io, 0, history.empty() ? x.filled(0, {0}) : swapLayout(stack(history)), dtype);
  for (int i = 0; i < states; ++i) setOutput(io, 1 + i, swapLayout(stack(lastStates[i])), dtype);
}

template <class Node, int States>
struct Unrolled {
  static void run(const Node& node, Operands& io) {
    unroll(node, io, States, [&](const Layer& layer, const Array& fromInput, const State& last) {
      return advance(node, layer, fromInput, last);
    });
  }

  template <int Rank, DType T>
  struct Op final : Node {
    void eval(Operands& io) const override { run(*this, io); }
  };
};

}  // namespace

void RecurrentNode::checkTensorAttributes(Validation& v) const {
  require(hiddenSize.value_or(1) > 0, "attribute.value", "hidden_size must be positive, not {}",
          hiddenSize.value_or(1));
  require(clip.value_or(0) >= 0, "attribute.value", "clip must be at least 0, not {}", clip.value_or(0));
  const auto checked = [&](Input input, std::string_view name, const Dims& expected) {
    return steps::checkedShape(v, input, name, expected, "rnn.shape");
  };
  const Dims x = checked(X, "X", Dims(3));
  const Dim length = x[isBatchFirst ? 1 : 0];
  const Dim batch = x[isBatchFirst ? 0 : 1];
  const Dim hidden = hiddenSize ? *hiddenSize : checked(R, "R", Dims(3))[hiddenAxisOfR()];
  const Dims state = isBatchFirst ? Dims{batch, directions(), hidden} : Dims{directions(), batch, hidden};
  const Dim width = gates() * hidden;
  const auto weights = [&](Dim depth) {
    return isQuantized() ? Dims{directions(), depth, width} : Dims{directions(), width, depth};
  };
  checked(W, "W", weights(x[2]));
  checked(R, "R", weights(hidden));
  for (const auto& [scale, owner] : {std::pair(WScale, "W"), {RScale, "R"}}) {
    if (!isQuantized() || !v.input(scale).hasRank()) continue;
    const Dims shape = v.input(scale).rank() < 2 ? Dims{directions()} : Dims{directions(), width};
    checked(scale, fmt::format("{}_scale", owner), shape);
    checked(static_cast<Input>(scale + 1), fmt::format("{}_zero_point", owner), shape);
  }
  checked(B, "B", {directions(), 2 * gates() * hidden});
  checked(SequenceLens, "sequence_lens", {batch});
  checked(InitialH, "initial_h", state);
  checked(InitialC, "initial_c", state);
  checked(P, "P", {directions(), 3 * hidden});
  steps::requireWithin(v, SequenceLens, "sequence_lens", 0, length, "rnn.length");

  const DType dtype = v.input(X).dtype;
  v.setOutput(0, dtype,
              isBatchFirst ? Dims{batch, length, directions(), hidden} : Dims{length, directions(), batch, hidden});
  v.setOutput(1, dtype, state);
  v.setOutput(2, dtype, state);
}

GOLDREF_INSTANTIATE(GruNode, Unrolled<GruNode, 1>::Op, Stepped, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(LstmNode, Unrolled<LstmNode, 2>::Op, Stepped, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(QuantizedLstmNode, Unrolled<QuantizedLstmNode, 2>::Op, Stepped, AnyRank, DTypeSet{DType::Float32})
GOLDREF_INSTANTIATE(RnnNode, Unrolled<RnnNode, 1>::Op, Stepped, AnyRank, kFloatTypes)

}  // namespace goldref
