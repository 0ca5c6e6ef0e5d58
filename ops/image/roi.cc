// Pooling over regions of interest.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <ranges>

#include "numeric/convert.h"
#include "ops/image/stencils.h"

namespace goldref {
namespace {

// x1, y1, x2, y2.
using Corners = std::array<double, 4>;

// Nothing if one of them is not finite.
std::optional<Corners> cornersAt(const Source& source, double scale) {
  constexpr double kFarthest = 0x1p40;  // so that counts of pixels and samples are exact in every type
  Corners corners{};
  widen(source, std::ssize(corners), corners.data());
  if (!std::ranges::all_of(corners, [](double corner) { return std::isfinite(corner); })) return std::nullopt;
  for (const double corner : corners) {
    if (std::abs(corner * scale) <= kFarthest) continue;
    fail(Status::Unsupported, "limit.size", "a region's corner at {} lies beyond 2^40", corner * scale);
  }
  return corners;
}

// Propagates NaN, and puts -0 below +0.
class Maximum {
 public:
  void add(double value) {
    largest_ = std::max(largest_, value);
    hasNan_ |= std::isnan(value);
    hasPositiveZero_ |= std::bit_cast<std::uint64_t>(value) == 0;
  }

  [[nodiscard]] double value() const { return hasNan_ ? NAN : largest_ == 0 && hasPositiveZero_ ? 0 : largest_; }

 private:
  double largest_ = -HUGE_VAL;
  bool hasNan_ = false;
  bool hasPositiveZero_ = false;
};

// Calls pool(region, corners, out) for each region that has a place, and zeroes the others.
void forEachRegion(const RoiNode& node, Operands& io, FunctionRef<void(Index, const Corners&, const Sink&)> pool) {
  const Tensor& regions = io.input(1);
  reportLostCoordinates(io, regions, "rois", false);
  const Sink y = Sink::of(io.output(0));
  const Index size = y.count / regions.shape()[0];
  io.workers().share(regions.shape()[0], 30 * static_cast<double>(size), [&](Range range) {
    for (Index i = range.begin; i < range.end(); ++i) {
      const Sink out = y.part({i * size, size});
      if (const auto corners = cornersAt(Source::of(regions, (i + 1) * regions.shape()[1] - 4), node.scale)) {
        pool(i, *corners, out);
      } else {
        std::memset(out.data, 0, size * bytesOf(out.dtype));
      }
    }
  });
}

// Writes the maximum of each bin of each channel, which terms(plane, bin) gives.
template <class Terms>
void poolMaxima(const Tensor& x, Index image, const Sink& out, const Terms& terms) {
  const Index channels = x.shape()[1];
  const Index bins = out.count / channels;
  std::vector<double> maxima(bins);
  visitDType<DTypeSet{DType::Float32, DType::Float64}>(x.dtype(), [&]<DType T>(DTypeTag<T>) {
    for (Index channel = 0; channel < channels; ++channel) {
      const auto* const plane =
          x.elements<Storage<T>>().data() + (image * channels + channel) * x.shape()[2] * x.shape()[3];
      for (Index bin = 0; bin < bins; ++bin) maxima[bin] = terms(plane, bin).value();
      narrow(maxima.data(), out.part({channel * bins, bins}));
    }
  });
}

// The samples of RoiAlign's bins along one axis.
struct Side {
  Side(const RoiAlignNode& node, double from, double to, Index binCount, Index length, Index stride) {
    const double shift = node.shiftsByHalf ? 0.5 : 0;
    const double start = from * node.scale - shift;
    const double extent = to * node.scale - shift - start;
    const double bin = (node.shiftsByHalf ? extent : std::max(extent, 1.0)) / static_cast<double>(binCount);
    samples = node.samples > 0 ? node.samples : std::max<Index>(0, static_cast<Index>(std::ceil(bin)));
    for (Index i = 0; i < binCount; ++i) {
      const auto placeOf = [&](Index sample) {
        return start + static_cast<double>(i) * bin +
               (static_cast<double>(sample) + 0.5) * bin / static_cast<double>(samples);
      };
      // Places are monotonic, so bisection finds those in [-1, length] however far the region reaches.
      const auto isBefore = [&](Index sample) {
        return bin < 0 ? placeOf(sample) > static_cast<double>(length) : placeOf(sample) < -1;
      };
      const auto all = std::views::iota(Index{0}, length == 0 ? 0 : samples);
      Taps& taps = bins.emplace_back();
      Index weights = 0;
      for (Index sample = std::ranges::partition_point(all, isBefore) - all.begin(); sample < std::ssize(all);
           ++sample) {
        const double place = placeOf(sample);
        if (place < -1 || place > static_cast<double>(length)) break;
        const double x = std::clamp(place, 0.0, static_cast<double>(length - 1));
        forLinearNeighbours(static_cast<Index>(x), x - std::floor(x), [&](Index index, double weight) {
          if (weight == 0) return;
          ++weights;
          if (node.takesMaximum) return taps.push_back({index * stride, weight});
          addTap(taps, index * stride, weight);
        });
      }
      hasZeroWeight.push_back(samples == 0 || weights / 2 < samples);
    }
  }

  Index samples;
  std::vector<Taps> bins;
  std::vector<bool> hasZeroWeight;
};

void roiAlign(const RoiAlignNode& node, Operands& io) {
  const Tensor x = asFloats(io.workers(), io.input(0));
  const Index channels = x.shape()[1];
  const Index size = x.shape()[2] * x.shape()[3];
  forEachRegion(node, io, [&](Index region, const Corners& corners, const Sink& out) {
    const Index image = io.input(2).elements<Index>()[region];
    const Side down(node, corners[1], corners[3], node.bins[0], x.shape()[2], x.shape()[3]);
    const Side across(node, corners[0], corners[2], node.bins[1], x.shape()[3], 1);
    Stencils bins;
    std::vector<Maximum> floors;
    std::array<Taps, 2> sides;
    for (Index row = 0; row < node.bins[0]; ++row) {
      sides[0] = down.bins[row];
      for (Index column = 0; column < node.bins[1]; ++column) {
        sides[1] = across.bins[column];
        bins.addProduct(sides);
        floors.emplace_back();
        if (down.hasZeroWeight[row] || across.hasZeroWeight[column]) floors.back().add(0);
      }
    }
    if (node.takesMaximum) {
      return poolMaxima(x, image, out, [&](const auto* plane, Index bin) {
        Maximum maximum = floors[bin];
        for (const Tap& tap : bins[bin]) maximum.add(tap.weight * plane[tap.offset]);
        return maximum;
      });
    }
    const double count = std::max(1.0, static_cast<double>(down.samples) * static_cast<double>(across.samples));
    bins.applyToPlanes(Source::of(x, image * channels * size), size, channels, [&](Index channel, double* sums) {
      std::transform(sums, sums + bins.size(), sums, [count](double sum) { return sum / count; });
      narrow(sums, out.part({channel * bins.size(), bins.size()}));
    });
  });
}

// The exact product, with halves rounded away from zero.
Index nearestPixel(double corner, double scale) {
  const double product = corner * scale;
  const bool fallsShort = std::fma(std::abs(corner), std::abs(scale), -std::abs(product)) < 0;
  const bool looksHalf = std::abs(product - std::trunc(product)) == 0.5;
  return static_cast<Index>(looksHalf && fallsShort ? std::trunc(product) : std::round(product));
}

// The pixels of MaxRoiPool's bins along one axis.
std::vector<Range> pixelsOfBins(Index first, Index last, Index bins, Index length) {
  const Index extent = std::max<Index>(last - first + 1, 1);
  std::vector<Range> ranges;
  for (Index i = 0; i < bins; ++i) {
    const Index end = std::clamp<Index>(first + ceilDivide(checkedMultiply(i + 1, extent), bins), 0, length);
    const Index begin = std::clamp<Index>(first + i * extent / bins, 0, length);
    ranges.push_back({begin, end - begin});
  }
  return ranges;
}

void maxRoiPool(const MaxRoiPoolNode& node, Operands& io) {
  const Tensor x = asFloats(io.workers(), io.input(0));
  const Index width = x.shape()[3];
  forEachRegion(node, io, [&](Index region, const Corners& corners, const Sink& out) {
    const auto pixel = [&](int corner) { return nearestPixel(corners[corner], node.scale); };
    const std::vector<Range> across = pixelsOfBins(pixel(0), pixel(2), node.bins[1], width);
    std::vector<std::pair<Range, Range>> bins;
    for (const Range rows : pixelsOfBins(pixel(1), pixel(3), node.bins[0], x.shape()[2])) {
      for (const Range columns : across) bins.emplace_back(rows, columns);
    }
    const auto image = static_cast<Index>(widened(Source::of(io.input(1)), 5 * region));
    poolMaxima(x, image, out, [&](const auto* plane, Index bin) {
      const auto [rows, columns] = bins[bin];
      Maximum maximum;
      if (rows.count == 0 || columns.count == 0) maximum.add(0);
      for (Index row = rows.begin; row < rows.end(); ++row) {
        for (Index column = columns.begin; column < columns.end(); ++column) maximum.add(plane[row * width + column]);
      }
      return maximum;
    });
  });
}

template <int Rank, DType T>
struct OpRoiAlign final : RoiAlignNode {
  void eval(Operands& io) const override { roiAlign(*this, io); }
};

template <int Rank, DType T>
struct OpMaxRoiPool final : MaxRoiPoolNode {
  void eval(Operands& io) const override { maxRoiPool(*this, io); }
};

// Each region has `columns` numbers.
Dims checkedPooledShape(const RoiNode& node, const Validation& v, Index columns) {
  const TensorInfo& x = v.input(0);
  const TensorInfo& regions = v.input(1);
  require(node.bins.size() == 2 && std::ranges::min(node.bins) > 0, "attribute.value",
          "the pooled shape {} must be a positive height and width", toText(node.bins));
  require(std::isfinite(node.scale), "attribute.value", "spatial_scale is {}", node.scale);
  require(x.mayHaveRank(4), "roi.shape", "the input must be [N, C, H, W], but has shape {}", x.shapeText());
  require(regions.mayHaveShape({Dim(), columns}), "roi.shape", "'rois' must have {} columns, but has shape {}", columns,
          regions.shapeText());
  return {regions.hasRank() ? regions[0] : Dim(), x.hasRank() ? x[1] : Dim(), node.bins[0], node.bins[1]};
}

// Every `stride`th element of an input says which image a region lies in.
void checkImages(Validation& v, int input, Index stride) {
  const Value* const list = v.value(input);
  if (list == nullptr) return;
  const Dim batch = v.input(0).hasRank() ? v.input(0)[0] : Dim();
  for (Index i = 0; i < list->tensor().size() / stride; ++i) {
    const double image = widened(Source::of(list->tensor()), i * stride);
    const bool isInBatch = image >= 0 && (!batch.isKnown() || image < static_cast<double>(*batch));
    if (isInBatch && image == std::trunc(image)) continue;
    fail(Status::Invalid, "roi.batch", "region {} names image {} of a batch of {}", i, image, batch.text());
  }
}

}  // namespace

void RoiAlignNode::checkTensorAttributes(Validation& v) const {
  require(samples >= 0, "attribute.value", "sampling_ratio is {}, but must not be negative", samples);
  constexpr Index kMostSamples = 65536;
  if (samples > kMostSamples)
    fail(Status::Unsupported, "limit.size", "sampling_ratio {} is above {}", samples, kMostSamples);
  Dims shape = checkedPooledShape(*this, v, 4);
  const Dim indices = checkedListLength(v.input(2), "batch_indices");
  require(indices.mayBe(shape[0]), "roi.shape", "there are {} regions, but {} batch indices", shape[0].text(),
          indices.text());
  shape[0] = shape[0].orElse(indices);
  checkImages(v, 2, 1);
  v.setOutput(0, v.input(0).dtype, shape);
}

void MaxRoiPoolNode::checkTensorAttributes(Validation& v) const {
  v.setOutput(0, v.input(0).dtype, checkedPooledShape(*this, v, 5));
  checkImages(v, 1, 5);
}

GOLDREF_INSTANTIATE(RoiAlignNode, OpRoiAlign, Stepped, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(MaxRoiPoolNode, OpMaxRoiPool, Exact, AnyRank, kFloatTypes)

}  // namespace goldref
