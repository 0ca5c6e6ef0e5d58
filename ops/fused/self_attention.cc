// One Gemm for the three projections, then Attention. The steps are in float32.
#include "ops/attention/nodes.h"
#include "ops/fused/nodes.h"
#include "ops/op.h"
#include "ops/quantize/parameters.h"
#include "ops/steps/array.h"
#include "ops/steps/shapes.h"

namespace goldref {
namespace {

using steps::Array;
using enum SelfAttentionNode::Input;

// What the mask adds to the scores, as [batch, 1, query or 1, key]. Nothing if it is absent or a placeholder.
std::optional<Array> maskTerms(const SelfAttentionNode& node, const Operands& io, const Array& x) {
  if (!io.hasInput(Mask)) return std::nullopt;
  const Array mask = Array(io, Mask).as(DType::Float64);
  const int rank = mask.tensor().rank();
  if (rank == 2 && mask.length(1) == 1) return std::nullopt;
  const Index batch = x.length(0);
  const Index tokens = x.length(1);
  const Array seen = x.filled(0);
  const Array hidden = x.filled(node.maskedScore);
  if (rank > 1) return where(mask >= 1, seen, hidden).reshaped({batch, 1, rank == 3 ? tokens : 1, tokens});

  const Array keys = steps::tabulate(io.workers(), tokens, [](Index key) { return static_cast<double>(key); });
  const Array limits = mask.reshaped({mask.length(0) / batch, batch, 1, 1, 1});
  const Array terms = where(keys >= limits[0], hidden, seen);
  return limits.length(0) == 1 ? terms : where(keys >= limits[1], terms, hidden);
}

void selfAttention(const SelfAttentionNode& node, Operands& io) {
  const auto widened = [&](int input) { return Array(io, input).atLeastFloat32(); };
  const Array x = widened(X);
  std::vector<Array> factors{x.reshaped({x.length(0) * x.length(1), x.length(2)}), widened(Weights)};
  if (io.hasInput(Bias)) factors.push_back(widened(Bias));
  const Array projections = steps::evaluate(GemmNode(), factors, io.datapath());

  std::vector<Array> inputs;
  Index first = 0;
  for (const Index width : node.widths.value_or(Shape(3, projections.length(1) / 3))) {
    inputs.push_back(projections.slice(1, {first, width}).reshaped({x.length(0), x.length(1), width}));
    first += width;
  }
  std::optional<Array> terms = maskTerms(node, io, x);
  if (io.hasInput(ScoreBias)) terms = terms ? *terms + widened(ScoreBias) : widened(ScoreBias);
  if (terms) inputs.push_back(*terms);

  AttentionNode attention;
  attention.queryHeads = attention.keyHeads = node.heads;
  attention.scale = node.scale;
  attention.isCausal = node.isCausal;
  setOutput(io, 0, steps::evaluate(attention, inputs, io.datapath()), io.input(X).dtype());
}

void checkMask(Validation& v, Dim batch, Dim tokens) {
  const TensorInfo& mask = v.input(Mask);
  if (!mask.hasRank()) return;
  const bool fits = std::ranges::any_of(
      std::vector<Dims>{{batch}, {2 * batch}, {batch, tokens}, {batch, tokens, tokens}, {batch, 1}, {1, 1}},
      [&](const Dims& kind) { return mask.mayHaveShape(kind); });
  if (!fits && (mask.rank() == 4 || mask.mayHaveShape({3 * batch + 2}))) {
    fail(Status::Unsupported, "support.feature",
         "goldref does not evaluate a mask_index of rank 4 or of packed starts");
  }
  require(fits, "attention.shape", "mask_index has shape {}, which is no mask for {} sequences of {} tokens",
          mask.shapeText(), batch.text(), tokens.text());
  if (mask.rank() == 1) steps::requireWithin(v, Mask, "mask_index", 0, {}, "attention.length");
}

// Returns the width of the values.
Dim checkedWidths(const SelfAttentionNode& node, Dim columns) {
  require(*columns.orElse(0) % 3 == 0 || node.widths, "attention.shape",
          "the weights have {} columns, which do not split into queries, keys and values", columns.text());
  const Dims widths = node.widths ? dimsOf(*node.widths) : Dims(3, columns.isKnown() ? Dim(*columns / 3) : Dim());
  require(widths.size() == 3 && widths[0].mayBe(widths[1]) && *widths[0].orElse(0) >= 0 && *widths[2].orElse(0) >= 0 &&
              columns.mayBe(widths[0] + widths[1] + widths[2]),
          "attention.shape", "qkv_hidden_sizes is {}, but must be 3 sizes that add up to {}, the first two equal",
          toText(widths), columns.text());
  steps::checkedPart(widths[0], node.heads, "Q", "attention.heads");
  steps::checkedPart(widths[2], node.heads, "V", "attention.heads");
  return widths[2];
}

}  // namespace

void SelfAttentionNode::checkTensorAttributes(Validation& v) const {
  const auto checked = [&](Input input, std::string_view name, const Dims& expected) {
    return steps::checkedShape(v, input, name, expected, "attention.shape");
  };
  const Dims x = checked(X, "the input", Dims(3));
  const Dim columns = checked(Bias, "the bias", {checked(Weights, "weights", {x[2], {}})[1]})[0];
  if (v.hasInput(Mask)) checkMask(v, x[0], x[1]);
  checked(ScoreBias, "attention_bias", {{}, {}, x[1], x[1]});
  if (v.hasInput(ScoreBias)) requireBroadcastsTo(v.input(ScoreBias), "attention_bias", {x[0], heads, x[1], x[1]});
  v.setOutput(0, v.input(X).dtype, Dims{x[0], x[1], checkedWidths(*this, columns)});
}

GOLDREF_INSTANTIATE(SelfAttentionNode, EvaluatedBy<SelfAttentionNode, selfAttention>::Op, Stepped, AnyRank, kFloatTypes)

}  // namespace goldref
