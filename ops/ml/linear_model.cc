#include "ops/ml/scores.h"

namespace goldref::ml {
namespace {

// How many rows of coefficients there are. Two classes may share one, which is that of the second.
Index rowsOf(const LinearModelNode& node, Dim features) {
  if (!node.labels) return node.targets;
  if (node.classes() != 2) return node.classes();
  if (node.intercepts.size() != 0) return node.intercepts.size() == 1 ? 1 : 2;
  return features.mayBe(node.coefficients.size()) ? 1 : 2;
}

void predict(const LinearModelNode& node, Operands& io) {
  constexpr float kZero = 0;
  const Tensor x = asRows(io.input(0));
  const Index rows = rowsOf(node, x.shape()[1]);
  const Source biases = node.intercepts.size() == 0 ? Source{DType::Float32, &kZero, 0} : Source::of(node.intercepts);
  const Tensor scores = linearScores(io.workers(), x, node.coefficients, rows, biases);
  writePredictions(node, io, rows < node.classes() ? withFirstClass(scores, 0) : scores);
}

template <int Rank, DType T>
struct OpLinearModel final : LinearModelNode {
  void eval(Operands& io) const override { predict(*this, io); }
};

}  // namespace

void LinearModelNode::checkTensorAttributes(Validation& v) const {
  const RowDims x = checkedRows(v.input(0));
  const Index rows = rowsOf(*this, x.features);
  require(rows > 0, "attribute.value", "targets must be positive, not {}", rows);
  require(intercepts.size() == 0 || intercepts.size() == rows, "ml.length", "there are {} intercepts for {} scores",
          intercepts.size(), rows);
  requireWeightRows(coefficients, "coefficients", rows, x.features);
  setPredictions(*this, v, x.rows, labels ? classes() : targets);
}

GOLDREF_INSTANTIATE(LinearModelNode, OpLinearModel, Stepped, AnyRank, kFeatureTypes)

}  // namespace goldref::ml
