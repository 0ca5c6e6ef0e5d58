#include <numeric>

#include "load/onnx/ml_attributes.h"
#include "numeric/convert.h"
#include "ops/ml/key_index.h"

namespace goldref {
namespace {

using namespace ml;

Tensor readFloats(NodeReader& r, const std::string& name) {
  return r.tensor(name).value_or(Tensor(DType::Float32, {0}));
}

// The value for what is not among the keys. The attributes for other types of value have no effect.
Tensor readFallback(NodeReader& r, DType dtype) {
  Tensor text(DType::String, {});
  text.elements<std::string>()[0] = r.text("default_string").value_or("");
  const Index integer = r.integer("default_int64").value_or(-1);
  const double real = r.real("default_float").value_or(-0.0);
  if (std::optional<Tensor> given = r.tensor("default_tensor")) return std::move(*given);
  if (dtype == DType::String) return text;
  if (dtype == DType::Int64) return Tensor::view(dtype, {}, &integer).clone();
  return scalarTensor(dtype, dtype == DType::Float32 ? real : kFloatTypes.contains(dtype) ? -0.0 : -1);
}

void addBothWays(NodeReader& r, LookupNode& node, const Tensor& strings, const Tensor& integers) {
  node.addDictionary(std::make_shared<KeyIndex>(strings), integers, readFallback(r, DType::Int64));
  node.addDictionary(std::make_shared<KeyIndex>(integers), strings, readFallback(r, DType::String));
}

void readCategoryMapper(NodeReader& r, LookupNode& node) {
  const Tensor strings = readExactlyOne(r, {"cats_strings"});
  addBothWays(r, node, strings, readExactlyOne(r, {"cats_int64s"}));
}

void readLabelEncoder(NodeReader& r, LookupNode& node) {
  if (r.version() == 1) {
    const Tensor strings = r.tensor("classes_strings").value_or(Tensor(DType::String, {0}));
    Tensor positions(DType::Int64, strings.shape());
    std::ranges::iota(positions.elements<Index>(), Index{0});
    return addBothWays(r, node, strings, positions);
  }
  const Tensor keys = readExactlyOne(r, {"keys_tensor", "keys_strings", "keys_int64s", "keys_floats"});
  const Tensor values = readExactlyOne(r, {"values_tensor", "values_strings", "values_int64s", "values_floats"});
  require((kFeatureTypes | DTypeSet{DType::Int16, DType::String}).contains(values.dtype()), "type.constraint",
          "the values cannot be {}", values.dtype());
  const auto floats = r.version() < 4 ? KeyIndex::Floats::ByBits : KeyIndex::Floats::ByValue;
  node.addDictionary(std::make_shared<KeyIndex>(keys, floats), values, readFallback(r, values.dtype()));
}

void readOneHotEncoder(NodeReader& r, OneHotEncoderNode& node) {
  node.categories = std::make_shared<KeyIndex>(readExactlyOne(r, {"cats_int64s", "cats_strings"}));
  node.allowsUnknown = r.flag("zeros");
}

void readFeatureVectorizer(NodeReader& r, FeatureVectorizerNode& node) { node.widths = r.integers("inputdimensions"); }

void readBinarizer(NodeReader& r, BinarizerNode& node) { node.threshold = r.real("threshold").value_or(0); }

void readImputer(NodeReader& r, ImputerNode& node) {
  node.imputed = readExactlyOne(r, {"imputed_value_floats", "imputed_value_int64s"});
  node.replacedFloat = r.real("replaced_value_float").value_or(0);
  node.replacedInteger = r.integer("replaced_value_int64").value_or(0);
}

void readScaler(NodeReader& r, ScalerNode& node) {
  node.offsets = readExactlyOne(r, {"offset"});
  node.scales = readExactlyOne(r, {"scale"});
}

void readNormalizer(NodeReader& r, NormalizerNode& node) {
  using enum NormalizerNode::Norm;
  node.norm = r.choice<NormalizerNode::Norm>("norm", {{"MAX", Max}, {"L1", L1}, {"L2", L2}});
}

void readCastMap(NodeReader& r, CastMapNode& node) {
  node.to = r.choice<DType>("cast_to",
                            {{"TO_FLOAT", DType::Float32}, {"TO_STRING", DType::String}, {"TO_INT64", DType::Int64}});
  node.length = r.integer("max_map");
  if (r.choice<bool>("map_form", {{"DENSE", true}, {"SPARSE", false}})) node.length.reset();
}

void readDictVectorizer(NodeReader& r, DictVectorizerNode& node) {
  node.vocabulary = std::make_shared<KeyIndex>(readExactlyOne(r, {"int64_vocabulary", "string_vocabulary"}));
}

void readZipMap(NodeReader& r, ZipMapNode& node) {
  node.setKeys(readExactlyOne(r, {"classlabels_int64s", "classlabels_strings"}));
}

void readLinearRegressor(NodeReader& r, LinearModelNode& node) {
  node.transform = readTransform(r);
  node.targets = r.integer("targets").value_or(1);
  node.coefficients = readFloats(r, "coefficients");
  node.intercepts = readFloats(r, "intercepts");
}

void readLinearClassifier(NodeReader& r, LinearModelNode& node) {
  readLinearRegressor(r, node);
  node.labels = readLabels(r, "classlabels_ints");
  r.ignore("multi_class");  // tells how the model was trained
}

void readSvm(NodeReader& r, SvmNode& node) {
  using enum SvmNode::Kernel;
  node.transform = readTransform(r);
  node.kernel = r.choice<SvmNode::Kernel>(
      "kernel_type", {{"LINEAR", Linear}, {"POLY", Polynomial}, {"RBF", Radial}, {"SIGMOID", Sigmoid}});
  if (const Tensor parameters = readFloats(r, "kernel_params"); parameters.size() != 0) {
    require(parameters.size() == 3, "ml.length", "kernel_params has {} entries, but must have 3", parameters.size());
    node.gamma = parameters.elements<float>()[0];
    node.coef0 = parameters.elements<float>()[1];
    node.degree = parameters.elements<float>()[2];
  }
  node.vectors = readFloats(r, "support_vectors");
  node.coefficients = readFloats(r, "coefficients");
  node.rho = readFloats(r, "rho");
}

void readSvmClassifier(NodeReader& r, SvmNode& node) {
  readSvm(r, node);
  node.labels = readLabels(r, "classlabels_ints");
  node.vectorsPerClass = r.integers("vectors_per_class").value_or(Shape());
  node.probA = readFloats(r, "prob_a");
  node.probB = readFloats(r, "prob_b");
}

void readSvmRegressor(NodeReader& r, SvmNode& node) {
  readSvm(r, node);
  node.vectorsPerClass = {r.integer("n_supports").value_or(0)};
  node.givesSigns = r.flag("one_class");
}

}  // namespace

std::vector<Lowering> mlLowerings() {
  return {
      row<FeatureExtractorNode>("ArrayFeatureExtractor", kMlDomain),
      row<BinarizerNode, readBinarizer>("Binarizer", kMlDomain),
      row<CastMapNode, readCastMap>("CastMap", kMlDomain),
      row<LookupNode, readCategoryMapper>("CategoryMapper", kMlDomain),
      row<DictVectorizerNode, readDictVectorizer>("DictVectorizer", kMlDomain),
      row<FeatureVectorizerNode, readFeatureVectorizer>("FeatureVectorizer", kMlDomain),
      row<ImputerNode, readImputer>("Imputer", kMlDomain),
      row<LookupNode, readLabelEncoder>("LabelEncoder", kMlDomain),
      row<LinearModelNode, readLinearClassifier>("LinearClassifier", kMlDomain),
      row<LinearModelNode, readLinearRegressor>("LinearRegressor", kMlDomain),
      row<NormalizerNode, readNormalizer>("Normalizer", kMlDomain),
      row<OneHotEncoderNode, readOneHotEncoder>("OneHotEncoder", kMlDomain),
      row<SvmNode, readSvmClassifier>("SVMClassifier", kMlDomain),
      row<SvmNode, readSvmRegressor>("SVMRegressor", kMlDomain),
      row<ScalerNode, readScaler>("Scaler", kMlDomain),
      row<ZipMapNode, readZipMap>("ZipMap", kMlDomain),
  };
}

}  // namespace goldref
