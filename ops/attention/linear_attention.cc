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

// Each is [state, token, rows, columns], where a state is one key head of one member of the batch.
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
  const auto byState = [&](const Array& packed, Index rows) {
    const Array x = unpackHeads(packed.atLeastFloat32(), node.keyHeads);
    return x.reshaped({batch * node.keyHeads, tokens, rows, x.length(3) / rows});
  };
  Sequences all{byState({io, Input::Query}, node.queryHeads / node.keyHeads), byState({io, Input::Key}, 1),
                byState({io, Input::Value}, 1), std::nullopt, std::nullopt};
  if (node.isGated) all.decays = exp(byState({io, Input::Decay}, 1)).transposed({0, 1, 3, 2});
  if (node.isDelta) {
    const Tensor perHead = broadcastTo(io.workers(), io.input(Input::Beta), {batch, tokens, node.keyHeads});
    all.rates = byState({io.workers(), perHead}, 1);
  }
  return all;
}

// Advances the states over one token, and returns what its queries read.
Array advance(Array& state, const Sequences& sequences, Index token) {
  const auto now = [&](const Array& x) {
    return x.slice(1, {token, 1}).reshaped({x.length(0), x.length(2), x.length(3)});
  };
  const Array key = now(sequences.keys);
  Array value = now(sequences.values);
  if (sequences.decays) state = state * now(*sequences.decays);
  if (sequences.rates) value = now(*sequences.rates) * (value - matmul(key, state));
  state = state + key.transposed({0, 2, 1}) * value;
  return matmul(now(sequences.queries), state);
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
  io.workers().share(states, static_cast<double>(tokens) * static_cast<double>(2 * stateSize + 500), [&](Range share) {
    for (const Range group : chunksOf(share, ceilDivide(kStateElementsAtOnce, stateSize + 1))) {
      const Sequences sequences = all.ofStates(group);
      Array state = past.slice(0, group).serial();
      for (Index token = 0; token < tokens; ++token) {
        copyStrided(state.workers(), {group.count, readSize}, advance(state, sequences, token).tensor(),
                    {{readSize, 1}}, reads, {{tokens * readSize, 1}, (group.begin * tokens + token) * readSize});
        Heartbeat::beatOnThisThread();
      }
      std::ranges::copy(state.tensor().elements<float>(), present.elements<float>().begin() + group.begin * stateSize);
    }
  });

  const DType dtype = io.input(Input::Query).dtype();
  const Array y = scaleOf(past, node.scale, shape[1]) * Array(io.workers(), reads);
  setOutput(io, 0, y.reshaped({states / node.keyHeads, node.keyHeads, tokens, readSize}).transposed({0, 2, 1, 3}),
            dtype);
  steps::setOutput(io, 1, {io.workers(), present},
                   io.hasInput(Input::PastState) ? io.input(Input::PastState).dtype() : dtype);
}

template <int Rank, DType T>
struct OpLinearAttention final : LinearAttentionNode {
  void eval(Operands& io) const override { linearAttention(*this, io); }
};

}  // namespace

void LinearAttentionNode::checkTensorAttributes(Validation& v) const {
  requireHeadGroups(queryHeads, keyHeads);
  const auto checked = [&](Input input, std::string_view name, const Dims& expected) {
    return steps::checkedShape(v, input, name, expected, "attention.shape");
  };
  const Dims query = checked(Query, "query", Dims(3));
  const Dim querySize = steps::checkedPart(query[2], queryHeads, "query", "attention.heads");
  const Dims key = checked(Key, "key", {query[0], query[1], querySize * keyHeads});
  const Dims value = checked(Value, "value", {key[0], key[1], {}});
  const Dims state = checked(PastState, "past_state",
                             {value[0], keyHeads, steps::checkedPart(key[2], keyHeads, "key", "attention.heads"),
                              steps::checkedPart(value[2], keyHeads, "value", "attention.heads")});

  const auto checkGate = [&](Input input, std::string_view name, bool isUsed, Dim otherWidth) {
    require(v.hasInput(input) == isUsed, "attention.update-rule", "this update_rule {} the input {}",
            isUsed ? "needs" : "does not take", name);
    const Dim width = checked(input, name, {value[0], value[1], {}})[2];
    require(width.mayBe(keyHeads) || width.mayBe(otherWidth), "attention.shape",
            "{} has {} channels, but must have {} or {}", name, width.text(), keyHeads, otherWidth.text());
  };
  checkGate(Decay, "decay", isGated, key[2]);
  checkGate(Beta, "beta", isDelta, 1);

  v.setOutput(0, v.input(Query).dtype, Dims{state[0], value[1], queryHeads * state[3]});
  v.setOutput(1, v.input(v.hasInput(PastState) ? PastState : Query).dtype, state);
}

GOLDREF_INSTANTIATE(LinearAttentionNode, OpLinearAttention, Stepped, AnyRank,
                    DTypeSet::range(DType::Float16, DType::Float32))

}  // namespace goldref
