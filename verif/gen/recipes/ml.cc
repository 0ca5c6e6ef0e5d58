// The operators of ai.onnx.ml.
#include <cmath>

#include "verif/gen/recipes.h"

namespace goldref::gen {
namespace {

bool isText(DType dtype) { return dtype == DType::String; }

// For an operator whose output has another shape.
Data rows(Draw& d, Index features) {
  const bool isOne = d.chance(0.2) && d.ventures("an input [C] gives an output [1, ...]");
  return data(isOne ? Shape{features} : Shape{d.size(6), features});
}

Data rowsOrOne(Draw& d, Index features) { return data(d.chance(0.2) ? Shape{features} : Shape{d.size(6), features}); }

// Distinct, and among the values that an input is drawn from.
Tensor keys(Draw& d, DType dtype, Index count) {
  if (isText(dtype)) return tensorOf(d.some(kWords, count));
  return converted(tensorOf(d.some(Shape{-4, -3, -2, -1, 0, 1, 2, 3, 4}, count)), dtype);
}

void featureExtractor(Draw& d) {
  const bool isPlain = !d.ventures("indices are flattened, and one row keeps an axis");
  const Shape shape = d.fullShape(isPlain ? 2 : 1, 3);
  d.input(moved(shape));
  d.input(data(d.fullShape(isPlain ? 1 : 0, isPlain ? 1 : 2)).in(0, static_cast<double>(shape.back() - 1)));
}

void binarizer(Draw& d) {
  d.input(data(d.shape()).of(Eighths).in(-2, 2).with(kModerate | kInfinite));
  d.maybe("threshold", d.real(-1, 1));
}

void featureVectorizer(Draw& d) {
  const Index count = d.size();
  const Shape widths = d.fullShape(1, 3);
  for (const Index width : widths) d.input(data({count, width}));
  d.set("inputdimensions", d.ventures("inputs are cut or padded") ? d.integers(rankOf(widths), 1, 4) : widths);
}

void imputer(Draw& d) {
  const Index features = d.length();
  const bool hasFloats = isFloat(d.inputType());
  d.input(rowsOrOne(d, features).in(-1, 1).of(Whole).with(kNonFinite));
  d.set(hasFloats ? "imputed_value_floats" : "imputed_value_int64s", d.integers(d.pick({Index{1}, features}), 5, 9));
  hasFloats ? d.maybe("replaced_value_float", d.pick<double>({1, NAN})) : d.maybe("replaced_value_int64", -1);
}

void normalizer(Draw& d) {
  const bool isSigned = d.ventures("the signs that the formulas lose");
  d.input(rowsOrOne(d, d.length(12)).in(isSigned ? -4 : 0, 4));
  d.option("norm", {"MAX", "L1", "L2"});
}

void scaler(Draw& d) {
  const Index features = d.length();
  const Index count = d.pick({Index{1}, features});
  d.input(rowsOrOne(d, features).with(kNonFinite));
  d.set("offset", d.reals(count));
  d.set("scale", d.reals(count));
}

void fallback(Draw& d, DType dtype) {
  if (isText(dtype)) d.maybe("default_string", "other");
  if (dtype == DType::Int64) d.maybe("default_int64", 99);
  if (dtype == DType::Float32) d.maybe("default_float", 0.5);
}

void lookUp(Draw& d) {
  if (d.version() == 1) d.relate("T1", "T2", std::not_equal_to());
  const Index count = d.integer(1, 6);
  d.input(data(d.shape(1, 2)).of(Whole));
  if (d.version() == 1) {
    d.set(d.op() == "LabelEncoder" ? "classes_strings" : "cats_strings", keys(d, DType::String, count));
    d.set("cats_int64s", keys(d, DType::Int64, count));
    return fallback(d, d.outputType());
  }
  bool isListed = true;
  for (const auto& [role, dtype] :
       {std::pair<std::string, DType>{"keys_", d.inputType()}, {"values_", d.outputType()}}) {
    isListed =
        DTypeSet{DType::String, DType::Int64, DType::Float32}.contains(dtype) && (d.version() < 4 || d.chance(0.7));
    d.set(role + (!isListed        ? "tensor"
                  : isText(dtype)  ? "strings"
                  : isFloat(dtype) ? "floats"
                                   : "int64s"),
          keys(d, dtype, count));
  }
  isListed ? fallback(d, d.outputType()) : d.set("default_tensor", d.tensor(d.outputType(), data({1})));
}

void oneHotEncoder(Draw& d) {
  const bool hasTexts = isText(d.inputType());
  const Index count = d.flag("zeros") == 0 ? 9 : d.integer(1, 5);
  d.input(data(d.shape()).of(Eighths));
  d.set(hasTexts ? "cats_strings" : "cats_int64s", keys(d, hasTexts ? DType::String : DType::Int64, count));
}

void labels(Draw& d, Index count, const char* integers) {
  d.dispute(count == 2, "how two classes share their scores");
  d.set(isText(d.outputType()) ? "classlabels_strings" : integers, keys(d, d.outputType(), count));
  d.outputs(2);
}

void transform(Draw& d, Index scores) {
  const Strings names{"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"};
  const Index chosen = d.op() == "TreeEnsemble"
                           ? d.choice("post_transform", {0, 0, 1, 2, 3, 4})
                           : std::ranges::find(names, d.option("post_transform", names)) - names.begin();
  d.dispute(chosen >= 3, "what SOFTMAX_ZERO is, and how exact PROBIT");
  d.dispute(chosen > 0 && scores == 1, "a single score is transformed too");
  d.allowPrecision(DType::Float32);
}

void linearModel(Draw& d) {
  const bool classifies = d.op() == "LinearClassifier";
  if (classifies) d.staySmall();  // or a transform could saturate, and make scores equal
  const Index features = d.length();
  const Index count = d.integer(classifies ? 2 : 1, 4);
  const Index scores = classifies && count == 2 ? d.integer(1, 2) : count;
  d.input(rows(d, features));
  d.set("coefficients", data({scores * features}).in(-2, 2));
  d.maybe("intercepts", data({scores}).in(-2, 2), classifies ? 1 : 0.7);
  d.set("targets", count);
  d.flag("multi_class");
  transform(d, count);
  if (classifies) labels(d, count, "classlabels_ints");
}

void machine(Draw& d, Index vectors, Index features) {
  d.input(rows(d, features).in(-2, 2));
  d.option("kernel_type", vectors > 0 ? Strings{"LINEAR", "POLY", "RBF", "SIGMOID"} : Strings{"LINEAR"});
  d.set("kernel_params", Reals{d.real(0.125, 0.5), d.real(), static_cast<double>(d.integer(1, 3))});
  if (vectors > 0) d.set("support_vectors", d.reals(vectors * features, -1, 1));
}

// No sum of eighths cancels these, so no decision is a tie that rounding errors break.
Reals offsets(Draw& d, Index count) {
  Reals numbers = d.reals(count);
  for (double& number : numbers) number += 0.0377;
  return numbers;
}

void svmClassifier(Draw& d) {
  const Index features = d.integer(1, 4);
  const Index classes = d.integer(2, 4);
  const Index pairs = classes * (classes - 1) / 2;
  const Shape counts = d.integers(classes, 1, 3);
  const bool isLinear = !d.maybe("vectors_per_class", counts, 0.85);
  machine(d, isLinear ? 0 : sumOf(counts), features);
  d.set("coefficients", d.reals(isLinear ? classes * features : (classes - 1) * sumOf(counts)));
  d.set("rho", offsets(d, isLinear ? 1 : pairs));
  const bool isCalibrated = !isLinear && d.maybe("prob_a", d.reals(pairs));
  if (isCalibrated) d.set("prob_b", d.reals(pairs));
  d.dispute(isLinear || isCalibrated || pairs != classes, "the scores are those of LIBSVM");
  transform(d, classes);
  labels(d, classes, "classlabels_ints");
}

void svmRegressor(Draw& d) {
  const Index features = d.integer(1, 4);
  const Index vectors = d.integer(0, 5);
  machine(d, vectors, features);
  d.set("n_supports", vectors);
  d.set("coefficients", d.reals(vectors > 0 ? vectors : features));
  d.set("rho", offsets(d, 1));
  d.dispute(d.flag("one_class") != 0, "one class scores 1 or -1");
  transform(d, 1);
}

// Each node's first child, whose sibling follows it, or 0 for a leaf. The root is first.
Shape tree(Draw& d, Index branches) {
  Shape children{0};
  while (rankOf(children) < 2 * branches + 1) {
    const Index node = d.integer(0, rankOf(children) - 1);
    if (children[node] != 0) continue;
    children[node] = rankOf(children);
    children.resize(children.size() + 2);
  }
  return children;
}

void features(Draw& d, Index count, Index nodes, bool hasNotEqual) {
  const bool tracks = d.maybe("nodes_missing_value_tracks_true", d.integers(nodes, 0, 1));
  d.input(data({d.size(6), count}).in(-1, 1).of(Eighths).with(tracks && !hasNotEqual ? kNonFinite : kInfinite));
  d.set("nodes_featureids", d.integers(nodes, 0, count - 1));
}

void treesByIds(Draw& d) {
  const bool classifies = d.op() == "TreeEnsembleClassifier";
  const Index targets = d.integer(classifies ? 2 : 1, 4);
  const bool isBinary = classifies && targets == 2 && d.chance();
  const bool isSparse = !classifies && d.ventures("a target without votes is 0");
  const std::string voter = classifies ? "class_" : "target_";
  std::map<std::string, Shape> lists;
  Strings modes;
  for (Index t = 0, count = d.integer(1, 4); t < count; ++t) {
    const Shape children = tree(d, d.integer(0, 4));
    for (Index node = 0; node < rankOf(children); ++node) {
      const Index child = children[node];
      lists["nodes_treeids"].push_back(t);
      lists["nodes_nodeids"].push_back(node);
      lists["nodes_truenodeids"].push_back(child);
      lists["nodes_falsenodeids"].push_back(child == 0 ? 0 : child + 1);
      modes.push_back(child == 0 ? "LEAF" : "BRANCH_" + d.pick<std::string>({"LEQ", "LT", "GTE", "GT", "EQ", "NEQ"}));
      if (child != 0) continue;
      for (const Index target : isBinary ? Shape{0} : d.someBelow(targets, isSparse ? 1 : targets)) {
        lists[voter + "treeids"].push_back(t);
        lists[voter + "nodeids"].push_back(node);
        lists[voter + "ids"].push_back(target);
      }
    }
  }
  for (const auto& [name, list] : lists) d.set(name, list);
  d.set("nodes_modes", modes);
  features(d, d.integer(1, 4), std::ssize(modes), std::ranges::contains(modes, "BRANCH_NEQ"));
  const std::string form = d.version() >= 3 && d.inputType() == DType::Float64 && d.chance() ? "_as_tensor" : "";
  d.set("nodes_values" + form, d.reals(std::ssize(modes), -1, 1));
  d.maybe("nodes_hitrates" + form, Reals(modes.size(), 1));
  d.maybe("base_values" + form, d.reals(isBinary ? 1 : targets, 0, 0.25));
  Reals weights = d.reals(rankOf(lists[voter + "ids"]), d.pick({-1, 0}), 0.5);
  for (double& weight : weights) weight += d.fraction() / 8;  // so that no two classes tie
  d.set(voter + "weights" + form, weights);
  d.option("aggregate_function", {"SUM", "AVERAGE", "MIN", "MAX"});
  d.set("n_targets", targets);
  transform(d, targets);
  if (classifies) labels(d, targets, "classlabels_int64s");
}

void treesByPositions(Draw& d) {
  constexpr Index kNotEqual = 5;
  constexpr Index kMember = 6;
  std::map<std::string, Shape> lists;
  Index branches = 0;
  Index leaves = 0;
  for (Index t = d.integer(1, 4); t > 0; --t) {
    const Shape children = tree(d, d.integer(1, 4));
    lists["tree_roots"].push_back(branches);
    Shape places;
    for (const Index child : children) places.push_back(child == 0 ? leaves++ : branches++);
    for (const Index child : children) {
      for (Index side = 0; child != 0 && side < 2; ++side) {
        const std::string prefix = side == 0 ? "nodes_true" : "nodes_false";
        lists[prefix + "leafs"].push_back(children[child + side] == 0 ? 1 : 0);
        lists[prefix + "nodeids"].push_back(places[child + side]);
      }
    }
  }
  for (const auto& [name, list] : lists) d.set(name, list);
  const Shape modes = d.integers(branches, 0, kMember);
  Reals members;
  for (Index i = std::ranges::count(modes, kMember); i > 0; --i) {
    members.append_range(d.reals(d.integer(1, 5), -1, 1));
    members.push_back(NAN);
  }
  const auto numbers = [&](const Reals& list) { return converted(tensorOf(list), d.inputType()); };
  const Index targets = d.integer(1, 4);
  d.set("nodes_modes", converted(tensorOf(modes), DType::UInt8));
  features(d, d.integer(1, 4), branches, std::ranges::contains(modes, kNotEqual));
  d.set("nodes_splits", numbers(d.reals(branches, -1, 1)));
  d.maybe("nodes_hitrates", converted(tensorOf(Reals(branches, 1)), DType::Float32));
  if (!members.empty()) d.set("membership_values", numbers(members));
  d.set("leaf_targetids", d.integers(leaves, 0, targets - 1));
  d.set("leaf_weights", numbers(d.reals(leaves, -1, 1)));
  d.set("n_targets", targets);
  const Index aggregate = d.choice("aggregate_function", {0, 1, 2, 3});
  d.dispute(aggregate != 1 && targets > 1, "what a target without votes from some trees gets");
  transform(d, targets);
}

void castMap(Draw& d) {
  const DType target = d.outputType();
  d.dispute(isText(target) && !isText(d.inputType()), "how numbers are spelt");
  const Index count = d.integer(1, 4);
  Strings numerals;
  for (const Index number : d.integers(count, -9, 9)) numerals.push_back(std::to_string(number));
  const Tensor values = isText(d.inputType()) ? tensorOf(numerals) : d.tensor(d.inputType(), data({count}));
  d.input(Value(Value::Map{tensorOf(d.someBelow(6, count)), values}));
  d.option("cast_to", {isText(target) ? "TO_STRING" : isFloat(target) ? "TO_FLOAT" : "TO_INT64"});
  d.dispute(d.option("map_form", {"DENSE", "SPARSE"}) == "SPARSE" && isText(target),
            "the zero of strings is the empty one");
  d.set("max_map", d.integer(6, 8));
}

void dictVectorizer(Draw& d) {
  d.relate("T1", "T2", [](const ValueType& map, const ValueType& vector) { return map.dtype == vector.dtype; });
  const DType keyType = d.type("T1").keyType;
  const Shape order = d.someBelow(5, 5);
  const auto named = [&](const Shape& numbers) {
    Strings texts;
    for (const Index number : numbers) texts.push_back(kWords[number + 1]);
    return isText(keyType) ? tensorOf(texts) : tensorOf(numbers);
  };
  const Index count = isText(d.outputType()) ? 5 : d.integer(1, 5);
  d.input(Value(Value::Map{named(d.someBelow(5, count)), d.tensor(d.outputType(), data({count}))}));
  d.set(isText(keyType) ? "string_vocabulary" : "int64_vocabulary", named(order));
}

void zipMap(Draw& d) {
  const DType keyType = d.type("T").keyType;
  const Index count = d.integer(1, 4);
  d.input(rowsOrOne(d, count));
  d.set(isText(keyType) ? "classlabels_strings" : "classlabels_int64s", keys(d, keyType, count));
}

}  // namespace

Recipes mlRecipes() {
  return {
      {"ArrayFeatureExtractor", featureExtractor},
      {"Binarizer", binarizer},
      {"FeatureVectorizer", featureVectorizer},
      {"Imputer", imputer},
      {"Normalizer", normalizer},
      {"Scaler", scaler},
      {"CategoryMapper LabelEncoder", lookUp},
      {"OneHotEncoder", oneHotEncoder},
      {"LinearClassifier LinearRegressor", linearModel},
      {"SVMClassifier", svmClassifier},
      {"SVMRegressor", svmRegressor},
      {"TreeEnsembleClassifier TreeEnsembleRegressor", treesByIds},
      {"TreeEnsemble", treesByPositions},
      {"CastMap", castMap},
      {"DictVectorizer", dictVectorizer},
      {"ZipMap", zipMap},
  };
}

}  // namespace goldref::gen
