// What the predictors share: from features to scores, and from scores to the outputs.
#pragma once

#include <span>
#include <vector>

#include "ops/ml/nodes.h"
#include "ops/ml/rows.h"

namespace goldref::ml {

// States the outputs of a predictor.
void setPredictions(const PredictorNode& node, Validation& v, Dim rows, Index scores, DType dtype = DType::Float32);

// `weights` must be `count` rows, each with one number for each feature.
void requireWeightRows(const Tensor& weights, std::string_view name, Index count, Dim features);

// factor x weights' + biases, rounded once to float32. `weights` is float32, with one row for each of the result's
// columns.
Tensor linearScores(const Workers& workers, const Tensor& x, const Tensor& weights, Index columns, const Source& biases,
                    double factor = 1);

// Evaluates a node whose output has the shape of its one input, and in the second form its type too.
Tensor applied(const Workers& workers, const GraphNode& node, const Tensor& x, DType dtype,
               std::vector<Diagnostic>& unpredictable);
Tensor applied(const Workers& workers, const GraphNode& node, const Tensor& x);

// Makes each float32 score s of a second class the pair (total - s, s).
Tensor withFirstClass(const Tensor& scores, float total);

// The column of each row's first largest score, or of its first NaN.
std::vector<Index> bestColumns(const Tensor& scores);

// Transforms the scores and writes the outputs. A classifier's labels are those of `winners`, if that is not empty, or
// else of the best scores.
void writePredictions(const PredictorNode& node, Operands& io, const Tensor& scores, std::vector<Index> winners = {});

// The inverse of the standard normal distribution function, rounded once. At most kChunk numbers of one float type.
void probit(const Source& probabilities, const Sink& out);

}  // namespace goldref::ml
