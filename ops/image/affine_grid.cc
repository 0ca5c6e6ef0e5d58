#include <array>

#include "numeric/convert.h"
#include "numeric/rounding.h"
#include "ops/image/nodes.h"
#include "ops/op.h"

namespace goldref {
namespace {

constexpr Index kMostAxes = 3;

// Point i of an axis lies at (2 i + 1 - length) / span. Over the product of the spans, every coordinate is a whole
// number below the output's size, so the sum of products is exact at a high enough precision; the division comes last.
void affineGrid(const AffineGridNode& node, Operands& io) {
  Tensor& y = io.output(0);
  const Index rank = y.shape().back();
  const Shape lengths(y.shape().rbegin() + 1, y.shape().rend() - 1);  // x first
  const auto spanOf = [&](Index length) { return std::max<Index>(1, node.alignsCorners ? length - 1 : length); };
  Index denominator = 1;
  for (const Index length : lengths) denominator *= spanOf(length);
  std::vector<std::vector<double>> numerators;
  for (const Index length : lengths) {
    std::vector<double>& axis = numerators.emplace_back();
    const Index others = denominator / spanOf(length);
    for (Index i = 0; i < length; ++i) axis.push_back(static_cast<double>((2 * i + 1 - length) * others));
  }
  std::vector<double> theta(io.input(0).size());
  widen(Source::of(io.input(0)), std::ssize(theta), theta.data());

  io.workers().share(y.size() / rank, 20 * static_cast<double>(rank), [&](Range range) {
    std::array<Index, kMostAxes + 1> place{};  // the last is the image
    for (Index axis = 0, rest = range.begin; axis <= rank; ++axis) {
      place[axis] = axis < rank ? rest % lengths[axis] : rest;
      if (axis < rank) rest /= lengths[axis];
    }
    std::array<std::array<double, kChunk>, kMostAxes + 1> factors;
    std::array<std::array<double, kChunk>, kMostAxes> coordinates;
    for (const Range points : chunksOf(range, kChunk / rank)) {
      for (Index i = 0; i < points.count * rank;) {
        for (Index row = 0; row < rank; ++row, ++i) {
          const double* const weights = &theta[(place[rank] * rank + row) * (rank + 1)];
          for (Index axis = 0; axis <= rank; ++axis) factors[axis][i] = weights[axis];
          for (Index axis = 0; axis < rank; ++axis) coordinates[axis][i] = numerators[axis][place[axis]];
        }
        for (Index axis = 0; ++place[axis] == (axis < rank ? lengths[axis] : 0); ++axis) place[axis] = 0;
      }
      roundOnce(Sink::of(y).part({points.begin * rank, points.count * rank}), [&]<class R>() {
        return [&](Range part) {
          const auto load = [&](const auto& numbers) { return R::load({DType::Float64, numbers.data()}, part); };
          const R whole = static_cast<double>(denominator);
          const R turned =
              sumAcross<R>(rank, [&](Index axis) { return load(factors[axis]) * load(coordinates[axis]); });
          return (turned + load(factors[rank]) * whole + 0) / whole;
        };
      });
    }
  });
}

template <int Rank, DType T>
struct OpAffineGrid final : AffineGridNode {
  void eval(Operands& io) const override { affineGrid(*this, io); }
};

}  // namespace

void AffineGridNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& theta = v.input(0);
  const Dim length = checkedListLength(v.input(1), "size");
  const std::optional<Shape> size = v.integers(1);
  const auto fits = [&](Index rank) { return length.mayBe(rank + 2) && theta.mayHaveShape({Dim(), rank, rank + 1}); };
  require(fits(2) || fits(3), "grid.theta",
          "theta {} and a size of {} entries must be [N, 2, 3] and 4, or [N, 3, 4] and 5", theta.shapeText(),
          length.text());
  if (fits(2) && fits(3)) return v.setOutput(0, theta.dtype);
  const Index rank = fits(2) ? 2 : 3;
  Dims shape(rank + 2);
  shape.front() = theta.hasRank() ? theta[0] : Dim();
  shape.back() = rank;
  if (size) {
    require(std::ranges::min(*size) >= 0, "shape.negative", "size {} has a negative entry", toText(*size));
    require(shape[0].mayBe(size->front()), "grid.theta", "theta {} does not have the batch of size {}",
            theta.shapeText(), toText(*size));
    shape.front() = size->front();
    std::copy(size->begin() + 2, size->end(), shape.begin() + 1);
  }
  v.setOutput(0, theta.dtype, shape);
}

GOLDREF_INSTANTIATE(AffineGridNode, OpAffineGrid, RoundedOnce, AnyRank, kFloatTypes)

}  // namespace goldref
