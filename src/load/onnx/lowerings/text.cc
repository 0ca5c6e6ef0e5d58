#include "load/onnx/lowerings.h"
#include "ops/text/nodes.h"

namespace goldref {
namespace {

void readSplit(NodeReader& r, StringSplitNode& node) {
  node.delimiter = r.text("delimiter").value_or("");
  node.maxSplits = r.integer("maxsplit").value_or(-1);
}

void readNormalizer(NodeReader& r, StringNormalizerNode& node) {
  if (const std::optional<Tensor> words = r.tensor("stopwords")) {
    node.stopWords.assign(words->elements<std::string>().begin(), words->elements<std::string>().end());
  }
  node.stopWordsMatchCase = r.flag("is_case_sensitive");
  node.newCase = r.choice<std::optional<LetterCase>>(
      "case_change_action", {{"NONE", std::nullopt}, {"LOWER", LetterCase::Lower}, {"UPPER", LetterCase::Upper}});
  const std::string locale = r.text("locale").value_or("");
  const std::string language = locale.substr(0, locale.find_first_of("_-.@"));
  node.caseRules = language == "tr" || language == "az" ? CaseRules::Turkic : CaseRules::Default;
}

void readRegex(NodeReader& r, RegexFullMatchNode& node) {
  const std::optional<std::string> pattern = r.text("pattern");
  if (!pattern) fail(Status::Invalid, "attribute.missing", "attribute 'pattern' is required");
  node.compile(*pattern);
}

void readTfIdf(NodeReader& r, TfIdfVectorizerNode& node) {
  const std::optional<Tensor> integers = r.tensor("pool_int64s");
  const std::optional<Tensor> strings = r.tensor("pool_strings");
  require(integers.has_value() != strings.has_value(), "ngrams.pool",
          "exactly one of pool_int64s and pool_strings must be given");
  node.setPool(integers.value_or(strings.value_or(Tensor())), r.integers("ngram_counts").value_or(Shape()));
  node.columns = r.integers("ngram_indexes").value_or(Shape());
  node.weights = r.tensor("weights");
  node.shortest = r.integer("min_gram_length").value_or(0);
  node.longest = r.integer("max_gram_length").value_or(0);
  node.maxSkip = r.integer("max_skip_count").value_or(0);
  std::tie(node.countsRepeats, node.isWeighted) =
      r.choice<std::pair<bool, bool>>("mode", {{"TF", {true, false}}, {"IDF", {false, true}}, {"TFIDF", {true, true}}});
}

}  // namespace

std::vector<Lowering> textLowerings() {
  return {
      row<RegexFullMatchNode, readRegex>("RegexFullMatch"),          row<StringConcatNode>("StringConcat"),
      row<StringNormalizerNode, readNormalizer>("StringNormalizer"), row<StringSplitNode, readSplit>("StringSplit"),
      row<TfIdfVectorizerNode, readTfIdf>("TfIdfVectorizer"),
  };
}

}  // namespace goldref
