// Normalisations without learned parameters.
#include <cmath>

#include "numeric/convert.h"
#include "ops/normalize/moments.h"
#include "ops/normalize/nodes.h"
#include "ops/normalize/rows.h"
#include "ops/op.h"

namespace goldref {
namespace {

bool isAllZero(const Source& x, Index count) {
  for (Index i = 0; i < count; ++i) {
    if (widened(x, i) != 0) return false;
  }
  return true;
}

// The norm is irrational or exact, and the division comes last.
void lpNorm(const LpNormNode& node, Operands& io) {
  const auto normalize = [&](const Source& x, const Sink& y) {
    if (isAllZero(x, y.count)) return setAll(0, y);
    roundOnce(y, [&]<class R>() {
      const R sum = sumAlong<R>(
          y.count, [&](Range range) { return node.p == 1 ? abs(R::load(x, range)) : square(R::load(x, range)); });
      return [&, perNorm = Ratio<R>(1, node.p == 1 ? sum : sqrt(sum))](Range range) {
        return R::load(x, range) * perNorm;
      };
    });
  };
  io.setOutput(0, mapRows(io.workers(), io.input(0), {wrapAxis(node.axis, io.input(0).rank())}, normalize));
}

// (x - mean) / (deviation + epsilon). The root is irrational or exact, and the division comes last.
void meanVarianceNorm(const MeanVarianceNormNode& node, Operands& io) {
  const auto normalize = [&](const Source& x, const Sink& y) {
    roundOnce(y, [&]<class R>() {
      const Moments<R> moments(x, y.count);
      const R divisor = moments.nSpread(0) * node.epsilonDivisor + moments.n * node.epsilon;
      return [moments, factor = Ratio<R>(node.epsilonDivisor, divisor)](Range range) {
        return moments.nDeviations(range) * factor;
      };
    });
  };
  const Tensor& input = io.input(0);
  std::vector<int> axes = checkedAxes(node.axes, input.rank());
  for (int axis = 0; node.axes.empty() && axis < input.rank(); ++axis) axes.push_back(axis);
  io.setOutput(0, mapRows(io.workers(), input, axes, normalize));
}

// The denominator of a small exponent, if that is at most 32. Else 0.
int denominatorOf(double exponent) {
  for (int denominator = 1; denominator <= 32 && exponent <= 64; denominator *= 2) {
    if (exponent * denominator == std::floor(exponent * denominator)) return denominator;
  }
  return 0;
}

// x / (t / size)^beta, where t = size bias + alpha squares is exact at a high enough precision. The result can be
// rational though t / size is no binary fraction. So with |beta| = j / m, the power is taken of t size^(m - 1), which
// is exact whenever it is rational, and size^j makes up for that. No size has an odd factor that is a 64th power, so a
// larger m needs no such care. Nor does an exponent above 64, which leaves too many odd bits for a tie.
template <Reals R>
class LocalResponse {
 public:
  explicit LocalResponse(const LocalResponseNormNode& node)
      : node_(node), exponent_(std::abs(node.beta)), size_(loadOne<R>({DType::Int64, &node.size}, 0)) {
    if (const int m = denominatorOf(std::abs(node.beta)); m != 0) {
      lift_ = pow(size_, R(m));
      liftedPower_ = pow(size_, R(m * std::abs(node.beta)));
    }
  }

  R operator()(const R& x, const R& squares) const {
    const R power = pow((squares * node_.alpha + size_ * node_.bias) * Ratio<R>(lift_, size_), exponent_);
    return node_.beta < 0 ? x * power / liftedPower_ : x * liftedPower_ / power;
  }

 private:
  const LocalResponseNormNode& node_;
  R exponent_;
  R size_;
  R lift_ = 1;
  R liftedPower_ = 1;
};

void localResponseNorm(const LocalResponseNormNode& node, Operands& io) {
  const Tensor& x = io.input(0);
  const AxisSplit split = splitAround(x.shape(), 1, 2);
  const Index positions = split.inner;
  const Sink y = Sink::of(io.output(0));
  const double cycles =
      static_cast<double>(positions + 100) * static_cast<double>(std::min(node.size, split.length) + 20);
  io.workers().share(split.outer * split.length, cycles, [&](Range planes) {
    for (Index plane = planes.begin; plane < planes.end(); ++plane) {
      const Index before = std::min((node.size - 1) / 2, plane % split.length);
      const Index after = std::min(node.size / 2, split.length - 1 - plane % split.length);
      roundOnce(y.part({plane * positions, positions}), [&]<class R>() {
        return [&, respond = LocalResponse<R>(node)](Range range) {
          const auto neighbour = [&](Index i) { return R::load(Source::of(x, (plane + i) * positions), range); };
          return respond(neighbour(0),
                         sumAcross<R>(before + 1 + after, [&](Index i) { return square(neighbour(i - before)); }));
        };
      });
    }
  });
}

template <int Rank, DType T>
struct OpLpNorm final : LpNormNode {
  void eval(Operands& io) const override { lpNorm(*this, io); }
};

template <int Rank, DType T>
struct OpMeanVarianceNorm final : MeanVarianceNormNode {
  void eval(Operands& io) const override { meanVarianceNorm(*this, io); }
};

template <int Rank, DType T>
struct OpLocalResponseNorm final : LocalResponseNormNode {
  void eval(Operands& io) const override { localResponseNorm(*this, io); }
};

}  // namespace

void LpNormNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  if (x.hasRank()) checkedAxis(axis, x.rank());
  v.setOutput(0, x.dtype, x.shape);
}

void MeanVarianceNormNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  if (x.hasRank()) checkedAxes(axes, x.rank());
  v.setOutput(0, x.dtype, x.shape);
}

void LocalResponseNormNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  require(!x.hasRank() || x.rank() >= 2, "norm.rank", "input {} needs a batch and channels", x.shapeText());
  v.setOutput(0, x.dtype, x.shape);
}

GOLDREF_INSTANTIATE(LocalResponseNormNode, OpLocalResponseNorm, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(LpNormNode, OpLpNorm, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(MeanVarianceNormNode, OpMeanVarianceNorm, RoundedOnce, AnyRank, kFloatTypes)

}  // namespace goldref
