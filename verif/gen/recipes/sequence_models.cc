// Recurrent layers and attention.
#include "verif/gen/recipes.h"

namespace goldref::gen {
namespace {

Data unit(Shape shape) { return data(std::move(shape)).in(-1, 1); }

void activations(Draw& d, Index count) {
  const Index kind = d.integer(0, 3);
  if (kind == 0) {
    d.set("activations", Strings(count, "HardSigmoid"));
    d.set("activation_alpha", d.reals(count, 0.125, 1));
    d.set("activation_beta", d.reals(count, 0.125, 1));
  } else if (kind == 1) {
    Strings names(count);
    for (std::string& name : names) name = d.pick({"Relu", "Tanh", "Sigmoid", "Softsign"});
    d.set("activations", names);
  }
}

void recurrent(Draw& d) {
  const auto [gates, functions] = d.op() == "RNN"   ? std::pair(1, 1)
                                  : d.op() == "GRU" ? std::pair(3, 2)
                                                    : std::pair(4, 3);
  const Index steps = d.integer(1, 3);
  const auto [batch, features] = d.lengths<2>(3);
  const Index hidden = d.version() > 1 || d.ventures("R is transposed, as in later opsets") ? d.integer(1, 3) : 1;
  const Index ways = d.option("direction", {"forward", "reverse", "bidirectional"}) == "bidirectional" ? 2 : 1;
  const bool isBatchFirst = d.flag("layout") != 0;
  d.input(unit(isBatchFirst ? Shape{batch, steps, features} : Shape{steps, batch, features}));
  d.input(unit({ways, gates * hidden, features}));
  d.input(unit({ways, gates * hidden, hidden}));
  d.maybe("B", unit({ways, 2 * gates * hidden}));
  for (const char* name : {"initial_h", "initial_c"})
    d.maybe(name, unit(isBatchFirst ? Shape{batch, ways, hidden} : Shape{ways, batch, hidden}));
  d.maybe("P", unit({ways, 3 * hidden}));
  d.set("hidden_size", hidden);
  activations(d, ways * functions);
  d.dispute(d.maybe("clip", 0.5, 0.3) && d.op() == "LSTM", "clip bounds the cell state on its way into the output");
  d.dispute(d.choice("input_forget", {0, 0, 1}) != 0, "a coupled forget gate is 1 minus the input gate");
  d.flag("linear_before_reset");

  const bool givesSequence = d.chance(0.6);
  const bool mayBeShort = !givesSequence || d.ventures("Y is 0 past the end of a sequence");
  d.maybe("sequence_lens", d.integers(batch, mayBeShort ? 1 : steps, steps));
  d.set("output_sequence", givesSequence);
  std::vector wanted(d.mostOutputs(), true);
  wanted[0] = givesSequence;
  d.outputs(wanted);
}

// Of queries, and of keys and values.
std::pair<Index, Index> headCounts(Draw& d) {
  const Index shared = d.integer(1, 2);
  const Index heads = shared * d.integer(1, 2);
  d.trait("heads", heads == shared ? "equal" : "grouped");
  return {heads, shared};
}

// A mask never hides the first key, so that each query sees one.
bool attentionMask(Draw& d, const Shape& shape) {
  d.prefer("U", d.chance() ? DType::Bool : d.inputType());
  const DType dtype = d.dtype("U");
  if (dtype == DType::Bool) {
    Tensor flags = d.tensor(dtype, data(shape));
    for (Index i = 0; i < flags.size(); i += shape.back()) flags.elements<bool>()[i] = true;
    d.set("attn_mask", flags);
  } else {
    // Ones have no effect, whether they are added or taken as true.
    d.set("attn_mask", dtype == d.inputType() ? data(shape).in(-2, 2) : data(shape).in(1, 1));
  }
  d.trait("mask", dtype == DType::Bool ? "bool" : "added");
  return dtype != DType::Bool && dtype != d.inputType();
}

void attention(Draw& d) {
  const auto [heads, shared] = headCounts(d);
  const Index batch = d.integer(1, 2);
  const auto [queries, keys, depth, width] = d.lengths<4>();
  const Index past = d.chance(0.4) ? d.integer(1, 3) : 0;
  const bool isPacked = d.chance();
  const auto operand = [&](Index count, Index length, Index size) {
    d.input(unit(isPacked ? Shape{batch, length, count * size} : Shape{batch, count, length, size}));
  };
  operand(heads, queries, depth);
  operand(shared, keys, depth);
  operand(shared, keys, width);
  if (isPacked) {
    d.set("q_num_heads", heads);
    d.set("kv_num_heads", shared);
  }
  if (past > 0) {
    d.set("past_key", unit({batch, shared, past, depth}));
    d.set("past_value", unit({batch, shared, past, width}));
  }
  const bool hasMask = d.chance();
  const bool hasOddMask = hasMask && attentionMask(d, joined(d.broadcastable({batch, heads}), {queries, keys + past}));
  const bool isCausal = d.flag("is_causal") != 0;
  const bool hasLeftEdge = d.maybe("left_window_size", d.integer(0, 2), 0.25);
  const bool hasRightEdge = d.maybe("right_window_size", d.integer(0, 2), 0.25);
  const bool isBanded = isCausal || hasLeftEdge || hasRightEdge;
  Draw::require(!isBanded || queries <= keys);
  const bool isPadded = past == 0 && d.maybe("nonpad_kv_seqlen", d.integers(batch, isBanded ? queries : 1, keys), 0.4);
  d.dispute(isBanded && past > 0 && queries != keys, "where the queries stand among the new keys");
  d.dispute(hasLeftEdge && hasMask && d.dtype("U") == DType::Bool, "a query that sees no key gives 0");
  d.maybe("scale", d.real(0.125, 2));
  d.maybe("softcap", d.pick({0.0, 1.5, 1.5}));
  const DType precision = d.pick({DType::Float32, DType::Float64});
  d.maybe("softmax_precision", precision, 0.3);
  d.allowPrecision(DType::Float32);  // as the scale has
  const bool showsScores = d.chance(0.4) && !hasOddMask && !isPadded;
  if (showsScores) d.choice("qk_matmul_output_mode", {0, 1, 2, 3});
  d.outputs({true, past > 0, past > 0, showsScores});
}

void flexAttention(Draw& d) {
  const auto [heads, shared] = headCounts(d);
  const Index batch = d.integer(1, 2);
  const auto [queries, keys, depth, width] = d.lengths<4>();
  const DType precision = d.inputType() == DType::Float64 ? DType::Float64 : DType::Float32;
  const auto modifier = [&](const char* op) {
    const Dims scores{batch, heads, queries, keys};
    return Body{{{"before", {precision}, scores}}, {{op, {"before"}, {"after"}}}, {{"after", {precision}, scores}}};
  };
  d.input(unit({batch, heads, queries, depth}));
  d.input(unit({batch, shared, keys, depth}));
  d.input(unit({batch, shared, keys, width}));
  d.maybe("scale", d.real(0.125, 2));
  d.maybe("score_mod", modifier("Tanh"));
  d.maybe("prob_mod", modifier("Sqrt"));
  d.maybe("softmax_precision", precision);
  d.allowPrecision(DType::Float32);  // as the scale has
}

void linearAttention(Draw& d) {
  const auto [heads, shared] = headCounts(d);
  const Index steps = d.integer(1, 3);
  const auto [batch, depth, width] = d.lengths<3>(3);
  const Index states = heads == shared && d.maybe("v_num_heads", 2 * shared) ? 2 * shared : shared;
  for (const Index size : {heads * depth, shared * depth, states * width})
    d.input(data({batch, steps, size}).in(-0.5, 0.5));
  d.maybe("past_state", unit({batch, states, depth, width}), d.dtype("S") == d.dtype("T") ? 0.5 : 1);
  const std::string rule = d.option("update_rule", {"linear", "gated", "delta", "gated_delta"});
  if (rule.contains("gated")) d.set("decay", data({batch, steps, states * d.pick({Index{1}, depth})}).in(-2, 0));
  if (rule.contains("delta")) d.set("beta", data({batch, steps, d.pick({Index{1}, states})}).in(0, 1));
  d.set("q_num_heads", heads);
  d.set("kv_num_heads", shared);
  d.maybe("scale", d.real(0, 2));
  d.maybe("chunk_size", 2);
  d.outputs(d.integer(2, d.mostOutputs()));
}

void rotaryEmbedding(Draw& d) {
  const auto [batch, heads, steps, pairs] = d.lengths<4>(3);
  Index turned = d.integer(1, pairs);
  if (!d.maybe("rotary_embedding_dim", 2 * turned)) turned = pairs;
  d.input(data(d.maybe("num_heads", heads) ? Shape{batch, steps, heads * 2 * pairs}
                                           : Shape{batch, heads, steps, 2 * pairs}));
  const bool hasPositions = d.maybe("position_ids", data({batch, steps}).in(0, 4));
  for (int i = 0; i < 2; ++i) d.input(unit(hasPositions ? Shape{5, turned} : Shape{batch, steps, turned}));
  d.flag("interleaved");
}

void causalConv(Draw& d) {
  const Index batch = d.size(2);
  const auto [channels, length] = d.lengths<2>();
  const Index taps = d.integer(1, 4);
  const Index dilation = std::max<Index>(d.choice("dilation", {1, 2, 3}), 1);
  d.input(data({batch, channels, length}));
  d.input(data({channels, 1, taps}));
  d.maybeInput(data({channels}));
  d.maybeInput(data({batch, channels, (taps - 1) * dilation}));
  d.option("activation", {"none", "silu", "swish"});
  d.outputs(2);
}

}  // namespace

Recipes sequenceModelRecipes() {
  return {
      {"GRU LSTM RNN", recurrent},          {"Attention", attention},
      {"FlexAttention", flexAttention},     {"LinearAttention", linearAttention},
      {"RotaryEmbedding", rotaryEmbedding}, {"CausalConvWithState", causalConv},
  };
}

}  // namespace goldref::gen
