// Each rotated channel is x cos + partner (-sin) or x cos + partner sin, in three steps of the input's type.
#include "numeric/arithmetic.h"
#include "numeric/convert.h"
#include "ops/attention/heads.h"
#include "ops/attention/nodes.h"
#include "ops/movement/nodes.h"
#include "ops/op.h"

namespace goldref {
namespace {

using steps::Array;
using enum RotaryEmbeddingNode::Input;

// [batch, token, rotated channel], from the factors of each pair's first and second channel.
Tensor factorsOf(const RotaryEmbeddingNode& node, const Array& first, const Array& second) {
  const Shape pairs{first.length(0), first.length(1), first.length(2), 1};
  const Array both = steps::concat({first.reshaped(pairs), second.reshaped(pairs)}, node.isInterleaved ? 3 : 2);
  return both.tensor().reshaped({pairs[0], pairs[1], 2 * pairs[2]});
}

void rotate(const RotaryEmbeddingNode& node, Operands& io) {
  const auto ofTokens = [&](int cache) {
    return io.hasInput(PositionIds) ? steps::evaluate(GatherNode(), {{io, cache}, {io, PositionIds}})
                                    : Array(io, cache);
  };
  const Array cos = ofTokens(Cosines);
  const Array sin = ofTokens(Sines);
  const Tensor ownFactors = factorsOf(node, cos, cos);
  const Tensor partnerFactors = factorsOf(node, -1 * sin, sin);
  const Index rotated = ownFactors.shape()[2];
  std::vector<Index> partners(rotated);
  for (Index i = 0; i < rotated; ++i) partners[i] = node.isInterleaved ? i ^ 1 : (i + rotated / 2) % rotated;

  const Tensor& x = io.input(X);
  const bool isPacked = x.rank() == 3;
  const Index tokens = x.shape()[isPacked ? 1 : 2];
  const Index heads = isPacked ? node.heads.value_or(1) : x.shape()[1];
  const Index size = x.shape().back() / (isPacked ? heads : 1);
  const Index memberStride = ownFactors.shape()[0] == 1 ? 0 : tokens;
  const Sink y = Sink::of(io.output(0));
  io.workers().share(x.size() / size, static_cast<double>(2 * size + 100), [&](Range rows) {
    Tensor terms(x.dtype(), {rotated});
    for (Index row = rows.begin; row < rows.end(); ++row) {
      const Index factors = (row / (heads * tokens) * memberStride + (isPacked ? row / heads : row) % tokens) * rotated;
      const Source head = Source::of(x, row * size);
      const Sink out = y.part({row * size, rotated});
      combine(Arithmetic::Multiply, {head.dtype, head.data, 1, partners.data()}, Source::of(partnerFactors, factors),
              Sink::of(terms));
      combine(Arithmetic::Multiply, head, Source::of(ownFactors, factors), out);
      combine(Arithmetic::Add, {out.dtype, out.data}, Source::of(terms), out);
      copyElements(head.from(rotated), y.part({row * size + rotated, size - rotated}));
    }
  });
}

template <int Rank, DType T>
struct OpRotaryEmbedding final : RotaryEmbeddingNode {
  void eval(Operands& io) const override { rotate(*this, io); }
};

}  // namespace

void RotaryEmbeddingNode::checkTensorAttributes(Validation& v) const {
  const Dims x = checkedHeads(v.input(X), "X", v.input(X).mayHaveRank(3) ? heads : std::nullopt);
  require(*x[3].orElse(0) % 2 == 0, "rotary.size", "a head has {} channels, which is not even", x[3].text());
  require(rotatedSize >= 0 && rotatedSize % 2 == 0 && rotatedSize <= *x[3].orElse(rotatedSize), "rotary.size",
          "rotary_embedding_dim is {}, but must be even and in [0, {}]", rotatedSize, x[3].text());
  const Dim rotated = rotatedSize == 0 ? x[3] : rotatedSize;
  const Dim pairs = rotated.isKnown() ? Dim(*rotated / 2) : Dim();

  const auto checked = [&](Input input, std::string_view name, const Dims& expected) {
    return steps::checkedShape(v, input, name, expected, "rotary.shape");
  };
  const Dims cache =
      checked(Sines, "sin_cache",
              checked(Cosines, "cos_cache", v.hasInput(PositionIds) ? Dims{{}, pairs} : Dims{{}, x[2], pairs}));
  const Dim batch = v.hasInput(PositionIds) ? checked(PositionIds, "position_ids", {{}, x[2]})[0] : cache[0];
  require(batch.is(1) || batch.mayBe(x[0]), "rotary.shape", "the positions are for a batch of {}, but X has one of {}",
          batch.text(), x[0].text());
  steps::requireWithin(v, PositionIds, "position_ids", cache[0] * -1, cache[0] + -1, "rotary.position");
  v.setOutput(0, v.input(X).dtype, v.input(X).shape);
}

GOLDREF_INSTANTIATE(RotaryEmbeddingNode, OpRotaryEmbedding, Stepped, AnyRank,
                    DTypeSet::range(DType::Float16, DType::Float32))

}  // namespace goldref
