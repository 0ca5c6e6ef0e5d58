#include <re2/re2.h>

#include <algorithm>
#include <unordered_set>

#include "ops/elementwise/broadcast.h"
#include "ops/text/nodes.h"

namespace goldref {
namespace {

using Pieces = std::vector<std::string_view>;

template <int Rank, DType T>
struct OpStringConcat final : StringConcatNode {
  void eval(Operands& io) const override {
    forEachBroadcastRun(*this, io, 100, [](Sources in, const Sink& out) {
      for (Index i = 0; i < out.count; ++i)
        out.at<std::string>(i) = in[0].at<std::string>(i) + in[1].at<std::string>(i);
    });
  }
};

void splitAtDelimiter(std::string_view text, std::string_view delimiter, Index maxSplits, Pieces& pieces) {
  for (Index splits = 0; splits != maxSplits; ++splits) {
    const std::size_t end = text.find(delimiter);
    if (end == std::string_view::npos) break;
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + delimiter.size());
  }
  pieces.push_back(text);
}

// Once the splits are used up, each further word lengthens the last piece.
void splitAtSpace(std::string_view text, Index maxSplits, Pieces& pieces) {
  Index count = 0;
  bool isAfterSpace = true;
  for (std::size_t at = 0; at < text.size();) {
    if (const std::size_t space = leadingSpaceLength(text.substr(at)); space > 0) {
      at += space;
      isAfterSpace = true;
      continue;
    }
    if (isAfterSpace && (maxSplits < 0 || count <= maxSplits)) {
      pieces.push_back(text.substr(at));
      ++count;
    }
    pieces.back() = {pieces.back().begin(), text.begin() + ++at};
    isAfterSpace = false;
  }
}

template <int Rank, DType T>
struct OpStringSplit final : StringSplitNode {
  void eval(Operands& io) const override {
    const Tensor& x = io.input(0);
    const std::span<Index> counts = io.output(1).elements<Index>();
    Pieces pieces;
    for (Index i = 0; const std::string& text : x.elements<std::string>()) {
      const Index before = std::ssize(pieces);
      if (delimiter.empty()) {
        splitAtSpace(text, maxSplits, pieces);
      } else {
        splitAtDelimiter(text, delimiter, maxSplits, pieces);
      }
      counts[i++] = std::ssize(pieces) - before;
    }
    Shape shape = x.shape();
    shape.push_back(counts.empty() ? 0 : std::ranges::max(counts));
    Tensor y(DType::String, shape);
    auto row = y.elements<std::string>().begin();
    for (auto next = pieces.begin(); const Index count : counts) {
      std::copy_n(next, count, row);
      next += count;
      row += shape.back();
    }
    io.setOutput(0, y);
  }
};

template <int Rank, DType T>
struct OpStringNormalizer final : StringNormalizerNode {
  [[nodiscard]] std::string comparable(const std::string& word) const {
    return stopWordsMatchCase ? word : inCase(word, LetterCase::Lower, caseRules);
  }

  void eval(Operands& io) const override {
    std::unordered_set<std::string> stops;
    for (const std::string& word : stopWords) stops.insert(comparable(word));
    std::vector<std::string> kept;
    for (const std::string& word : io.input(0).elements<std::string>()) {
      if (!stops.empty() && stops.contains(comparable(word))) continue;
      kept.push_back(newCase ? inCase(word, *newCase, caseRules) : word);
    }
    Shape shape = io.input(0).shape();
    shape.back() = std::max<Index>(std::ssize(kept), 1);
    Tensor y(DType::String, shape);
    std::ranges::move(kept, y.elements<std::string>().begin());
    io.setOutput(0, y);
  }
};

void requireUtf8(std::span<const std::string> strings, std::string_view name) {
  const auto bad = std::ranges::find_if_not(strings, isUtf8);
  require(bad == strings.end(), "string.encoding", "element {} of {} is not UTF-8", bad - strings.begin(), name);
}

template <int Rank, DType T>
struct OpRegexFullMatch final : RegexFullMatchNode {
  void eval(Operands& io) const override {
    forEachPart(io.workers(), io.input(0), io.output(0), 300, [&](const Source& x, const Sink& y) {
      for (Index i = 0; i < y.count; ++i) y.at<bool>(i) = RE2::FullMatch(x.at<std::string>(i), *regex);
    });
  }
};

}  // namespace

void StringSplitNode::checkTensorAttributes(Validation& v) const {
  std::optional<Dims> shape = v.input(0).shape;
  v.setOutput(1, DType::Int64, shape);
  if (shape) shape->emplace_back();
  v.setOutput(0, DType::String, shape);
}

void StringNormalizerNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  require(x.mayHaveRank(1) || x.mayHaveShape({1, Dim()}), "tokens.shape",
          "the input must have shape [C] or [1, C], but has shape {}", x.shapeText());
  requireUtf8(stopWords, "stopwords");
  if (const Value* const known = v.value(0)) requireUtf8(known->tensor().elements<std::string>(), "the input");
  if (!x.hasRank()) return v.setOutput(0, DType::String);
  const Dim count = x.dims().back();
  const Dim kept = count.isKnown() && stopWords.empty() ? std::max<Index>(*count, 1) : Dim();
  v.setOutput(0, DType::String, x.rank() == 1 ? Dims{kept} : Dims{1, kept});
}

void RegexFullMatchNode::compile(const std::string& pattern) {
  regex = std::make_shared<const RE2>(pattern, RE2::Quiet);
  if (regex->error_code() == RE2::ErrorPatternTooLarge) {
    fail(Status::Unsupported, "limit.size", "the pattern is too large for RE2 to compile");
  }
  require(regex->ok(), "regex.pattern", "the pattern is not RE2 syntax: {}", regex->error());
}

void RegexFullMatchNode::checkTensorAttributes(Validation& v) const { v.setOutput(0, DType::Bool, v.input(0).shape); }

GOLDREF_INSTANTIATE(RegexFullMatchNode, OpRegexFullMatch, Exact, AnyRank, DTypeSet{DType::String})
GOLDREF_INSTANTIATE(StringConcatNode, OpStringConcat, Exact, AnyRank, DTypeSet{DType::String})
GOLDREF_INSTANTIATE(StringNormalizerNode, OpStringNormalizer, Exact, AnyRank, DTypeSet{DType::String})
GOLDREF_INSTANTIATE(StringSplitNode, OpStringSplit, Exact, AnyRank, DTypeSet{DType::String})

}  // namespace goldref
