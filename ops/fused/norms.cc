// Sums that are then normalised. Every step is in the operands' type.
#include <algorithm>

#include "ops/fused/nodes.h"
#include "ops/movement/nodes.h"
#include "ops/normalize/nodes.h"
#include "ops/op.h"
#include "ops/quantize/parameters.h"
#include "ops/steps/array.h"
#include "ops/steps/shapes.h"

namespace goldref {
namespace {

using steps::Array;

template <class Norm>
Array normalized(double epsilon, const std::vector<Array>& inputs) {
  Norm norm;
  norm.epsilon = epsilon;
  return steps::evaluate(norm, inputs);
}

void skipNorm(const SkipNormNode& node, Operands& io) {
  using enum SkipNormNode::Input;
  Array sum = Array(io, X) + Array(io, Skip);
  if (io.hasInput(node.biasInput())) sum = sum + Array(io, node.biasInput());
  std::vector<Array> inputs{sum, {io, Gamma}};
  if (node.isCentred && io.hasInput(Beta)) inputs.emplace_back(io, Beta);
  const auto normalize = node.isCentred ? normalized<LayerNormNode> : normalized<RmsNormNode>;
  setOutput(io, 0, normalize(node.epsilon, inputs), sum.dtype());
  setOutput(io, 3, sum, sum.dtype());
}

void countOnes(const Operands& io, int mask, std::span<std::int32_t> counts) {
  const std::span flags = io.hasInput(mask) ? io.input(mask).elements<std::int32_t>() : std::span<const std::int32_t>();
  for (std::size_t row = 0; row < counts.size(); ++row) {
    const std::size_t length = flags.size() / counts.size();
    counts[row] = static_cast<std::int32_t>(std::ranges::count(flags.subspan(row * length, length), 1));
  }
}

void embedNorm(const EmbedNormNode& node, Operands& io) {
  using enum EmbedNormNode::Input;
  const auto rowsOf = [&](int table, int ids) { return steps::evaluate(GatherNode(), {{io, table}, {io, ids}}); };
  const Range tokens{0, io.input(WordIds).shape()[1]};
  Array sum = rowsOf(Words, WordIds) +
              (io.hasInput(PositionIds) ? rowsOf(Positions, PositionIds) : Array(io, Positions).slice(0, tokens));
  if (io.hasInput(Segments)) sum = sum + rowsOf(Segments, SegmentIds);
  setOutput(io, 0, normalized<LayerNormNode>(node.epsilon, {sum, {io, Gamma}, {io, Beta}}), sum.dtype());
  if (io.hasOutput(1)) countOnes(io, Mask, io.output(1).elements<std::int32_t>());
  setOutput(io, 2, sum, sum.dtype());
}

Dims checkedInput(const Validation& v, int input, std::string_view name, const Dims& expected) {
  return steps::checkedShape(v, input, name, expected, "fused.shape");
}

}  // namespace

void SkipNormNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(X);
  const TensorInfo& skip = v.input(Skip);
  require((x.mayHaveRank(2) || x.mayHaveRank(3)) && (skip.mayHaveRank(2) || skip.mayHaveRank(3)), "fused.shape",
          "the input {} and skip {} must have rank 2 or 3", x.shapeText(), skip.shapeText());
  if (x.hasRank() && skip.hasRank()) {
    require(mayBeEqual(std::span(x.dims()).last(2), std::span(skip.dims()).last(2)), "fused.shape",
            "the input {} and skip {} differ in their last two axes", x.shapeText(), skip.shapeText());
    requireBroadcastsTo(skip, "skip", x.dims());
  }
  const Dims channels = checkedInput(v, Gamma, "gamma", {x.hasRank() ? x.dims().back() : Dim()});
  if (isCentred) checkedInput(v, Beta, "beta", channels);
  checkedInput(v, biasInput(), "the bias", channels);
  v.setOutput(0, x.dtype, x.shape);
  v.setOutput(3, x.dtype, x.shape);
}

void EmbedNormNode::checkTensorAttributes(Validation& v) const {
  require(v.hasInput(SegmentIds) == v.hasInput(Segments), "node.inputs",
          "segment_ids and segment_embedding go together");
  const Dims tokens = checkedInput(v, WordIds, "input_ids", Dims(2));
  checkedInput(v, SegmentIds, "segment_ids", tokens);
  checkedInput(v, Mask, "the mask", tokens);
  checkedInput(v, PositionIds, "position_ids", {{}, tokens[1]});
  if (v.hasInput(PositionIds)) requireBroadcastsTo(v.input(PositionIds), "position_ids", tokens);
  const Dim channels = checkedInput(v, Beta, "beta", checkedInput(v, Gamma, "gamma", Dims(1)))[0];

  const auto checkedRows = [&](Input table, std::string_view tableName, Input ids, std::string_view idsName) {
    const Dim rows = checkedInput(v, table, tableName, {{}, channels})[0];
    steps::requireWithin(v, ids, idsName, 0, rows + -1, "fused.index");
    return rows;
  };
  checkedRows(Words, "word_embedding", WordIds, "input_ids");
  checkedRows(Segments, "segment_embedding", SegmentIds, "segment_ids");
  const Dim positions = checkedRows(Positions, "position_embedding", PositionIds, "position_ids");
  require(v.hasInput(PositionIds) || !positions.isKnown() || *tokens[1].orElse(0) <= *positions, "fused.index",
          "there are {} tokens, but position_embedding has only {} rows", tokens[1].text(), positions.text());

  const Dims shape{tokens[0], tokens[1], channels};
  v.setOutput(0, v.input(Words).dtype, shape);
  v.setOutput(1, DType::Int32, Dims{tokens[0]});
  v.setOutput(2, v.input(Words).dtype, shape);
}

GOLDREF_INSTANTIATE(EmbedNormNode, EvaluatedBy<EmbedNormNode, embedNorm>::Op, Stepped, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(SkipNormNode, EvaluatedBy<SkipNormNode, skipNorm>::Op, Stepped, AnyRank, kFloatTypes)

}  // namespace goldref
