// Operators that select, join, replace and rescale features.
#include <array>
#include <cmath>
#include <utility>

#include "numeric/arithmetic.h"
#include "numeric/convert.h"
#include "numeric/rounding.h"
#include "ops/elementwise/broadcast.h"
#include "ops/ml/nodes.h"
#include "ops/ml/rows.h"

namespace goldref::ml {
namespace {

template <int Rank, DType T>
struct OpFeatureExtractor final : FeatureExtractorNode {
  void eval(Operands& io) const override {
    const Tensor& x = io.input(0);
    const std::span indices = io.input(1).elements<Index>();
    const Index count = std::ssize(indices);
    const Sink y = Sink::of(io.output(0));
    io.workers().share(y.count / count, static_cast<double>(count + 10), [&](Range rows) {
      for (Index row = rows.begin; row < rows.end(); ++row) {
        const Source picked{x.dtype(), x.data(), 1, indices.data()};
        copyElements(picked.shifted(row * x.shape().back()), y.part({row * count, count}));
      }
    });
  }
};

template <int Rank, DType T>
struct OpFeatureVectorizer final : FeatureVectorizerNode {
  void eval(Operands& io) const override {
    Tensor& y = io.output(0);
    if (widths) clear(y);
    Index column = 0;
    for (int i = 0; i < io.inputCount(); ++i) {
      const Tensor x = convertedTo(DType::Float32, asRows(io.input(i)));
      const Index own = x.shape()[1];
      const Index width = widths ? (*widths)[i] : own;
      copyStrided(io.workers(), {y.shape()[0], std::min(own, width)}, x, {{own, 1}}, y, {{y.shape()[1], 1}, column});
      column += width;
    }
  }
};

// A large int64 is widened by rounding to odd, which keeps its order with every float32.
template <int Rank, DType T>
struct OpBinarizer final : BinarizerNode {
  void eval(Operands& io) const override {
    forEachPart(io.workers(), io.input(0), io.output(0), 1, [limit = threshold](const Source& x, const Sink& y) {
      std::array<double, kChunk> values;
      for (const Range chunk : chunksOf({0, y.count}, kChunk)) {
        widen(x.from(chunk.begin), chunk.count, values.data());
        std::transform(values.begin(), values.begin() + chunk.count, &y.at<Storage<T>>(chunk.begin),
                       [limit](double value) { return value > limit ? Storage<T>{1} : Storage<T>{0}; });
      }
    });
  }
};

// A parameter of each feature, or of all, repeated so that it lines up with a chunk that runs across rows.
class Repeated {
 public:
  Repeated(const Tensor& parameter, DType dtype) : period_(parameter.size()), values_(dtype, {period_ + kChunk}) {
    for (const Range part : chunksOf({0, values_.size()}, period_)) {
      convert(Source::of(parameter), Sink::of(values_).part(part));
    }
  }

  [[nodiscard]] Source from(Index element) const { return Source::of(values_, element % period_); }

 private:
  Index period_;
  Tensor values_;
};

template <int Rank, DType T>
struct OpImputer final : ImputerNode {
  using Element = Storage<T>;

  [[nodiscard]] auto missingTest() const {
    if constexpr (kFloatTypes.contains(T)) {
      return [mark = static_cast<Element>(replacedFloat), isNan = std::isnan(replacedFloat)](Element x) {
        return isNan ? std::isnan(x) : x == mark;
      };
    } else {
      return [mark = replacedInteger](Element x) { return x == mark; };
    }
  }

  void eval(Operands& io) const override {
    const std::span x = io.input(0).elements<Element>();
    const std::span y = io.output(0).elements<Element>();
    const Repeated substitutes(imputed, T);
    io.workers().share(std::ssize(x), 1, [&](Range part) {
      for (const Range chunk : chunksOf(part, kChunk)) {
        std::transform(
            x.begin() + chunk.begin, x.begin() + chunk.end(), &substitutes.from(chunk.begin).template at<Element>(0),
            y.begin() + chunk.begin,
            [isMissing = missingTest()](Element own, Element other) { return isMissing(own) ? other : own; });
      }
    });
  }
};

// Both steps are exact at a high enough precision.
void scale(const ScalerNode& node, Operands& io) {
  const Repeated offsets(node.offsets, DType::Float64);
  const Repeated scales(node.scales, DType::Float64);
  const Source x = Source::of(io.input(0));
  const Sink y = Sink::of(io.output(0));
  io.workers().share(y.count, 3, [&](Range part) {
    roundOnce(y.part(part), [&]<class R>() {
      return [&](Range range) {
        const Index first = part.begin + range.begin;
        const auto load = [&](const Source& source) { return R::load(source, {0, range.count}); };
        return (load(x.from(first)) - load(offsets.from(first))) * load(scales.from(first));
      };
    });
  });
}

template <int Rank, DType T>
struct OpScaler final : ScalerNode {
  void eval(Operands& io) const override { scale(*this, io); }
};

// The norm of a row, or 1 if that is zero. sum(f) adds f(element) over the row. Only a root and the one
// division are ever inexact; a root is exact if it is rational, so the last tier ends.
template <Reals R, class Sum>
R divisorOf(NormalizerNode::Norm norm, const Source& maxima, Range rows, const Sum& sum) {
  using enum NormalizerNode::Norm;
  const R size = norm == Max  ? R::load(maxima, rows)
                 : norm == L1 ? sum([](const R& x) { return abs(x); })
                              : sqrt(sum([](const R& x) { return square(x); }));
  return ifNegative(0 - abs(size), size, size + 1);
}

void normalizeLongRow(NormalizerNode::Norm norm, const Source& x, const Source& max, const Sink& y) {
  roundOnce(y, [&]<class R>() {
    const auto sum = [&](auto f) { return sumAlong<R>(y.count, [&](Range part) { return f(R::load(x, part)); }); };
    return [&x, divisor = divisorOf<R>(norm, max, {0, 1}, sum)](Range part) { return R::load(x, part) / divisor; };
  });
}

// Vectors run across a chunk of rows. The first tier takes each column whole, so the columns share its divisors.
void normalizeShortRows(NormalizerNode::Norm norm, const Tensor& x, const Source& maxima, Range rows, Tensor& y) {
  const Index width = x.shape()[1];
  const auto divisors = [&]<class R>(Range own) {
    return divisorOf<R>(norm, maxima, own, [&](auto f) {
      return sumAcross<R>(width, [&](Index i) { return f(R::load(Source::of(x, i, width), own)); });
    });
  };
  const Balls<1> shared = divisors.operator()<Balls<1>>(rows);
  std::array<float, kChunk> results;
  float* const first = &y.elements<float>()[rows.begin * width];
  for (Index column = 0; column < width; ++column) {
    roundOnce({DType::Float32, results.data(), rows.count}, [&]<class R>() {
      return [&](Range part) {
        const Range own{rows.begin + part.begin, part.count};
        const R elements = R::load(Source::of(x, column, width), own);
        if constexpr (std::same_as<R, Balls<1>>) {
          return elements / shared;
        } else {
          return elements / divisors.operator()<R>(own);
        }
      };
    });
    for (Index i = 0; i < rows.count; ++i) first[i * width + column] = results[i];
  }
}

void normalize(NormalizerNode::Norm norm, Operands& io) {
  constexpr Index kShortRow = 48;
  const Tensor x = asRows(io.input(0));
  const Index width = x.shape()[1];
  Tensor maxima(x.dtype(), {x.shape()[0]});
  Tensor& y = io.output(0);
  io.workers().share(x.shape()[0], static_cast<double>(4 * width + 100), [&](Range rows) {
    for (Index row = rows.begin; row < rows.end(); ++row) {
      const Source own = Source::of(x, row * width);
      if (norm == NormalizerNode::Norm::Max) fold(Arithmetic::Max, own, width, Sink::of(maxima).part({row, 1}));
      if (width > kShortRow)
        normalizeLongRow(norm, own, Source::of(maxima, row), Sink::of(y).part({row * width, width}));
    }
    if (width > kShortRow) return;
    for (const Range chunk : chunksOf(rows, kChunk)) normalizeShortRows(norm, x, Source::of(maxima), chunk, y);
  });
}

template <int Rank, DType T>
struct OpNormalizer final : NormalizerNode {
  void eval(Operands& io) const override { normalize(norm, io); }
};

void requirePerFeature(const Tensor& parameter, std::string_view name, const TensorInfo& x) {
  const Dim features = !x.hasRank() ? Dim() : x.rank() == 0 ? 1 : x.dims().back();
  require(parameter.size() == 1 || features.mayBe(parameter.size()), "ml.features",
          "there are {} {}, but input {} needs one, or one for each feature", parameter.size(), name, x.shapeText());
}

}  // namespace

void FeatureExtractorNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  const TensorInfo& indices = v.input(1);
  if (!x.hasRank()) return v.setOutput(0, x.dtype);
  require(x.rank() > 0, "ml.rank", "the input must not be a scalar");
  if (const Value* const known = v.value(1); known != nullptr && x.dims().back().isKnown()) {
    for (const Index index : known->tensor().elements<Index>()) {
      require(index >= 0 && index < *x.dims().back(), "gather.index", "index {} is outside [0, {}] on the last axis",
              index, *x.dims().back() - 1);
    }
  }
  Dims shape = x.rank() == 1 ? Dims{1} : Dims(x.dims().begin(), x.dims().end() - 1);
  shape.push_back(indices.hasRank() ? productOf(indices.dims()) : Dim());
  v.setOutput(0, x.dtype, shape);
}

void FeatureVectorizerNode::checkTensorAttributes(Validation& v) const {
  if (widths) {
    require(std::ssize(*widths) == v.inputCount() && std::ranges::min(*widths) >= 0, "ml.length",
            "inputdimensions {} must be the sizes of the {} inputs", toText(*widths), v.inputCount());
  }
  Dim rows;
  Dim columns = 0;
  for (int i = 0; i < v.inputCount(); ++i) {
    const RowDims own = checkedRows(v.input(i));
    require(rows.mayBe(own.rows), "concat.shapes", "input {} has {} rows, but those before it have {}", i,
            own.rows.text(), rows.text());
    rows = rows.orElse(own.rows);
    columns = columns + (widths ? (*widths)[i] : own.features);
  }
  v.setOutput(0, DType::Float32, Dims{rows, columns});
}

void BinarizerNode::checkTensorAttributes(Validation& v) const { v.setOutput(0, v.input(0).dtype, v.input(0).shape); }

void ImputerNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  require(x.dtype == DType::Undefined || kFloatTypes.contains(x.dtype) == kFloatTypes.contains(imputed.dtype()),
          "ml.imputed", "the input is {}, but the imputed values are {}", x.dtype, imputed.dtype());
  if (x.dtype == DType::Int32) {
    for (const Index value : imputed.elements<Index>()) {
      require(std::in_range<std::int32_t>(value), "ml.imputed", "the imputed value {} does not fit int32", value);
    }
  }
  requirePerFeature(imputed, "imputed values", x);
  v.setOutput(0, x.dtype, x.shape);
}

void ScalerNode::checkTensorAttributes(Validation& v) const {
  require(offsets.size() == scales.size(), "ml.length", "there are {} offsets, but {} scales", offsets.size(),
          scales.size());
  requirePerFeature(scales, "scales", v.input(0));
  v.setOutput(0, DType::Float32, v.input(0).shape);
}

void NormalizerNode::checkTensorAttributes(Validation& v) const {
  checkedRows(v.input(0));
  v.setOutput(0, DType::Float32, v.input(0).shape);
}

GOLDREF_INSTANTIATE(BinarizerNode, OpBinarizer, Exact, AnyRank, kFeatureTypes)
GOLDREF_INSTANTIATE(FeatureExtractorNode, OpFeatureExtractor, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(FeatureVectorizerNode, OpFeatureVectorizer, RoundedOnce, AnyRank, kFeatureTypes)
GOLDREF_INSTANTIATE(ImputerNode, OpImputer, Exact, AnyRank, kFeatureTypes)
GOLDREF_INSTANTIATE(NormalizerNode, OpNormalizer, RoundedOnce, AnyRank, kFeatureTypes)
GOLDREF_INSTANTIATE(ScalerNode, OpScaler, RoundedOnce, AnyRank, kFeatureTypes)

}  // namespace goldref::ml
