#include "verif/judge/margin.h"

#include <cmath>
#include <cstring>

namespace goldref {
namespace {

// A disturbance is already several times a typical rounding error. These cover the luck of one sample.
constexpr double kLargestOverSpread = 4;
constexpr double kRmsOverSpread = 2;
constexpr int kBinadesThatExcuse = 12;

constexpr Index kBlock = 32 * Stretch::kLength;

int binadeOf(double x) { return exponentOf(x) + 1023; }

Stretch stretchOf(const Tensor& tensor, Range range) {
  return tensor.size() == 1 ? Stretch(range.count, widened(Source::of(tensor), 0)) : Stretch(Source::of(tensor), range);
}

// The results for fixed blocks, in order, so that no sum depends on the threads.
template <class Result>
std::vector<Result> overBlocks(const Workers& workers, Index count, FunctionRef<void(Range, Result&)> add) {
  std::vector<Result> results(ceilDivide(count, kBlock));
  workers.share(std::ssize(results), 4 * kBlock, [&](Range blocks) {
    for (Index block = blocks.begin; block < blocks.end(); ++block) {
      for (const Range range : chunksOf({block * kBlock, std::min(kBlock, count - block * kBlock)}, Stretch::kLength))
        add(range, results[block]);
    }
  });
  return results;
}

// One stretch of a comparison.
class Pairs {
 public:
  Pairs(const Comparison& comparison, Range range)
      : expected(Source::of(comparison.expected), range),
        actual(Source::of(comparison.actual), range),
        comparison_(comparison),
        range_(range) {}

  // Returns how many expected values lay more than `margins` out.
  Index clip(const Stretch& margins) {
    const auto& ends = comparison_.margin.range;
    if (!ends) return 0;
    const Stretch lows = stretchOf(ends->first, range_);
    const Stretch highs = stretchOf(ends->second, range_);
    const auto clamp = simd::distanceKernels().clamp;
    clamp(actual.data(), lows.data(), highs.data(), margins.data(), range_.count);
    return clamp(expected.data(), lows.data(), highs.data(), margins.data(), range_.count);
  }

  [[nodiscard]] ElementError errorAt(Index i, double radius) const {
    ElementError error{range_.begin + i, expected[i], actual[i], radius};
    if (comparison_.spread != nullptr) error.allowed += comparison_.spread->allowedAt(expected[i], actual[i]);
    error.share = shareOf(error);
    return error;
  }

  Stretch expected;
  Stretch actual;

 private:
  [[nodiscard]] bool hasOtherBits(Index offset) const {
    const DType dtype = comparison_.actual.dtype();
    return dtype == comparison_.expected.dtype() &&
           std::memcmp(Source::of(comparison_.actual).addressOf(offset),
                       Source::of(comparison_.expected).addressOf(offset), bytesOf(dtype)) != 0;
  }

  [[nodiscard]] double shareOf(const ElementError& error) const {
    const auto [offset, y, other, allowed, share] = error;
    const Margin& margin = comparison_.margin;
    if (std::isnan(y) && std::isnan(other)) return 0;
    if (y == other) {
      // A double does not tell all 64-bit integers apart.
      const bool differs =
          (margin.isBitwise || kIntegerTypes.contains(comparison_.actual.dtype())) && hasOtherBits(offset);
      return differs ? 1 / (margin.isBitwise ? 0 : allowed) : 0;
    }
    if (std::isfinite(y) && std::isfinite(other)) return std::isnan(allowed) ? 0 : std::abs(other - y) / allowed;
    if (comparison_.spread != nullptr && std::isinf(comparison_.spread->allowedAt(y, other))) return 1;
    if (margin.units == 0) return HUGE_VAL;
    // A sum whose terms overflow may give anything. Else only the last rounding may tip over the largest number.
    if (std::isfinite(y) && !std::isfinite(allowed)) return 1;
    const double finite = std::isfinite(y) ? std::abs(y) + allowed : std::abs(other) * (1 + 8 * margin.epsilon);
    return y * other > 0 && finite >= margin.largest ? 1 : HUGE_VAL;
  }

  const Comparison& comparison_;
  Range range_;
};

struct Tally : Errors {
  double beyondSquares = 0;  // of what the margins leave for the spread to explain
};

void tally(const Comparison& comparison, Range range, Tally& total) {
  const simd::DistanceKernels& kernels = simd::distanceKernels();
  Pairs pairs(comparison, range);
  Stretch reaches(range.count);
  Stretch radii = comparison.margin.radiiAt(range, pairs.expected, reaches);
  total.sums += kernels.sumPairs(pairs.expected.data(), pairs.actual.data(), range.count);
  if (const Index clipped = pairs.clip(radii); clipped > 0) {
    total.clipped += clipped;
    radii = comparison.margin.radiiAt(range, pairs.expected, reaches);
  }
  const simd::Shares shares =
      kernels.shares(pairs.expected.data(), pairs.actual.data(), reaches.data(), radii.data(), range.count);
  total.excesses += shares.excesses;
  total.excessSquares += shares.excessSquares;
  const DType dtype = comparison.actual.dtype();
  const bool needsBits = comparison.margin.isBitwise || dtype == DType::Int64 || dtype == DType::UInt64;
  if (shares.largest <= 1 && !needsBits) {
    total.largestShare = std::max(total.largestShare, shares.largest);
    return;
  }
  for (Index i = 0; i < range.count; ++i) {
    const double beyond = std::abs(pairs.actual[i] - pairs.expected[i]) - radii[i];
    if (beyond <= 0 && !needsBits) continue;
    const double share = pairs.errorAt(i, radii[i]).share;
    total.wrong += share > 1 ? 1 : 0;
    total.largestShare = std::max(total.largestShare, share);
    if (beyond > 0 && std::isfinite(beyond)) total.beyondSquares += beyond * beyond;
  }
}

}  // namespace

Margin Margin::inUnitsOf(DType dtype) {
  Margin margin;
  margin.leastUnit = 1;
  if (!kAllFloatTypes.contains(dtype)) return margin;
  const FloatFormat format = dtype == DType::Float8E8M0 ? FloatFormat{8, 0, 128} : formatOf(dtype);
  margin.epsilon = std::ldexp(1, -format.mantissaBits);
  margin.leastUnit = std::ldexp(margin.epsilon, 1 - format.bias);
  margin.largest =
      kFloatTypes.contains(dtype) ? largestValue(dtype) : decodeByteFloat(dtype, encodeByteFloat(dtype, 0x1p200, {}));
  return margin;
}

Stretch Margin::radiiAt(Range part, const Stretch& expected, Stretch& reaches) const {
  static const Stretch kOnes(Stretch::kLength, 1);
  Stretch radii(part.count);
  simd::distanceKernels().radii(
      *this, expected.data(), magnitude ? stretchOf(*magnitude, part).data() : expected.data(),
      step ? stretchOf(*step, part).data() : kOnes.data(), part.count, reaches.data(), radii.data());
  return radii;
}

void Spread::add(const Tensor& expected, const Tensor& disturbed) {
  double squares = 0;
  for (const Range range : chunksOf({0, expected.size()}, Stretch::kLength)) {
    const Stretch before(Source::of(expected), range);
    const Stretch after(Source::of(disturbed), range);
    squares += simd::distanceKernels().sumPairs(before.data(), after.data(), range.count).errorSquares;
    for (Index i = 0; i < range.count; ++i) {
      const double move = std::abs(after[i] - before[i]);
      double& largest = largest_[binadeOf(before[i])];
      if (move <= largest) continue;
      if (std::isfinite(move)) {
        largest = move;
      } else if (before[i] != after[i] && std::isnan(before[i]) + std::isnan(after[i]) < 2) {
        largest_.back() = HUGE_VAL;
      }
    }
  }
  squares_ = std::max(squares_, squares);
  for (int binade = 1; binade < kBinades; ++binade) largest_[binade] = std::max(largest_[binade], largest_[binade - 1]);
}

double Spread::allowedAt(double expected, double actual) const {
  const int binade = std::max(binadeOf(expected), binadeOf(actual));
  return kLargestOverSpread *
         largest_[binade == kBinades - 1 ? binade : std::min(binade + kBinadesThatExcuse, kBinades - 2)];
}

// Few elements are a poor sample.
double Spread::allowedSquares(Index count) const {
  const double ratio = kRmsOverSpread + 8 / std::sqrt(static_cast<double>(count));
  return ratio * ratio * squares_;
}

simd::PairSums& operator+=(simd::PairSums& sums, const simd::PairSums& more) {
  sums.aSquares += more.aSquares;
  sums.bSquares += more.bSquares;
  sums.products += more.products;
  sums.errorSquares += more.errorSquares;
  return sums;
}

simd::PairSums sumsOf(const Workers& workers, const Tensor& a, const Tensor& b, const Margin& margin) {
  const Comparison comparison{workers, a, b, margin};
  simd::PairSums total;
  const auto add = [&](Range range, simd::PairSums& sums) {
    Pairs pairs(comparison, range);
    pairs.clip(pairs.expected);
    sums += simd::distanceKernels().sumPairs(pairs.expected.data(), pairs.actual.data(), range.count);
  };
  for (const simd::PairSums& part : overBlocks<simd::PairSums>(workers, a.size(), add)) total += part;
  return total;
}

Errors errorsOf(const Comparison& comparison) {
  const Index count = comparison.expected.size();
  Errors errors;
  double beyondSquares = 0;
  for (const Tally& part : overBlocks<Tally>(comparison.workers, count,
                                             [&](Range range, Tally& total) { tally(comparison, range, total); })) {
    errors.wrong += part.wrong;
    errors.largestShare = std::max(errors.largestShare, part.largestShare);
    errors.excesses += part.excesses;
    errors.excessSquares += part.excessSquares;
    errors.clipped += part.clipped;
    errors.sums += part.sums;
    beyondSquares += part.beyondSquares;
  }
  errors.isTooWidespread = comparison.spread != nullptr && beyondSquares > comparison.spread->allowedSquares(count);
  return errors;
}

void forEachError(const Comparison& comparison, FunctionRef<void(const ElementError&)> visit) {
  for (const Range range : chunksOf({0, comparison.expected.size()}, Stretch::kLength)) {
    Pairs pairs(comparison, range);
    pairs.clip(pairs.expected);
    Stretch reaches(range.count);
    const Stretch radii = comparison.margin.radiiAt(range, pairs.expected, reaches);
    for (Index i = 0; i < range.count; ++i) visit(pairs.errorAt(i, radii[i]));
  }
}

}  // namespace goldref
