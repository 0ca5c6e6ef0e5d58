// Classical machine learning: encoders, feature scaling, linear models, support vector machines and tree ensembles.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "goldref/tensor.h"
#include "graph/node.h"

namespace goldref::ml {

inline constexpr DTypeSet kFeatureTypes = {DType::Int32, DType::Int64, DType::Float32, DType::Float64};

struct Forest;
class KeyIndex;

// Replaces each element by the value of its key.
struct LookupNode : GraphNode {
  struct Dictionary {
    std::shared_ptr<const KeyIndex> keys;
    Tensor values;  // one for each key, then the one for everything else
  };

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  void addDictionary(std::shared_ptr<const KeyIndex> keys, const Tensor& values, const Tensor& fallback);

  std::vector<Dictionary> dictionaries;  // the input's type chooses one
};

struct OneHotEncoderNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  std::shared_ptr<const KeyIndex> categories;
  bool allowsUnknown = true;
};

// Inputs: X, and indices into its last axis.
struct FeatureExtractorNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

struct FeatureVectorizerNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  std::optional<Shape> widths;  // each input is cut or padded to its own
};

struct BinarizerNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  double threshold = 0;
};

struct ImputerNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Tensor imputed;  // float32 or int64
  double replacedFloat = 0;
  Index replacedInteger = 0;
};

struct ScalerNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Tensor offsets;
  Tensor scales;
};

struct NormalizerNode : GraphNode {
  enum class Norm : std::uint8_t { Max, L1, L2 };

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Norm norm = Norm::Max;
};

struct CastMapNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  DType to = DType::Float32;
  std::optional<Index> length;  // with it the keys are positions, and without it they only give an order
};

struct DictVectorizerNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  std::shared_ptr<const KeyIndex> vocabulary;
};

// Makes a map of each row.
struct ZipMapNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  void setKeys(Tensor distinct);

  Tensor keys;
};

enum class Transform : std::uint8_t { None, Softmax, Logistic, SoftmaxZero, Probit };

// Gives each row of X some scores. A classifier's outputs are a label and the scores, a regressor's only the scores.
struct PredictorNode : GraphNode {
  [[nodiscard]] Index classes() const { return labels ? labels->size() : 0; }

  Transform transform = Transform::None;
  std::optional<Tensor> labels;  // of a classifier
};

struct LinearModelNode : PredictorNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Index targets = 1;  // of a regressor
  Tensor coefficients;
  Tensor intercepts;  // may be empty
};

// Without support vectors, the coefficients are those of a linear model.
struct SvmNode : PredictorNode {
  enum class Kernel : std::uint8_t { Linear, Polynomial, Radial, Sigmoid };

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Kernel kernel = Kernel::Linear;
  double gamma = 0;
  double coef0 = 0;
  double degree = 0;
  Shape vectorsPerClass;  // a regressor has one entry
  Tensor vectors;
  Tensor coefficients;
  Tensor rho;
  Tensor probA;  // empty unless the scores are probabilities
  Tensor probB;
  bool givesSigns = false;
};

struct ForestNode : PredictorNode {
  enum class Aggregate : std::uint8_t { Average, Sum, Min, Max };

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  std::shared_ptr<const Forest> forest;
  Aggregate aggregate = Aggregate::Sum;
  Index targets = 1;
  std::vector<double> base;  // may be empty
  // The one type of the input, the trees and the scores. Without it the input is any number, and the scores float32.
  std::optional<DType> ownType;
};

}  // namespace goldref::ml
