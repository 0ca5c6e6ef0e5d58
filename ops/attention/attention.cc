// The steps of the specification's diagram, in float32 or float64. Queries go through them a block at a time, so that
// the scores of a long sequence are never all in memory.
#include <cmath>

#include "numeric/arithmetic.h"
#include "numeric/convert.h"
#include "ops/attention/heads.h"
#include "ops/attention/nodes.h"
#include "ops/op.h"

namespace goldref {
namespace {

using steps::Array;
using enum AttentionNode::Input;
using Stage = AttentionNode::Stage;

constexpr Index kQueriesAtOnce = 256;

// Some consecutive queries of one head.
struct Block {
  Index member;
  Index head;
  Range queries;
};

// What is added to the scores: the mask, or -infinity where a query may not see a key.
class Bias {
 public:
  Bias(const AttentionNode& node, const Operands& io, const Array& q, Index keys)
      : node_(node), queries_(q.length(2)), keys_(keys), maskedKeys_(keys_) {
    hidden_ = q.filled(-HUGE_VAL).tensor();
    mask_ = q.filled(0).tensor();
    if (io.hasInput(Mask)) {
      const Array mask(io, Mask);
      mask_ =
          (mask.dtype() == DType::Bool ? where(mask, q.filled(0), q.filled(-HUGE_VAL)) : mask.as(q.dtype())).tensor();
      if (node.padsMask && mask_.rank() > 0) maskedKeys_ = mask.length(-1);
    }
    strides_ = broadcastStrides(mask_.shape(), q.shape());
    if (io.hasInput(PastKey)) past_ = io.input(PastKey).shape()[2];
    if (io.hasInput(KeyCounts)) keyCounts_ = integersOf(io.input(KeyCounts));
  }

  // The keys that are not padding.
  [[nodiscard]] Range realKeys(Index member) const { return {0, keyCounts_.empty() ? keys_ : keyCounts_[member]}; }

  [[nodiscard]] Array of(const Block& block) const {
    Tensor bias(mask_.dtype(), {block.queries.count, realKeys(block.member).count});
    const Index width = bias.shape()[1];
    for (Index i = 0; i < block.queries.count; ++i) {
      const Index query = block.queries.begin + i;
      const Index start = block.member * strides_[0] + block.head * strides_[1] + query * strides_[2];
      const Range seen = seenBy(block.member, query);
      const Sink row = Sink::of(bias).part({i * width, width});
      copyElements(Source::of(hidden_, 0, 0), row.part({0, seen.begin}));
      copyElements(Source::of(mask_, start, strides_[3]).from(seen.begin), row.part(seen));
      copyElements(Source::of(hidden_, 0, 0), row.part({seen.end(), width - seen.end()}));
    }
    return {Workers::callerOnly(), bias};
  }

 private:
  [[nodiscard]] Range seenBy(Index member, Index query) const {
    const Index position = query + (keyCounts_.empty() ? past_ : keyCounts_[member] - queries_);
    const Index unbounded = queries_ + keys_;
    const Index left = std::min(node_.leftWindow.value_or(unbounded), unbounded);
    const Index right = node_.isCausal ? 0 : std::min(node_.rightWindow.value_or(unbounded), unbounded);
    const Index end = std::clamp<Index>(position + right + 1, 0, std::min(realKeys(member).count, maskedKeys_));
    const Index begin = std::clamp<Index>(position - left, 0, end);
    return {begin, end - begin};
  }

  const AttentionNode& node_;
  Index queries_;
  Index keys_;
  Index maskedKeys_;
  Index past_ = 0;
  Shape keyCounts_;
  Tensor hidden_;
  Tensor mask_;
  Shape strides_;
};

// Whether each query's bias is -infinity throughout. Nothing if none is.
std::optional<Array> blindQueries(const Array& bias) {
  Tensor isBlind(DType::Bool, {bias.length(0), 1});
  const std::span flags = isBlind.elements<bool>();
  const Index width = bias.length(1);
  for (Index i = 0; i < bias.length(0); ++i) {
    double largest = 0;
    if (width > 0) fold(Arithmetic::Max, Source::of(bias.tensor(), i * width), width, {bias.dtype(), &largest, 1});
    flags[i] = widened({bias.dtype(), &largest}, 0) == -HUGE_VAL;
  }
  return !std::ranges::contains(flags, true) ? std::nullopt : std::optional(Array(bias.workers(), isBlind));
}

// Every stage of a block's scores, and its rows of the output.
struct Attended {
  std::array<Array, 4> stages;
  Array y;
};

// `keys` is [channel, key]. The bias and the values leave out the keys that are padding.
Attended attend(const AttentionNode& node, const Array& queries, const Array& keys, const Array& values,
                const std::optional<Array>& bias, const Datapath& datapath) {
  const DType dtype = queries.dtype();
  const Array product = matmul(queries, keys, datapath);
  const Array capped = node.softcap == 0 ? product : node.softcap * tanh(product / node.softcap);
  const Array real = capped.slice(1, {0, values.length(0)});
  const Array biased = bias ? real + *bias : real;
  const std::optional<Array> isBlind = bias ? blindQueries(*bias) : std::nullopt;
  const auto unlessBlind = [&](const Array& x) { return isBlind ? where(*isBlind, x.filled(0), x) : x; };
  const Array weights = unlessBlind(softmax(unlessBlind(biased).as(std::max(node.leastSoftmaxType, dtype))).as(dtype));
  return {{product, capped, biased, weights}, unlessBlind(matmul(weights.as(values.dtype()), values, datapath))};
}

void store(const Array& rows, Tensor& whole, Index firstRow) {
  convert(Source::of(rows.tensor()), Sink::of(whole).part({firstRow * rows.length(1), rows.tensor().size()}));
}

// Padding has a bias of -infinity, and a weight of 0.
Array shownScores(const AttentionNode& node, const Attended& attended, Index keys) {
  const Array& scores = attended.stages[static_cast<std::size_t>(node.shownStage)];
  const double padding = node.shownStage == Stage::Biased ? -HUGE_VAL : 0;
  return steps::concat({scores, scores.filled(padding, {scores.length(0), keys - scores.length(1)})}, 1);
}

void attention(const AttentionNode& node, Operands& io) {
  const auto withPast = [&](int input, int past) {
    const Array current = unpackHeads({io, input}, node.keyHeads.value_or(1));
    return io.hasInput(past) ? steps::concat({{io, past}, current}, 2) : current;
  };
  const Array q = unpackHeads({io, Q}, node.queryHeads.value_or(1)).atLeastFloat32();
  const Array k = withPast(K, PastKey);
  const Array v = withPast(V, PastValue);
  setOutput(io, 1, k, k.dtype());
  setOutput(io, 2, v, v.dtype());

  const Index heads = q.length(1);
  const Index length = q.length(2);
  const Index keyCount = k.length(2);
  const bool isNegative = node.scale.value_or(0) < 0;
  const Array scale = scaleOf(q, node.scale, q.length(3));
  const Array root = sqrt(isNegative ? -1 * scale : scale);
  const Array queries = (q * (isNegative ? -1 * root : root)).serial();
  const Array keys = (k.as(q.dtype()) * root).transposed({0, 1, 3, 2}).serial();
  const Array values = v.as(std::max(q.dtype(), v.dtype())).serial();
  const Bias bias(node, io, q, keyCount);
  // A bias of zeros shows only in the sign of a zero score.
  const bool isBiased =
      node.shownStage == Stage::Biased || io.hasInput(Mask) || node.isCausal || node.leftWindow || node.rightWindow;

  Tensor y(io.input(Q).dtype(), {q.length(0), heads, length, v.length(3)});
  Tensor* const shown = io.hasOutput(3) ? &io.output(3) : nullptr;
  const Index blocks = ceilDivide(length, kQueriesAtOnce);
  const double cyclesPerScore = 20 + static_cast<double>(q.length(3) + v.length(3)) / 8;
  const double cycles = 2e4 + static_cast<double>(std::min(length, kQueriesAtOnce)) * keyCount * cyclesPerScore;
  io.workers().share(q.length(0) * heads * blocks, cycles, [&](Range tasks) {
    for (Index task = tasks.begin; task < tasks.end(); ++task) {
      const Index first = task % blocks * kQueriesAtOnce;
      const Block block{
          task / blocks / heads, task / blocks % heads, {first, std::min(kQueriesAtOnce, length - first)}};
      const Index keyHead = block.head / (heads / k.length(1));
      const Attended attended =
          attend(node, queries[block.member][block.head].slice(0, block.queries), keys[block.member][keyHead],
                 values[block.member][keyHead].slice(0, bias.realKeys(block.member)),
                 isBiased ? std::optional(bias.of(block)) : std::nullopt, io.datapath());
      const Index firstRow = task / blocks * length + first;
      store(attended.y, y, firstRow);
      if (shown != nullptr) store(shownScores(node, attended, keyCount), *shown, firstRow);
    }
  });
  const Array result(io.workers(), y);
  setOutput(io, 0, io.input(Q).rank() == 3 ? result.transposed({0, 2, 1, 3}) : result, y.dtype());
}

template <int Rank, DType T>
struct OpAttention final : AttentionNode {
  void eval(Operands& io) const override { attention(*this, io); }
};

// Returns how many keys the mask covers.
Dim checkedMaskLength(const TensorInfo& mask, Dims scores, bool isPadded) {
  if (isPadded && mask.hasRank() && mask.rank() > 0) {
    const Dim own = mask.dims().back();
    require(*own.orElse(0) <= *scores[3].orElse(own.orElse(0)), "attention.shape",
            "attn_mask has shape {}, but there are only {} keys", mask.shapeText(), scores[3].text());
    scores[3] = own;
  }
  requireBroadcastsTo(mask, "attn_mask", scores);
  return scores[3];
}

}  // namespace

void AttentionNode::checkTensorAttributes(Validation& v) const {
  require(v.hasInput(PastKey) == v.hasInput(PastValue), "attention.cache", "past_key and past_value go together");
  require(v.hasOutput(1) == v.hasOutput(2), "attention.cache", "present_key and present_value go together");
  require(!v.hasInput(KeyCounts) || !(v.hasInput(PastKey) || v.hasOutput(1)), "attention.cache",
          "nonpad_kv_seqlen excludes the past and present keys and values");
  Dim rank;
  for (const Input input : {Q, K, V}) {
    if (v.input(input).hasRank()) rank = rank.orElse(v.input(input).rank());
    require(v.input(input).mayHaveRank(static_cast<int>(*rank)), "attention.shape",
            "Q {}, K {} and V {} differ in rank", v.input(Q).shapeText(), v.input(K).shapeText(),
            v.input(V).shapeText());
  }

  const auto agreed = [](std::string_view name, const Dims& own, const Dims& expected) {
    return steps::checkedShape(TensorInfo(DType::Undefined, own), name, expected, "attention.shape");
  };
  const Dims q = checkedHeads(v.input(Q), "Q", queryHeads);
  const Dims k = agreed("K, by heads,", checkedHeads(v.input(K), "K", keyHeads), {q[0], {}, {}, q[3]});
  const Dims value = agreed("V, by heads,", checkedHeads(v.input(V), "V", keyHeads), {k[0], k[1], k[2], {}});
  const Dim batch = value[0];
  requireHeadGroups(q[1], value[1]);
  const Dims pastKey = steps::checkedShape(v, PastKey, "past_key", {batch, value[1], {}, k[3]}, "attention.shape");
  const Dims pastValue =
      steps::checkedShape(v, PastValue, "past_value", {batch, value[1], pastKey[2], value[3]}, "attention.shape");
  const Dim keys = value[2] + (v.hasInput(PastKey) ? pastValue[2] : 0);
  const Dims scores{batch, q[1], q[2], keys};
  const Dim covered = v.hasInput(Mask) ? checkedMaskLength(v.input(Mask), scores, padsMask) : keys;
  steps::checkedShape(v, KeyCounts, "nonpad_kv_seqlen", {batch}, "attention.shape");
  steps::requireWithin(v, KeyCounts, "nonpad_kv_seqlen", 0, covered, "attention.length");

  const DType dtype = v.input(Q).dtype;
  v.setOutput(0, dtype);
  if (rank.is(3)) v.setOutput(0, dtype, Dims{batch, q[2], q[1] * pastValue[3]});
  if (rank.is(4)) v.setOutput(0, dtype, Dims{batch, q[1], q[2], pastValue[3]});
  v.setOutput(1, dtype, Dims{batch, value[1], keys, pastKey[3]});
  v.setOutput(2, v.input(V).dtype, Dims{batch, value[1], keys, pastValue[3]});
  v.setOutput(3, dtype, scores);
}

GOLDREF_INSTANTIATE(AttentionNode, OpAttention, Stepped, AnyRank, kFloatTypes)

}  // namespace goldref
