#include <algorithm>
#include <unordered_map>

#include "numeric/convert.h"
#include "numeric/split_mix.h"
#include "ops/op.h"
#include "ops/text/nodes.h"

namespace goldref {

// The n-grams to look for, as a tree of their prefixes. Strings are numbered, so that every token is an integer.
class NgramPool {
 public:
  static constexpr Index kEmptyPrefix = 0;

  NgramPool(const Tensor& pool, const Shape& starts) : holdsStrings_(pool.dtype() == DType::String) {
    if (holdsStrings_) {
      for (const std::string& word : pool.elements<std::string>()) words_.try_emplace(word, std::ssize(words_));
    }
    const Shape tokens = tokensOf(pool);
    for (Index n = 1; n <= std::ssize(starts); ++n) {
      const Index count = (n < std::ssize(starts) ? starts[n] : pool.size()) - starts[n - 1];
      require(count % n == 0, "ngrams.pool", "the pool's {} tokens from {} on are no whole number of {}-grams", count,
              starts[n - 1], n);
      for (const Range ngram : chunksOf({starts[n - 1], count}, n)) add(std::span(tokens).subspan(ngram.begin, n));
    }
  }

  [[nodiscard]] bool holdsStrings() const { return holdsStrings_; }
  [[nodiscard]] Index prefixCount() const { return std::ssize(longer_) + 1; }

  // The prefix that is the whole of each n-gram.
  [[nodiscard]] const Shape& ngrams() const { return ngrams_; }

  [[nodiscard]] std::optional<Index> extend(Index prefix, Index token) const {
    const auto found = longer_.find({prefix, token});
    return found == longer_.end() ? std::nullopt : std::optional(found->second);
  }

  [[nodiscard]] Shape tokensOf(const Tensor& x) const {
    if (!holdsStrings_) return integersOf(x);
    Shape tokens;
    for (const std::string& word : x.elements<std::string>()) {
      const auto found = words_.find(word);
      tokens.push_back(found == words_.end() ? -1 : found->second);
    }
    return tokens;
  }

 private:
  using Edge = std::pair<Index, Index>;  // a prefix and the next token
  struct EdgeHash {
    std::size_t operator()(const Edge& edge) const { return splitMix(edge.second, edge.first); }
  };

  void add(std::span<const Index> ngram) {
    Index prefix = kEmptyPrefix;
    for (const Index token : ngram) prefix = longer_.try_emplace({prefix, token}, prefixCount()).first->second;
    ngrams_.push_back(prefix);
  }

  bool holdsStrings_;
  std::unordered_map<std::string, Index> words_;
  std::unordered_map<Edge, Index, EdgeHash> longer_;
  Shape ngrams_;
};

namespace {

// How often each prefix of the pool occurs, if its length is one that counts. A 1-gram has nothing to skip.
Shape countPrefixes(const TfIdfVectorizerNode& node, std::span<const Index> row) {
  const Index length = std::ssize(row);
  Shape counts(node.pool->prefixCount());
  for (Index start = 0; start < length; ++start) {
    const std::optional<Index> first = node.pool->extend(NgramPool::kEmptyPrefix, row[start]);
    if (!first) continue;
    if (node.shortest == 1) ++counts[*first];
    for (Index skip = 0; node.longest > 1 && skip <= node.maxSkip && start + skip + 1 < length; ++skip) {
      std::optional<Index> prefix = first;
      for (Index n = 2, at = start + skip + 1; prefix && n <= node.longest && at < length; ++n, at += skip + 1) {
        prefix = node.pool->extend(*prefix, row[at]);
        if (prefix && n >= node.shortest) ++counts[*prefix];
      }
    }
  }
  return counts;
}

void weigh(const TfIdfVectorizerNode& node, const Shape& counts, const Sink& y) {
  const float* const weights = node.isWeighted && node.weights ? node.weights->elements<float>().data() : nullptr;
  std::vector<double> scores(y.count);
  for (std::size_t i = 0; i < node.columns.size(); ++i) {
    const Index count = counts[node.pool->ngrams()[i]];
    if (count == 0) continue;
    scores[node.columns[i]] +=
        static_cast<double>(node.countsRepeats ? count : 1) * (weights != nullptr ? weights[i] : 1);
  }
  narrow(scores.data(), y);
}

void vectorize(const TfIdfVectorizerNode& node, Operands& io) {
  const Shape tokens = node.pool->tokensOf(io.input(0));
  const Index length = io.input(0).shape().back();
  const Index width = io.outputShape(0).back();
  const Sink y = Sink::of(io.output(0));
  io.workers().share(y.count / width, 100 * static_cast<double>(length) + static_cast<double>(width), [&](Range rows) {
    for (Index row = rows.begin; row < rows.end(); ++row) {
      weigh(node, countPrefixes(node, std::span(tokens).subspan(row * length, length)), y.part({row * width, width}));
    }
  });
}

template <int Rank, DType T>
struct OpTfIdfVectorizer final : TfIdfVectorizerNode {
  void eval(Operands& io) const override { vectorize(*this, io); }
};

}  // namespace

void TfIdfVectorizerNode::setPool(const Tensor& tokens, const Shape& starts) {
  require(!starts.empty() && starts.front() == 0 && std::ranges::is_sorted(starts) && starts.back() <= tokens.size(),
          "ngrams.pool", "ngram_counts {} must rise from 0 to at most the pool's {} tokens", toText(starts),
          tokens.size());
  pool = std::make_shared<const NgramPool>(tokens, starts);
}

void TfIdfVectorizerNode::checkTensorAttributes(Validation& v) const {
  require(shortest >= 1 && longest >= shortest, "attribute.value",
          "the n-gram lengths from {} to {} must be positive and in order", shortest, longest);
  require(maxSkip >= 0, "attribute.value", "max_skip_count is {}, but must not be negative", maxSkip);
  const Index count = std::ssize(pool->ngrams());
  require(count > 0, "ngrams.pool", "the pool is empty");
  require(std::ssize(columns) == count && std::ranges::min(columns) >= 0, "ngrams.indexes",
          "ngram_indexes has {} entries, but must have one that is not negative for each of {} n-grams", columns.size(),
          count);
  const Index weightCount = weights ? weights->size() : count;
  require(weightCount == count, "ngrams.weights", "there are {} weights for {} n-grams", weightCount, count);

  const TensorInfo& x = v.input(0);
  require(x.dtype == DType::Undefined || (x.dtype == DType::String) == pool->holdsStrings(), "type.mismatch",
          "the input is {}, but the pool holds {}", x.dtype, pool->holdsStrings() ? "strings" : "integers");
  require(x.mayHaveRank(1) || x.mayHaveRank(2), "tokens.shape",
          "the input must have shape [C] or [N, C], but has shape {}", x.shapeText());
  std::optional<Dims> shape = x.shape;
  if (shape) shape->back() = checkedAdd(std::ranges::max(columns), 1);
  v.setOutput(0, DType::Float32, shape);
}

GOLDREF_INSTANTIATE(TfIdfVectorizerNode, OpTfIdfVectorizer, Stepped, AnyRank,
                    DTypeSet{DType::Int32, DType::Int64, DType::String})

}  // namespace goldref
