// Each operation of the specification's pseudocode is one of float64, and the results are rounded to their own types.
#include <array>
#include <cmath>

#include "numeric/convert.h"
#include "numeric/rounding.h"
#include "ops/elementwise/broadcast.h"
#include "ops/training/nodes.h"

namespace goldref {
namespace {

constexpr int kFirstTensor = 2;
constexpr DTypeSet kOptimizedTypes = {DType::Float32, DType::Float64};

// Computes one kind of output for every optimised tensor: kind 0 is the tensor, and the states follow. `formula` is
// given an element of the tensor, of its regularised gradient, and of each listed state.
template <int... States, class Formula>
void update(const OptimizerNode& node, Operands& io, int kind, const Formula& formula) {
  const int count = io.outputCount() / (1 + node.stateCount());
  for (int tensor = 0; tensor < count; ++tensor) {
    if (!io.hasOutput(kind * count + tensor)) continue;
    const auto input = [&](int place) { return io.input(kFirstTensor + place * count + tensor); };
    const std::array inputs{input(0), input(1), input(1 + States)...};
    forEachBroadcastRun(io.workers(), inputs, io.output(kind * count + tensor), 10, [&](Sources in, const Sink& out) {
      std::array<double, kChunk> x;
      std::array<double, kChunk> gradient;
      std::array<std::array<double, kChunk>, 2> states;
      for (const Range chunk : chunksOf({0, out.count}, kChunk)) {
        std::size_t next = 0;
        for (double* const values : {x.data(), gradient.data(), states[States - 1].data()...}) {
          widen(in[next++].from(chunk.begin), chunk.count, values);
        }
        for (Index i = 0; i < chunk.count; ++i) {
          x[i] = formula(x[i], node.normCoefficient * x[i] + gradient[i], states[States - 1][i]...);
        }
        narrow(x.data(), out.part(chunk));
      }
    });
  }
}

double learningRate(const Operands& io) { return widened(Source::of(io.input(0)), 0); }
Index updateCount(const Operands& io) { return io.input(1).elements<Index>()[0]; }

// base^T, rounded once. A power that is a tie has few bits, and is then computed exactly.
double toUpdateCount(double base, const Operands& io) {
  double power = 0;
  roundEach(
      {DType::Float64, &power, 1}, [&]<class R>(const R& count) { return pow(R(base), count); },
      Source::of(io.input(1)));
  return power;
}

void stepAdagrad(const AdagradNode& node, Operands& io) {
  const double rate = learningRate(io) / (1 + static_cast<double>(updateCount(io)) * node.decayFactor);
  const auto newSquares = [](double /*x*/, double g, double h) { return h + g * g; };
  update<1>(node, io, 1, newSquares);
  update<1>(node, io, 0, [&](double x, double g, double h) {
    return x - rate * g / (std::sqrt(newSquares(x, g, h)) + node.epsilon);
  });
}

void stepAdam(const AdamNode& node, Operands& io) {
  double rate = learningRate(io);
  if (updateCount(io) > 0)
    rate = rate * std::sqrt(1 - toUpdateCount(node.beta, io)) / (1 - toUpdateCount(node.alpha, io));
  const auto newMean = [&](double /*x*/, double g, double v) { return node.alpha * v + (1 - node.alpha) * g; };
  const auto newSquares = [&](double /*x*/, double g, double h) { return node.beta * h + (1 - node.beta) * g * g; };
  update<1>(node, io, 1, newMean);
  update<2>(node, io, 2, newSquares);
  update<1, 2>(node, io, 0, [&](double x, double g, double v, double h) {
    const double moved = x - rate * newMean(x, g, v) / (std::sqrt(newSquares(x, g, h)) + node.epsilon);
    return (1 - node.normCoefficientPost) * moved;
  });
}

void stepMomentum(const MomentumNode& node, Operands& io) {
  const double rate = learningRate(io);
  const double beta = updateCount(io) > 0 ? node.beta : 1;
  const auto newMomentum = [&](double /*x*/, double g, double v) { return node.alpha * v + beta * g; };
  update<1>(node, io, 1, newMomentum);
  update<1>(node, io, 0, [&](double x, double g, double v) {
    const double momentum = newMomentum(x, g, v);
    return x - rate * (node.isNesterov ? g + node.alpha * momentum : momentum);
  });
}

template <int Rank, DType T>
struct OpAdagrad final : AdagradNode {
  void eval(Operands& io) const override { stepAdagrad(*this, io); }
};

template <int Rank, DType T>
struct OpAdam final : AdamNode {
  void eval(Operands& io) const override { stepAdam(*this, io); }
};

template <int Rank, DType T>
struct OpMomentum final : MomentumNode {
  void eval(Operands& io) const override { stepMomentum(*this, io); }
};

std::optional<Dims> broadcastIfKnown(const std::optional<Dims>& a, const std::optional<Dims>& b) {
  return a && b ? std::optional(broadcast(*a, *b)) : std::nullopt;
}

}  // namespace

void OptimizerNode::checkTensorAttributes(Validation& v) const {
  requireScalar(v.input(0), "R");
  requireScalar(v.input(1), "T");
  const int states = stateCount();
  const int tensors = v.inputCount() - kFirstTensor;
  const int count = tensors / (2 + states);
  require(tensors % (2 + states) == 0, "node.inputs", "{} inputs follow R and T, but each optimised tensor needs {}",
          tensors, 2 + states);
  require(v.outputCount() == count * (1 + states), "node.outputs",
          "{} optimised tensors need {} outputs, but the node has {}", count, count * (1 + states), v.outputCount());
  for (int tensor = 0; tensor < count; ++tensor) {
    const auto input = [&](int place) -> const TensorInfo& { return v.input(kFirstTensor + place * count + tensor); };
    const std::optional<Dims> gradient = broadcastIfKnown(input(0).shape, input(1).shape);
    std::optional<Dims> whole = gradient;
    for (int state = 1; state <= states; ++state) {
      v.setOutput(state * count + tensor, input(1 + state).dtype, broadcastIfKnown(gradient, input(1 + state).shape));
      whole = broadcastIfKnown(whole, input(1 + state).shape);
    }
    v.setOutput(tensor, input(0).dtype, whole);
  }
}

GOLDREF_INSTANTIATE(AdagradNode, OpAdagrad, Stepped, AnyRank, kOptimizedTypes)
GOLDREF_INSTANTIATE(AdamNode, OpAdam, Stepped, AnyRank, kOptimizedTypes)
GOLDREF_INSTANTIATE(MomentumNode, OpMomentum, Stepped, AnyRank, kOptimizedTypes)

}  // namespace goldref
