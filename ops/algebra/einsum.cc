// Einsum, as products whose rows, columns and depth are lists of offsets.
#include <map>

#include "graph/error_bound.h"
#include "numeric/convert.h"
#include "numeric/float_datapath.h"
#include "numeric/rounding.h"
#include "ops/algebra/nodes.h"
#include "ops/elementwise/broadcast.h"
#include "ops/reduce/nodes.h"
#include "ops/steps/array.h"

namespace goldref {
namespace {

using steps::Array;

// One for each axis: a letter, or for the axes of the ellipsis a number from kFirstUnnamed on.
using Labels = std::vector<int>;
constexpr int kFirstUnnamed = 128;

bool has(const Labels& labels, int label) { return std::ranges::contains(labels, label); }
bool hasEllipsis(const std::string& term) { return term.contains('.'); }
int lettersIn(const std::string& term) { return static_cast<int>(term.size()) - (hasEllipsis(term) ? 1 : 0); }

Labels joined(Labels first, const Labels& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Labels labelsOf(const std::string& term, int unnamedAxes) {
  Labels labels;
  for (const char c : term) {
    if (c != '.') labels.push_back(c);
    for (int i = 0; c == '.' && i < unnamedAxes; ++i) labels.push_back(kFirstUnnamed + i);
  }
  return labels;
}

std::string nameOf(int label) {
  return label < kFirstUnnamed ? fmt::format("'{}'", static_cast<char>(label))
                               : fmt::format("axis {} of the ellipsis", label - kFirstUnnamed);
}

struct Factor {
  // 1 for a label that it lacks.
  [[nodiscard]] Index lengthOf(int label) const {
    return has(labels, label) ? tensor.shape()[std::ranges::find(labels, label) - labels.begin()] : 1;
  }

  [[nodiscard]] Shape shapeOf(const Labels& walked) const {
    Shape shape;
    for (const int label : walked) shape.push_back(lengthOf(label));
    return shape;
  }

  // A repeated label walks a diagonal. One that is missing or of length 1 stays in place.
  [[nodiscard]] Shape stridesOf(const Labels& walked) const {
    const Shape own = broadcastStrides(tensor.shape(), tensor.shape());
    Shape strides;
    for (const int label : walked) {
      Index& stride = strides.emplace_back(0);
      for (std::size_t axis = 0; axis < labels.size(); ++axis) stride += labels[axis] == label ? own[axis] : 0;
    }
    return strides;
  }

  // With one axis for each of `order`, which must name every label.
  [[nodiscard]] Tensor arranged(const Workers& workers, const Labels& order) const {
    if (order == labels) return tensor;
    Tensor result(tensor.dtype(), shapeOf(order));
    gatherStrided(workers, tensor, {stridesOf(order)}, result);
    return result;
  }

  Tensor tensor;
  Labels labels;
};

// Integers are summed in the widest type, which wraps alike.
Array sumOfLastAxis(const Array& x, const Datapath& datapath = {}) {
  const Array terms = x.as(kFloatTypes.contains(x.dtype()) ? x.dtype() : DType::UInt64);
  return steps::evaluate(ReduceSumNode(), {terms, {x.workers(), listTensor({-1})}}, datapath).as(x.dtype());
}

bool isFinite(const Array& x) {
  const Array differences = (x - x).reshaped({x.tensor().size()});  // NOLINT(misc-redundant-expression): 0 or NaN
  return widened(Source::of(sumOfLastAxis(differences).tensor()), 0) == 0;
}

// One operand as a matrix: a row for each position of its kept labels, and a column for each of the others.
class Rows {
 public:
  Rows(const Factor& x, const Labels& kept) : x_(x) {
    for (const int label : x.labels) {
      Labels& role = has(kept, label) ? kept_ : summed_;
      if (!has(role, label)) role.push_back(label);
    }
  }

  [[nodiscard]] bool sumsNothing() const { return summed_.empty(); }
  [[nodiscard]] Index length() const { return elementCount(x_.shapeOf(summed_)); }

  [[nodiscard]] Array matrix(const Workers& workers) const {
    return {workers,
            x_.arranged(workers, joined(kept_, summed_)).reshaped({elementCount(x_.shapeOf(kept_)), length()})};
  }

  // The operand with these rows in place of its own. Their one axis takes the first summed label, if `keepsAxis`.
  [[nodiscard]] Factor replacedBy(const Array& rows, bool keepsAxis) const {
    Shape shape = x_.shapeOf(kept_);
    if (keepsAxis) shape.push_back(rows.length(1));
    return {rows.tensor().reshaped(shape), keepsAxis ? joined(kept_, {summed_.front()}) : kept_};
  }

 private:
  const Factor& x_;
  Labels kept_;
  Labels summed_;
};

// The sum of one operand over every label that is not kept.
Factor reduce(const Workers& workers, const Factor& x, const Labels& kept, const Datapath& datapath = {}) {
  const Rows rows(x, kept);
  return rows.sumsNothing() ? x : rows.replacedBy(sumOfLastAxis(rows.matrix(workers), datapath), false);
}

// Shortens the sums that only `x` takes part in, without changing their exact values: each becomes its rounded sum,
// then the rounded rest, and so on. That ends, as every rest is a multiple of the smallest float. Infinities do not
// distribute over sums, so they leave `x` as it is.
Factor condensed(const Workers& workers, const Factor& x, const Factor& other, const Labels& kept) {
  constexpr Index kShortRow = 8;
  const Rows rows(x, joined(kept, other.labels));
  if (rows.length() <= kShortRow || x.tensor.size() == 0) return x;
  if (!kFloatTypes.contains(x.tensor.dtype())) return reduce(workers, x, joined(kept, other.labels));
  if (!isFinite({workers, other.tensor})) return x;
  Array terms = rows.matrix(workers);
  std::vector<Array> parts;
  while (true) {
    const Array rest = parts.emplace_back(sumOfLastAxis(terms));
    if (!isFinite(rest)) return x;
    const Array size = sumOfLastAxis(steps::evaluate(AbsNode(), {rest}).reshaped({rest.length(0)}));
    if (widened(Source::of(size.tensor()), 0) == 0) return rows.replacedBy(steps::concat(parts, 1), true);
    terms = steps::concat({terms, -1 * rest}, 1);
  }
}

// Sums of one product each, which are exact in the last tier. As in any sum of products, an exact zero is +0.
Tensor multiplyEach(const Workers& workers, const std::array<Tensor, 2>& factors, const Shape& shape) {
  const DType dtype = factors[0].dtype();
  if (!kFloatTypes.contains(dtype)) return (Array(workers, factors[0]) * Array(workers, factors[1])).tensor();
  Tensor y(dtype, shape);
  forEachBroadcastRun(workers, factors, y, 2, [](Sources in, const Sink& out) {
    roundEach(out, [](const auto& a, const auto& b) { return a * b + 0; }, in[0], in[1]);
  });
  return y;
}

// The sum of a b over every label that is not kept.
Factor contract(const Workers& workers, const Factor& a, const Factor& b, const Labels& kept,
                const Datapath& datapath) {
  Labels batch;
  Labels rows;
  Labels columns;
  Labels summed;
  for (const int label : joined(a.labels, b.labels)) {
    Labels& role = !has(kept, label) ? summed : !has(b.labels, label) ? rows : !has(a.labels, label) ? columns : batch;
    if (!has(role, label)) role.push_back(label);
  }
  const auto shapeOf = [&](const Labels& labels) {
    Shape shape;
    for (const int label : labels) shape.push_back(a.lengthOf(label) == 1 ? b.lengthOf(label) : a.lengthOf(label));
    return shape;
  };
  const auto positions = [&](const Factor& factor, const Labels& labels) {
    return Positions(shapeOf(labels), factor.stridesOf(labels));
  };

  const Labels labels = joined(joined(batch, rows), columns);
  if (summed.empty() && !datapath.floatSums) {
    return {multiplyEach(workers, {a.arranged(workers, labels), b.arranged(workers, labels)}, shapeOf(labels)), labels};
  }
  Tensor y(a.tensor.dtype(), shapeOf(labels));
  if (a.tensor.size() == 0 || b.tensor.size() == 0) {
    clear(y);
    return {y, labels};
  }
  Product product{.a = {Source::of(a.tensor), positions(a, rows), positions(a, summed)},
                  .b = {Source::of(b.tensor), positions(b, summed), positions(b, columns)},
                  .out = Sink::of(y),
                  .outRowStride = elementCount(shapeOf(columns)),
                  .batch = elementCount(shapeOf(batch))};
  product.basesOf = [inA = positions(a, batch), inB = positions(b, batch), size = y.size() / product.batch](Index i) {
    return Product::Bases{.a = inA[i], .b = inB[i], .out = i * size};
  };
  multiply(workers, product, datapath);
  return {y, labels};
}

void einsum(const Equation& equation, Operands& io) {
  const DType dtype = io.input(0).dtype();
  const bool widens = io.inputCount() > 2 && kFloatTypes.contains(dtype);
  std::vector<Factor> factors;
  int unnamedAxes = 0;
  for (int i = 0; i < io.inputCount(); ++i) {
    const int own = io.input(i).rank() - lettersIn(equation.inputs[i]);
    unnamedAxes = std::max(unnamedAxes, own);
    factors.push_back(
        {widens ? Array(io, i).atLeastFloat32().tensor() : io.input(i), labelsOf(equation.inputs[i], own)});
  }
  const Labels output = labelsOf(equation.output, unnamedAxes);

  Factor result = factors.size() == 1 ? reduce(io.workers(), factors.front(), output, io.datapath()) : factors.front();
  for (std::size_t i = 1; i < factors.size(); ++i) {
    Labels kept = output;
    for (const Factor& later : std::span(factors).subspan(i + 1)) kept = joined(kept, later.labels);
    const auto shortened = [&](const Factor& x, const Factor& other) {
      return io.datapath().floatSums ? x : condensed(io.workers(), x, other, kept);
    };
    result = contract(io.workers(), shortened(result, factors[i]), shortened(factors[i], result), kept, io.datapath());
  }
  steps::setOutput(io, 0, {io.workers(), result.arranged(io.workers(), output)}, dtype);
}

template <int Rank, DType T>
struct OpEinsum final : EinsumNode {
  void eval(Operands& io) const override { einsum(equation, io); }
};

// The length of each of one operand's labels.
std::map<int, Dim> checkedLengths(const TensorInfo& operand, const Labels& labels) {
  std::map<int, Dim> lengths;
  for (int axis = 0; axis < operand.rank(); ++axis) {
    Dim& length = lengths[labels[axis]];
    require(length.mayBe(operand[axis]), "einsum.size", "{} stands for both {} and {} in one operand",
            nameOf(labels[axis]), length.text(), operand[axis].text());
    length = length.orElse(operand[axis]);
  }
  return lengths;
}

}  // namespace

void EinsumNode::checkTensorAttributes(Validation& v) const {
  require(std::ssize(equation.inputs) == v.inputCount(), "einsum.operands", "the equation has {} terms for {} inputs",
          equation.inputs.size(), v.inputCount());
  Dim unnamedAxes = std::ranges::any_of(equation.inputs, hasEllipsis) ? Dim() : Dim(0);
  std::map<int, Dim> lengths;
  for (int i = 0; i < v.inputCount(); ++i) {
    const TensorInfo& operand = v.input(i);
    const std::string& term = equation.inputs[i];
    if (!operand.hasRank()) continue;
    const int own = operand.rank() - lettersIn(term);
    require(hasEllipsis(term) ? own >= 0 : own == 0, "einsum.rank",
            "input {} has shape {}, but its term has {} letters", i, operand.shapeText(), lettersIn(term));
    if (hasEllipsis(term)) {
      require(unnamedAxes.mayBe(own), "einsum.ellipsis", "the ellipsis stands for both {} and {} axes",
              unnamedAxes.text(), own);
      unnamedAxes = own;
    }
    for (const auto& [label, length] : checkedLengths(operand, labelsOf(term, own))) {
      Dim& common = lengths.try_emplace(label, 1).first->second;
      require(common.is(1) || length.is(1) || common.mayBe(length), "einsum.size", "{} stands for both {} and {}",
              nameOf(label), common.text(), length.text());
      common = broadcast({common}, {length}).front();
    }
  }

  const DType dtype = v.input(0).dtype;
  if (!unnamedAxes.isKnown() && hasEllipsis(equation.output)) return v.setOutput(0, dtype);
  Dims shape;
  for (const int label : labelsOf(equation.output, static_cast<int>(*unnamedAxes.orElse(0)))) {
    shape.push_back(lengths[label].is(1) && !v.allHaveRank() ? Dim() : lengths[label]);
  }
  v.setOutput(0, dtype, shape);
}

// On operands of ones, it counts its terms. Each operand past the second adds a result of the tensor's own type.
ErrorBound EinsumNode::errorBound(const Evaluation& e) const {
  if (!kFloatTypes.contains(e.result.dtype())) return {};
  Inputs ones = e.inputs;
  for (Value& operand : ones)
    operand = e.mapped(operand.tensor(), [](std::span<double> x) { std::ranges::fill(x, 1); });
  ErrorBound bound = sumBound(*this, e, largestMagnitude(e.evaluate(*this, ones)));
  bound.steps = std::max(static_cast<double>(ones.size()) - 2, 0.0);
  return bound;
}

GOLDREF_INSTANTIATE(EinsumNode, OpEinsum, Stepped, AnyRank, kNumberTypes)

}  // namespace goldref
