// Normalisations whose statistics come from consecutive elements.
#include "core/positions.h"
#include "ops/normalize/moments.h"
#include "ops/normalize/nodes.h"
#include "ops/op.h"

namespace goldref {

void standardize(const Source& x, const Source& scale, const std::optional<Source>& bias, double epsilon,
                 const Sink& y) {
  roundOnce(y, [&]<class R>() {
    const Moments<R> moments(x, y.count);
    return [&, moments, perSpread = Ratio<R>(1, moments.nSpread(epsilon))](Range range) {
      const R scaled = moments.nDeviations(range) * R::load(scale, range) * perSpread;
      return bias ? scaled + R::load(*bias, range) : scaled;
    };
  });
}

namespace {

// X as rows that are normalised one by one.
class Rows {
 public:
  Rows(Operands& io, const Shape& shape, int axis)
      : io_(io), shape_(shape), axis_(axis), split_(splitAround(shape, axis, static_cast<int>(shape.size()))) {}

  // A parameter that broadcasts to X.
  struct Parameter {
    Source operator[](Index row) const { return within.in(origin.shifted(starts[row])); }

    Source origin;
    Positions starts;
    Positions within;
  };

  [[nodiscard]] Parameter parameter(const Tensor& tensor) const {
    const Shape strides = broadcastStrides(tensor.shape(), shape_);
    return {Source::of(tensor),
            {std::span(shape_).first(axis_), std::span(strides).first(axis_)},
            {std::span(shape_).subspan(axis_), std::span(strides).subspan(axis_)}};
  }

  void forEach(FunctionRef<void(Index row, const Source& x, const Sink& y)> visit) const {
    const Sink y = Sink::of(io_.output(0));
    const Index n = split_.length;
    io_.workers().share(split_.outer, static_cast<double>(6 * n + 1000), [&](Range rows) {
      for (Index row = rows.begin; row < rows.end(); ++row)
        visit(row, Source::of(io_.input(0), row * n), y.part({row * n, n}));
    });
  }

 private:
  Operands& io_;
  Shape shape_;
  int axis_;
  AxisSplit split_;
};

Rows trailingRows(const TrailingNormNode& node, Operands& io) {
  return {io, io.input(0).shape(), wrapAxis(node.axis, io.input(0).rank())};
}

void layerNorm(const LayerNormNode& node, Operands& io) {
  const Rows rows = trailingRows(node, io);
  const Rows::Parameter scale = rows.parameter(io.input(1));
  const std::optional bias = io.hasInput(2) ? std::optional(rows.parameter(io.input(2))) : std::nullopt;
  rows.forEach([&](Index row, const Source& x, const Sink& y) {
    standardize(x, scale[row], bias ? std::optional((*bias)[row]) : std::nullopt, node.epsilon, y);
  });
  for (const int output : {1, 2}) {
    if (!io.hasOutput(output)) continue;
    const Sink statistics = Sink::of(io.output(output));
    rows.forEach([&](Index row, const Source& x, const Sink& y) {
      roundOnce(statistics.part({row, 1}), [&]<class R>() {
        return [&, m = Moments<R>(x, y.count)](Range) {
          return output == 1 ? m.nMean / m.n : m.n / m.nSpread(node.epsilon);
        };
      });
    });
  }
}

// x / sqrt(mean x^2 + epsilon) * scale, with the divisor scaled by n so that it is exact whenever it is rational.
void rmsNorm(const RmsNormNode& node, Operands& io) {
  const Rows rows = trailingRows(node, io);
  const Rows::Parameter scale = rows.parameter(io.input(1));
  rows.forEach([&](Index row, const Source& x, const Sink& y) {
    roundOnce(y, [&]<class R>() {
      const R n = static_cast<double>(y.count);
      const R squares = sumAlong<R>(y.count, [&](Range range) { return square(R::load(x, range)); });
      return [&, perRms = Ratio<R>(n, sqrt((squares + n * node.epsilon) * n))](Range range) {
        return R::load(x, range) * R::load(scale[row], range) * perRms;
      };
    });
  });
}

void groupNorm(const GroupNormNode& node, Operands& io) {
  const auto [images, channels, positions] = splitAround(io.input(0).shape(), 1, 2);
  const Index groups = node.groups.value_or(channels);
  const Rows rows(io, {images, groups, channels / groups, positions}, 2);
  const Shape parameterShape{groups, node.scalesWholeGroups ? 1 : channels / groups, 1};
  const Rows::Parameter scale = rows.parameter(io.input(1).reshaped(parameterShape));
  const Rows::Parameter bias = rows.parameter(io.input(2).reshaped(parameterShape));
  rows.forEach(
      [&](Index row, const Source& x, const Sink& y) { standardize(x, scale[row], bias[row], node.epsilon, y); });
}

template <int Rank, DType T>
struct OpLayerNorm final : LayerNormNode {
  void eval(Operands& io) const override { layerNorm(*this, io); }
};

template <int Rank, DType T>
struct OpRmsNorm final : RmsNormNode {
  void eval(Operands& io) const override { rmsNorm(*this, io); }
};

template <int Rank, DType T>
struct OpGroupNorm final : GroupNormNode {
  void eval(Operands& io) const override { groupNorm(*this, io); }
};

}  // namespace

void TrailingNormNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  std::optional<Dims> statisticsShape = x.shape;
  if (statisticsShape) {
    std::fill(statisticsShape->begin() + checkedAxis(axis, x.rank()), statisticsShape->end(), 1);
    requireBroadcastsTo(v.input(1), "the scale", x.dims());
    if (v.hasInput(2)) requireBroadcastsTo(v.input(2), "the bias", x.dims());
  }
  v.setOutput(0, v.input(1).dtype, x.shape);
  v.setOutput(1, statisticsType, statisticsShape);
  v.setOutput(2, statisticsType, statisticsShape);
}

void GroupNormNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  require(!x.hasRank() || x.rank() >= 2, "norm.rank", "input {} needs a batch and channels", x.shapeText());
  const Dim channels = x.hasRank() ? x[1] : Dim();
  if (groups) {
    require(*groups > 0 && (!channels.isKnown() || *channels % *groups == 0), "norm.groups",
            "{} channels do not split into {} groups", channels.text(), *groups);
  }
  const Dim length = groups && scalesWholeGroups ? *groups : channels;
  for (const int i : {1, 2}) {
    require(v.input(i).mayHaveShape({length}), "norm.parameter", "the {} has shape {}, but must be [{}]",
            i == 1 ? "scale" : "bias", v.input(i).shapeText(), length.text());
  }
  v.setOutput(0, x.dtype, x.shape);
}

GOLDREF_INSTANTIATE(GroupNormNode, OpGroupNorm, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(LayerNormNode, OpLayerNorm, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(RmsNormNode, OpRmsNorm, RoundedOnce, AnyRank, kFloatTypes)

}  // namespace goldref
