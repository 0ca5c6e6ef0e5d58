#include <algorithm>

#include "numeric/rounding.h"
#include "ops/image/nodes.h"
#include "ops/op.h"

namespace goldref {
namespace {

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

  // Each coordinate is computed a row at a time, and then interleaved with the others.
  const Index width = lengths[0];
  const Index points = elementCount(lengths);
  const Index rows = points / width;
  Tensor planes(y.dtype(), {y.shape()[0], rank, points});
  io.workers().share(y.size() / width, 500 + 8 * static_cast<double>(width), [&](Range range) {
    for (Index row = range.begin; row < range.end(); ++row) {
      const Source theta = Source::of(io.input(0), row / rows * (rank + 1));
      roundOnce(Sink::of(planes).part({row * width, width}), [&]<class R>() {
        const R whole = static_cast<double>(denominator);
        R shared = loadOne<R>(theta, rank) * whole + 0;
        for (Index axis = 1, rest = row; axis < rank; rest /= lengths[axis++])
          shared = shared + loadOne<R>(theta, axis) * numerators[axis][rest % lengths[axis]];
        return [&, whole, shared, slope = loadOne<R>(theta, 0)](Range part) {
          return (slope * R::load({DType::Float64, numerators[0].data()}, part) + shared) / whole;
        };
      });
    }
  });
  copyStrided(io.workers(), planes.shape(), planes, {{rank * points, points, 1}}, y, {{rank * points, 1, rank}});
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
