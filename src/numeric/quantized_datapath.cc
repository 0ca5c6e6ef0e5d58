#include "numeric/quantized_datapath.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <mutex>

#include "core/fail.h"
#include "numeric/packed_terms.h"

namespace goldref {
namespace {

__extension__ using Int128 = __int128;

void addBias(const Product& product, const Task& task, Index row, Range columns, double limit, simd::WholeSums& sums) {
  if (!product.c || product.c->origin.dtype != DType::Int32) return;
  static constexpr double kOne = 1;
  simd::WholeSums::Row bias{};
  widen(rowOf(*product.c, task.bases.c, row).from(columns.begin), columns.count, bias.data());
  simd::datapathKernels().addWholes({&kOne, bias.data(), 0, 1, columns.count}, limit, sums);
}

Index wrapped(double sum, int bits) {
  return static_cast<Index>(static_cast<std::uint64_t>(static_cast<Index>(sum)) << (64 - bits)) >> (64 - bits);
}

void merge(const IntegerSums& part, IntegerSums& whole) {
  whole.lowest = std::min(whole.lowest, part.lowest);
  whole.highest = std::max(whole.highest, part.highest);
  if (part.overflows > 0 && (whole.overflows == 0 || part.firstOverflow < whole.firstOverflow))
    whole.firstOverflow = part.firstOverflow;
  whole.overflows += part.overflows;
}

// x 2^-shift, with ties up. A product has at most 85 bits, so a longer shift gives 0 either way, and a longer one to
// the left saturates either way.
Int128 shiftedToNearest(Int128 x, int shift) {
  const int clamped = std::clamp(shift, -20, 100);
  return clamped > 0 ? (x + (Int128{1} << (clamped - 1))) >> clamped : x * (Index{1} << -clamped);
}

// Any result past 2^20 in size saturates a code.
float requantized(const Requantizer& how, Index total, Multiplier multiplier) {
  if (how.method == Requantizer::Method::Float32)
    return static_cast<float>(total) * static_cast<float>(multiplier.factor);
  const int first = how.roundsTwice ? std::min(multiplier.shift, how.multiplierBits - 1) : multiplier.shift;
  const Int128 high = shiftedToNearest(Int128{total} * static_cast<Index>(multiplier.factor), first);
  const Int128 magnitude = shiftedToNearest(high < 0 ? -high : high, multiplier.shift - first);
  return static_cast<float>(static_cast<int>(std::min<Int128>(magnitude, 1 << 20)) * (high < 0 ? -1 : 1));
}

// One thread's share of finishSums.
class Finisher {
 public:
  Finisher(const Product& product, const ProductQuantization& quantization, const Tensor& totals,
           const std::optional<Requantizer>& requantizer, QuantizedOutput& output)
      : product_(product), quantization_(quantization), totals_(totals), requantizer_(requantizer), output_(output) {}

  void run(const Task& task) {
    for (Index j = 0; j < task.columns.count; ++j)
      columnScales_[j] = quantization_.b.scales[task.member * product_.b.columns.size() + task.columns.begin + j];
    multipliedRowScale_.reset();
    for (Index row = task.rows.begin; row < task.rows.end(); ++row) finishRow(task, row);
  }

 private:
  void finishRow(const Task& task, Index row) {
    const Range range{task.bases.out + row * product_.outRowStride + task.columns.begin, task.columns.count};
    const Source totals = Source::of(totals_, range.begin);
    const Sink out = product_.out.part(range);
    const double rowScale = quantization_.a.scales[task.member * product_.a.rows.size() + row];
    const Source columnScales{DType::Float64, columnScales_.data()};
    if (out.dtype == DType::Int32) {
      convert(totals, out);
    } else if (kFloatTypes.contains(out.dtype)) {
      scaleSums(product_, task, row, totals, product_.alpha * rowScale, columnScales);
    } else if (requantizer_) {
      requantizeRow(range, totals, rowScale);
    } else {
      output_.roundIntegers(
          range, quantization_.out.zeroPoint,
          exactRequantization(totals, product_.alpha * rowScale, columnScales, quantization_.out.scale));
    }
  }

  void requantizeRow(Range range, const Source& totals, double rowScale) {
    for (Index j = 0; multipliedRowScale_ != rowScale && j < range.count; ++j) {
      multipliers_[j] =
          j > 0 && columnScales_[j] == columnScales_[j - 1]
              ? multipliers_[j - 1]
              : multiplierOf(requantizer_, product_.alpha, rowScale, columnScales_[j], quantization_.out.scale);
    }
    multipliedRowScale_ = rowScale;
    std::array<Index, kChunk> wholes;
    convert(totals, {DType::Int64, wholes.data(), range.count});
    std::array<float, kChunk> quotients;
    for (Index j = 0; j < range.count; ++j) quotients[j] = requantized(*requantizer_, wholes[j], multipliers_[j]);
    output_.storeIntegers(range.begin, std::span(quotients).first(range.count), quantization_.out.zeroPoint);
  }

  const Product& product_;
  const ProductQuantization& quantization_;
  const Tensor& totals_;
  const std::optional<Requantizer>& requantizer_;
  QuantizedOutput& output_;
  std::array<double, kChunk> columnScales_;
  std::optional<double> multipliedRowScale_;  // the one in `multipliers_`
  std::array<Multiplier, kChunk> multipliers_;
};

}  // namespace

int IntegerSums::bitsNeeded() const {
  return 1 + static_cast<int>(std::bit_width(static_cast<std::uint64_t>(std::max(highest, -1 - lowest))));
}

// A term is below 2^16, so doubles hold every sum of fewer than 2^36 exactly.
IntegerSums accumulateIntegers(const Workers& workers, const Product& product, const ProductQuantization& quantization,
                               const IntegerAccumulation& how) {
  IntegerSums whole{.totals = Tensor(accumulatorTypeOf(how), {product.out.count})};
  if (product.out.count == 0) return whole;
  const double limit = std::ldexp(1.0, how.bits - 1);
  const auto accumulateTask = [&](const Task& task, IntegerSums& part) {
    const auto centreRow = [&](Index row, std::span<double> a) {
      const double zeroPoint = quantization.a.zeroPoints[task.member * product.a.rows.size() + row];
      for (double& code : a) code -= zeroPoint;
    };
    const auto centreColumns = [&](Range columns, std::span<double> b) {
      for (Index line = task.member * product.b.columns.size() + columns.begin; double& code : b)
        code -= quantization.b.zeroPoints[line++];
    };
    forEachPackedRow(product, task, centreRow, centreColumns, [&](Index row, Range columns, const simd::Terms& terms) {
      simd::WholeSums sums{};
      if (how.biasComesFirst) addBias(product, task, row, columns, limit, sums);
      simd::datapathKernels().addWholes(terms, limit, sums);
      if (!how.biasComesFirst) addBias(product, task, row, columns, limit, sums);

      const Index first = task.bases.out + row * product.outRowStride + columns.begin;
      std::array<Index, kChunk> totals;
      for (Index j = 0; j < columns.count; ++j) {
        totals[j] = wrapped(how.saturates ? sums.saturated[j] : sums.exact[j], how.bits);
        part.lowest = std::min(part.lowest, static_cast<Index>(sums.lowest[j]));
        part.highest = std::max(part.highest, static_cast<Index>(sums.highest[j]));
        if (sums.lowest[j] < -limit || sums.highest[j] >= limit)
          merge({.totals = {}, .overflows = 1, .firstOverflow = first + j}, part);
      }
      convert({DType::Int64, totals.data()}, Sink::of(whole.totals).part({first, columns.count}));
    });
  };
  std::mutex mutex;
  const Tasks tasks(workers, product, 10 + static_cast<double>(product.a.columns.size()));
  tasks.share([&](Range range) {
    IntegerSums part;
    for (Index i = range.begin; i < range.end(); ++i) accumulateTask(tasks[i], part);
    const std::scoped_lock lock(mutex);
    merge(part, whole);
  });
  return whole;
}

Tensor wrappedSums(const Workers& workers, Product product, const ProductQuantization& quantization) {
  Tensor totals(DType::Int32, {product.out.count});
  product.out = Sink::of(totals);
  multiplyQuantized(workers, product, quantization);
  return totals;
}

Multiplier multiplierOf(const std::optional<Requantizer>& requantizer, double alpha, double a, double b, double out) {
  const double real = alpha * a * b / out;
  if (!requantizer) return {real};
  if (requantizer->method == Requantizer::Method::Float32)
    return {static_cast<float>(alpha * a) * static_cast<float>(b) / static_cast<float>(out)};
  if (!std::isfinite(real))
    fail(Status::BadInput, "numerics.multiplier", "the scales give the multiplier {}, which has no fixed-point form",
         real);
  const int fractionBits = requantizer->multiplierBits - 1;
  int exponent = 0;
  const double factor = std::round(std::ldexp(std::frexp(real, &exponent), fractionBits));
  if (std::abs(factor) == std::ldexp(1.0, fractionBits)) return {factor / 2, fractionBits - exponent - 1};
  return {factor, fractionBits - exponent};
}

std::optional<Index> finishSums(const Workers& workers, const Product& product, const ProductQuantization& quantization,
                                const Tensor& totals, const std::optional<Requantizer>& requantizer) {
  if (product.out.count == 0) return std::nullopt;
  QuantizedOutput output(product.out);
  const Tasks tasks(workers, product, 5);
  tasks.share([&](Range range) {
    Finisher finisher(product, quantization, totals, requantizer, output);
    for (Index i = range.begin; i < range.end(); ++i) finisher.run(tasks[i]);
  });
  return output.firstUndefined();
}

}  // namespace goldref
