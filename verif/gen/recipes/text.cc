// Strings and tokens.
#include "verif/gen/recipes.h"

namespace goldref::gen {
namespace {

Tensor textsOf(Draw& d, const Shape& shape, const Strings& choices) {
  Strings texts(elementCount(shape));
  for (std::string& text : texts) text = d.pick(choices);
  return tensorOf(texts).reshaped(shape);
}

void regexFullMatch(Draw& d) {
  d.input(data(d.shape()));
  d.set("pattern", d.pick({"a", "[ab]+", ".", R"(\d*)", "(?i)ab|c d", R"(\s.*)"}));
}

void stringNormalizer(Draw& d) {
  const Strings words{"a", "b", "ab", "Ab", "AB", "c d", "12"};
  const Index count = d.length(6);
  d.input(textsOf(d, d.chance() ? Shape{count} : Shape{1, count}, words));
  d.option("case_change_action", {"NONE", "LOWER", "UPPER"});
  d.flag("is_case_sensitive");
  d.maybe("locale", "C.UTF-8", 0.7);
  d.maybe("stopwords", d.some(words, 2));
}

void stringSplit(Draw& d) {
  const std::string delimiter = d.pick({"", " ", "a", "ab"});
  const bool hasDelimiter = d.maybe("delimiter", delimiter, 0.8) && !delimiter.empty();
  const bool isLimited = d.maybe("maxsplit", d.integer(1, 2));
  Strings texts{"a", "b", "cabab", "c d", "a  b c d", "é a"};
  if (hasDelimiter || !isLimited || d.ventures("the last piece loses its white space")) texts.emplace_back(" a  b ");
  if (d.ventures("how many pieces an empty string has")) texts.emplace_back();
  d.input(textsOf(d, d.shape(0, 2), texts));
  d.outputs(2);
}

void tfIdf(Draw& d) {
  const auto tokens = [&](const Shape& numbers) {
    Strings texts;
    for (const Index number : numbers) texts.emplace_back(number + 1, 'a');
    return d.inputType() == DType::String ? tensorOf(texts) : tensorOf(numbers);
  };
  Shape pool = d.someBelow(3, 2);
  for (const Index pair : d.someBelow(9, 3)) pool.append_range(Shape{pair / 3, pair % 3});
  const Index length = d.length(7);
  const Shape shape = d.chance() ? Shape{length} : Shape{d.length(), length};
  d.input(tokens(d.integers(elementCount(shape), 0, 2)).reshaped(shape));
  d.set(d.inputType() == DType::String ? "pool_strings" : "pool_int64s", tokens(pool));
  d.option("mode", {"TF", "IDF", "TFIDF"});
  const Index least = d.integer(1, 2);
  d.set("min_gram_length", least);
  d.set("max_gram_length", d.integer(least, 2));
  d.set("max_skip_count", d.integer(0, 2));
  d.set("ngram_counts", Shape{0, 2});
  const bool isInOrder = d.chance();
  d.set("ngram_indexes", isInOrder ? Shape{0, 1, 2, 3, 4} : d.someBelow(5, 5));
  d.dispute(d.maybe("weights", d.reals(5, 0.125, 2)) && !isInOrder, "weights are in the order of the pool");
}

}  // namespace

Recipes textRecipes() {
  return {{"RegexFullMatch", regexFullMatch},
          {"StringNormalizer", stringNormalizer},
          {"StringSplit", stringSplit},
          {"TfIdfVectorizer", tfIdf}};
}

}  // namespace goldref::gen
