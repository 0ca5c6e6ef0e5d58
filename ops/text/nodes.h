// Operators on strings, and on sequences of tokens. None depends on the host's locale.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "ops/elementwise/nodes.h"
#include "ops/text/unicode.h"

namespace re2 {
class RE2;
}

namespace goldref {

GOLDREF_NODE(StringConcatNode, BroadcastNode);

// Outputs: the pieces, and how many each string has.
struct StringSplitNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  std::string delimiter;  // if empty, runs of white space
  Index maxSplits = -1;   // if negative, no limit
};

struct StringNormalizerNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  std::vector<std::string> stopWords;
  bool stopWordsMatchCase = false;
  std::optional<LetterCase> newCase;
  CaseRules caseRules = CaseRules::Default;
};

struct RegexFullMatchNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  // Fails unless the pattern has RE2's syntax.
  void compile(const std::string& pattern);

  std::shared_ptr<const re2::RE2> regex;
};

class NgramPool;

struct TfIdfVectorizerNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  // `tokens` lists the 1-grams, then the 2-grams and so on, each kind from its entry in `starts`. Fails if they do not
  // divide so.
  void setPool(const Tensor& tokens, const Shape& starts);

  std::shared_ptr<const NgramPool> pool;
  Shape columns;                  // of the output, for each n-gram of the pool
  std::optional<Tensor> weights;  // likewise; else ones
  Index shortest = 1;
  Index longest = 1;
  Index maxSkip = 0;
  bool countsRepeats = true;
  bool isWeighted = false;
};

}  // namespace goldref
