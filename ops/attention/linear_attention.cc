// The recurrence, token by token, in float32.
#include "ops/attention/heads.h"
#include "ops/attention/nodes.h"
#include "ops/op.h"

namespace goldref {
namespace {

using steps::Array;
using Input = LinearAttentionNode::Input;

// Heads go through the tokens in groups whose states stay in the cache.
constexpr Index kStateElementsAtOnce = 32 * 1024;

// Each is [state, token, rows, columns], where a state is one value head of one member of the batch.
struct Sequences {
  [[nodiscard]] Sequences ofStates(Range states) const {
    const auto part = [&](const Array& x) { return x.slice(0, states).serial(); };
    return {part(queries), part(keys), part(values), decays ? std::optional(part(*decays)) : std::nullopt,
            rates ? std::optional(part(*rates)) : std::nullopt};
  }

  Array queries;                // a row for each query head that shares the state
  Array keys;                   // one row
  Array values;                 // one row
  std::optional<Array> decays;  // one column
  std::optional<Array> rates;   // one number
};

Sequences sequencesOf(const LinearAttentionNode& node, const Operands& io) {
  const Index batch = io.input(Input::Query).shape()[0];
  const Index tokens = io.input(Input::Query).shape()[1];
  const Index heads = node.valueHeads.value_or(node.keyHeads);
  // Each of the `parts` of a token's channels serves that share of the states.
  const auto byState = [&](Input input, Index parts, Index rows = 1) {
    const Array x = unpackHeads(Array(io, input).atLeastFloat32(), parts);
    const Tensor repeated = broadcastTo(io.workers(), x.reshaped({batch, parts, 1, tokens, x.length(3)}).tensor(),
                                        {batch, parts, heads / parts, tokens, x.length(3)});
    return Array(io.workers(), repeated).reshaped({batch * heads, tokens, rows, x.length(3) / rows});
  };
  Sequences all{byState(Input::Query, node.keyHeads, node.queryHeads / node.keyHeads),
                byState(Input::Key, node.keyHeads), byState(Input::Value, heads), std::nullopt, std::nullopt};
  if (node.isGated) all.decays = exp(byState(Input::Decay, heads)).transposed({0, 1, 3, 2});
  if (node.isDelta) all.rates = byState(Input::Beta, io.input(Input::Beta).shape()[2]);
  return all;
}

// Advances the states over one token, and returns what its queries read.
Array advance(Array& state, const Sequences& sequences, Index token, const Datapath& datapath) {
  const auto now = [&](const Array& x) {
    return x.slice(1, {token, 1}).reshaped({x.length(0), x.length(2), x.length(3)});
  };
  const Array key = now(sequences.keys);
  Array value = now(sequences.values);
  if (sequences.decays) state = state * now(*sequences.decays);
  if (sequences.rates) value = now(*sequences.rates) * (value - matmul(key, state, datapath));
  state = state + key.transposed({0, 2, 1}) * value;
  return matmul(now(sequences.queries), state, datapath);
}

// Into a log of shape [state, token, element].
void record(const Array& values, Range states, Index token, Tensor& log) {
  const Index tokens = log.shape()[1];
  const Index size = log.shape()[2];
  copyStrided(values.workers(), {states.count, size}, values.tensor(), {{size, 1}}, log,
              {{tokens * size, 1}, (states.begin * tokens + token) * size});
}

void linearAttention(const LinearAttentionNode& node, Operands& io) {
  const Sequences all = sequencesOf(node, io);
  const Index states = all.keys.length(0);
  const Index tokens = all.keys.length(1);
  const Shape shape{states, all.keys.length(3), all.values.length(3)};
  const Array past = io.hasInput(Input::PastState) ? Array(io, Input::PastState).atLeastFloat32().reshaped(shape)
                                                   : all.keys.filled(0, shape);
  const Index stateSize = shape[1] * shape[2];
  const Index readSize = all.queries.length(2) * shape[2];
  Tensor reads(DType::Float32, {states, tokens, readSize});
  Tensor present(DType::Float32, shape);
  Tensor history(DType::Float32, {states, io.hasOutput(2) ? tokens : 0, stateSize});
  io.workers().share(states, static_cast<double>(tokens) * static_cast<double>(2 * stateSize + 500), [&](Range share) {
    for (const Range group : chunksOf(share, ceilDivide(kStateElementsAtOnce, stateSize + 1))) {
      const Sequences sequences = all.ofStates(group);
      Array state = past.slice(0, group).serial();
      for (Index token = 0; token < tokens; ++token) {
        record(advance(state, sequences, token, io.datapath()), group, token, reads);
        if (io.hasOutput(2)) record(state, group, token, history);
        Heartbeat::beatOnThisThread();
      }
      std::ranges::copy(state.tensor().elements<float>(), present.elements<float>().begin() + group.begin * stateSize);
    }
  });

  const Index heads = node.valueHeads.value_or(node.keyHeads);
  const auto byToken = [&](const Array& log) {
    return log.reshaped({states / heads, heads, tokens, log.length(2)}).transposed({0, 2, 1, 3});
  };
  const DType dtype = io.input(Input::Query).dtype();
  const DType stateType = io.hasInput(Input::PastState) ? io.input(Input::PastState).dtype() : dtype;
  setOutput(io, 0, byToken(scaleOf(past, node.scale, shape[1]) * Array(io.workers(), reads)), dtype);
  steps::setOutput(io, 1, {io.workers(), present}, stateType);
  if (io.hasOutput(2)) setOutput(io, 2, byToken({io.workers(), history}), stateType);
}

template <int Rank, DType T>
struct OpLinearAttention final : LinearAttentionNode {
  void eval(Operands& io) const override { linearAttention(*this, io); }
};

}  // namespace

void LinearAttentionNode::checkTensorAttributes(Validation& v) const {
  requireHeadGroups(queryHeads, keyHeads);
  const Index heads = valueHeads.value_or(keyHeads);
  require(!valueHeads || (queryHeads == keyHeads && heads % keyHeads == 0), "attention.heads",
          "{} value heads need as many query heads as key heads, and a multiple of those, but there are {} and {}",
          heads, queryHeads, keyHeads);
  const auto checked = [&](Input input, std::string_view name, const Dims& expected) {
    return steps::checkedShape(v, input, name, expected, "attention.shape");
  };
  const Dims query = checked(Query, "query", Dims(3));
  const Dim querySize = steps::checkedPart(query[2], queryHeads, "query", "attention.heads");
  const Dims key = checked(Key, "key", {query[0], query[1], querySize * keyHeads});
  const Dims value = checked(Value, "value", {key[0], key[1], {}});
  const Dims state = checked(PastState, "past_state",
                             {value[0], heads, steps::checkedPart(key[2], keyHeads, "key", "attention.heads"),
                              steps::checkedPart(value[2], heads, "value", "attention.heads")});
  require(allowsEmptyHeads || !(state[2].is(0) || state[3].is(0)), "attention.shape",
          "the heads of key {} and value {} must not be empty", toText(key), toText(value));

  const auto checkGate = [&](Input input, std::string_view name, bool isUsed, Dim otherWidth) {
    require(v.hasInput(input) == isUsed, "attention.update-rule", "this update_rule {} the input {}",
            isUsed ? "needs" : "does not take", name);
    const Dim width = checked(input, name, {value[0], value[1], {}})[2];
    require(width.mayBe(heads) || width.mayBe(otherWidth), "attention.shape",
            "{} has {} channels, but must have {} or {}", name, width.text(), heads, otherWidth.text());
  };
  checkGate(Decay, "decay", isGated, state[2] * heads);
  checkGate(Beta, "beta", isDelta, 1);

  v.setOutput(0, v.input(Query).dtype, Dims{state[0], value[1], valueHeads.value_or(queryHeads) * state[3]});
  const DType stateType = v.input(v.hasInput(PastState) ? PastState : Query).dtype;
  v.setOutput(1, stateType, state);
  v.setOutput(2, stateType, Dims{state[0], value[1], heads, state[2], state[3]});
}

GOLDREF_INSTANTIATE(LinearAttentionNode, OpLinearAttention, Stepped, AnyRank,
                    DTypeSet::range(DType::Float16, DType::Float32))

}  // namespace goldref
