// Gaussian elimination with partial pivoting, in float64.
#include <cmath>

#include "numeric/convert.h"
#include "ops/algebra/nodes.h"
#include "ops/op.h"

namespace goldref {
namespace {

// A product of doubles that keeps its exponent apart, so that only its final value can overflow or underflow.
class ScaledProduct {
 public:
  void multiplyBy(double factor) { fraction_ = fractionOf(fraction_ * fractionOf(factor)); }

  // An exact zero is +0.
  [[nodiscard]] double value() const {
    constexpr Index kOutOfRange = 4096;
    return std::ldexp(fraction_ + 0.0, static_cast<int>(std::clamp(exponent_, -kOutOfRange, kOutOfRange)));
  }

 private:
  double fractionOf(double x) {
    int exponent = 0;
    if (std::isfinite(x)) x = std::frexp(x, &exponent);
    exponent_ += exponent;
    return x;
  }

  double fraction_ = 1;
  Index exponent_ = 0;
};

// Overwrites the matrix.
double determinantOf(double* matrix, Index n) {
  ScaledProduct product;
  for (Index k = 0; k < n; ++k) {
    double* const top = matrix + k * n;
    double* largest = top;
    for (Index i = k + 1; i < n; ++i) {
      if (std::abs(matrix[i * n + k]) > std::abs(largest[k])) largest = matrix + i * n;
    }
    if (largest != top) std::swap_ranges(top, top + n, largest);
    const double pivot = top[k];
    product.multiplyBy(largest != top ? -pivot : pivot);
    for (Index i = k + 1; i < n; ++i) {
      double* const row = matrix + i * n;
      // Going on past a zero pivot lets a NaN anywhere reach the result.
      const double factor = pivot == 0 ? row[k] : row[k] / pivot;
      for (Index j = k + 1; j < n; ++j) row[j] -= factor * top[j];
    }
    Heartbeat::beatOnThisThread();
  }
  return product.value();
}

void determinants(Operands& io) {
  const Tensor& x = io.input(0);
  const Index n = x.shape().back();
  const Sink y = Sink::of(io.output(0));
  io.workers().share(y.count, static_cast<double>(n * n) * static_cast<double>(n) + 50, [&](Range members) {
    Tensor copy(DType::Float64, {n, n});
    double* const matrix = copy.elements<double>().data();
    for (Index i = members.begin; i < members.end(); ++i) {
      widen(Source::of(x, i * copy.size()), copy.size(), matrix);
      const double determinant = determinantOf(matrix, n);
      narrow(&determinant, y.part({i, 1}));
    }
  });
}

template <int Rank, DType T>
struct OpDet final : DetNode {
  void eval(Operands& io) const override { determinants(io); }
};

}  // namespace

void DetNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  if (!x.hasRank()) return v.setOutput(0, x.dtype);
  require(x.rank() >= 2 && x[x.rank() - 2].mayBe(x[x.rank() - 1]), "det.square",
          "the input has shape {}, but must end in two equal dimensions", x.shapeText());
  v.setOutput(0, x.dtype, Dims(x.dims().begin(), x.dims().end() - 2));
}

GOLDREF_INSTANTIATE(DetNode, OpDet, Stepped, AnyRank, kFloatTypes)

}  // namespace goldref
