// Every formula here is exact at a high enough precision, and its one division comes last, so the last tier ends.
#include "numeric/quantized_product.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "core/memory.h"
#include "numeric/byte_layout.h"
#include "numeric/convert.h"
#include "numeric/simd/integer_kernels.h"

namespace goldref {
namespace {

using simd::estimateOf;
using simd::kByteStripHeight;
using simd::kGroupColumns;

constexpr Index kCacheLine = 64;
constexpr Index kPanelColumns = 4 * kGroupColumns;
constexpr Index kBlockBytes = Index{384} << 10U;  // of B, to stay in the second-level cache
constexpr int kSignFlip = 0x80;

// A rectangle of one member's output.
struct Task {
  Index member;
  Product::Bases bases;
  Range rows;
  Range columns;
};

std::uint32_t wrapped(double whole) { return static_cast<std::uint32_t>(static_cast<std::int32_t>(whole)); }

// One thread's buffers and loops. The kernels take A as signed and B as unsigned, so the other types are shifted by
// 128 along with their zero points. Then sum (a - za) (b - zb) = sum a b - za sum b - zb sum (a - za).
class ByteMultiplier {
 public:
  ByteMultiplier(const Product& product, const ProductQuantization& quantization, const ByteLayout& layout,
                 Index maxColumns, QuantizedOutput& output)
      : product_(product), quantization_(quantization), layout_(layout), output_(output) {
    const Index groupBytes = roundUp(maxColumns, kGroupColumns) * quads_ * simd::kQuad;
    memory_ = allocate(std::max<std::size_t>(kAlignedBlockBytes, groupBytes + (kByteStripHeight + 2) * pitch_));
    groups_ = static_cast<std::uint8_t*>(memory_.get());
    strip_ = groups_ + groupBytes;
    gathered_ = strip_ + kByteStripHeight * pitch_;
    ones_ = gathered_ + pitch_;
    std::fill(std::fill_n(ones_, depth_, 1), ones_ + pitch_, 0);
  }

  void run(const Task& task) {
    describeColumns(task);
    readColumns(task);
    for (const Range strip : chunksOf(task.rows, kByteStripHeight)) {
      std::array<std::uint32_t, kByteStripHeight> rowSums{};
      for (Index i = 0; depth_ > 0 && i < strip.count; ++i)
        rowSums[i] = packRow(task, strip.begin + i, strip_ + i * pitch_);
      multiply(strip_, strip.count, task.columns.count, sums_.data());
      for (Index i = 0; i < strip.count; ++i) finishRow(task, strip.begin + i, rowSums[i], &sums_[i * kChunk]);
    }
  }

 private:
  [[nodiscard]] Index lineOfRow(const Task& task, Index row) const {
    return task.member * product_.a.rows.size() + row;
  }
  [[nodiscard]] Index firstOutput(const Task& task, Index row) const {
    return task.bases.out + row * product_.outRowStride + task.columns.begin;
  }
  [[nodiscard]] Source biasOf(const Matrix& c, const Task& task, Index row) const {
    return c.columns.in(c.origin.shifted(task.bases.c + c.rows[row])).from(task.columns.begin);
  }

  void readColumns(const Task& task) {
    const Matrix& b = product_.b;
    hasColumnSums_ = false;
    if (depth_ == 0) return;
    const std::uint8_t* const origin = &b.origin.shifted(task.bases.b).at<std::uint8_t>(0);
    inPlace_ = {origin, bFlip_, layout_.step(), layout_.quads(), layout_.runsOf(task.bases.b, task.columns)};
    if (!inPlace_.runs.empty()) return;
    kernels_.packBlock({origin, bFlip_, b.rows, b.columns, task.columns, layout_.windowsFrom(task.columns.begin)},
                       groups_);
  }

  void multiply(const std::uint8_t* strip, Index rows, Index columns, std::uint32_t* sums) const {
    if (!inPlace_.runs.empty()) return kernels_.multiplyRuns(strip, inPlace_, sums);
    kernels_.multiply({strip, pitch_, groups_, rows, columns, quads_}, sums);
  }

  void describeColumns(const Task& task) {
    const Matrix& b = product_.b;
    const Index known = columnsAreAlike_ ? describedColumns_ : 0;
    for (Index j = known; j < task.columns.count; ++j) {
      const Index line = task.member * b.columns.size() + task.columns.begin + j;
      columnZeroPoints_[j] = wrapped(quantization_.b.zeroPoints[line]) + bFlip_;
      columnScales_[j] = quantization_.b.scales[line];
      columnFactors_[j] = estimateOf(columnScales_[j]);
    }
    describedColumns_ = std::max(known, task.columns.count);
  }

  std::uint32_t packRow(const Task& task, Index row, std::uint8_t* packed) const {
    const Matrix& a = product_.a;
    const Source source = a.columns.in(a.origin.shifted(task.bases.a + a.rows[row]));
    if (source.isConsecutive()) return kernels_.packRow(&source.at<std::uint8_t>(0), depth_, aFlip_, packed);
    copyElements(source, {source.dtype, gathered_, depth_});
    return kernels_.packRow(gathered_, depth_, aFlip_, packed);
  }

  // Adds the terms that differ between columns, and returns the sum of those that do not.
  std::uint32_t correctRow(const Task& task, Index row, std::uint32_t rowSum, std::uint32_t* sums) {
    const Index count = task.columns.count;
    const std::uint32_t zeroPoint = wrapped(quantization_.a.zeroPoints[lineOfRow(task, row)]) - aFlip_;
    if (zeroPoint != 0) {
      if (!std::exchange(hasColumnSums_, true)) multiply(ones_, 1, count, columnSums_.data());
      kernels_.addScaled(-zeroPoint, columnSums_.data(), count, sums);
    }
    const std::uint32_t centredSum = rowSum - static_cast<std::uint32_t>(depth_) * zeroPoint;
    std::uint32_t offset = 0;
    if (quantization_.b.zeroPoints.values.size() == 1) {
      offset -= centredSum * columnZeroPoints_[0];
    } else {
      kernels_.addScaled(-centredSum, columnZeroPoints_.data(), count, sums);
    }
    if (!product_.c || product_.c->origin.dtype != DType::Int32) return offset;
    const Source bias = biasOf(*product_.c, task, row);
    if (bias.isUniform()) return offset + bias.at<std::uint32_t>(0);
    for (Index j = 0; j < count; ++j) sums[j] += bias.at<std::uint32_t>(j);
    return offset;
  }

  void finishRow(const Task& task, Index row, std::uint32_t rowSum, std::uint32_t* sums) {
    const std::uint32_t offset = correctRow(task, row, rowSum, sums);
    const Sink out = product_.out.part({firstOutput(task, row), task.columns.count});
    const double rowScale = product_.alpha * quantization_.a.scales[lineOfRow(task, row)];  // of two float32: exact
    if (bytesOf(out.dtype) == 1) return requantizeRow(firstOutput(task, row), sums, offset, rowScale, out);
    auto* const totals = out.dtype == DType::Int32 ? &out.at<std::uint32_t>(0) : sums;
    std::transform(sums, sums + out.count, totals, [offset](std::uint32_t sum) { return sum + offset; });
    if (out.dtype != DType::Int32) scaleRow(task, row, {DType::Int32, totals}, rowScale, out);
  }

  void requantizeRow(Index first, const std::uint32_t* sums, std::uint32_t offset, double rowScale, const Sink& out) {
    const Quantization& y = quantization_.out;
    const simd::Requantization how{offset, estimateOf(rowScale / y.scale), columnFactors_.data(),
                                   static_cast<float>(y.zeroPoint)};
    std::array<Index, kChunk> undecided;
    const std::span listed = std::span(undecided).first(codeKernels_.requantize(sums, how, out, undecided.data()));
    std::array<std::uint32_t, kChunk> totals;
    std::ranges::transform(listed, totals.begin(), [&](Index j) { return sums[j] + offset; });
    output_.roundListed(first, listed, y.zeroPoint, [&]<class R>() {
      return [&](Range range) {
        const R columnScale = R::load({DType::Float64, columnScales_.data(), 1, listed.data()}, range);
        return R::load({DType::Int32, totals.data()}, range) * columnScale * rowScale / y.scale;
      };
    });
  }

  // Adding +0 makes an exact zero positive.
  void scaleRow(const Task& task, Index row, const Source& sums, double rowScale, const Sink& out) const {
    static constexpr double kZero = 0;
    const bool hasBias = product_.c && product_.c->origin.dtype != DType::Int32;
    const Source bias = hasBias ? biasOf(*product_.c, task, row) : Source{DType::Float64, &kZero, 0};
    roundEach(
        out, [&](const auto& sum, const auto& scale, const auto& c) { return sum * scale * rowScale + (c + 0); }, sums,
        Source{DType::Float64, columnScales_.data()}, bias);
  }

  const Product& product_;
  const ProductQuantization& quantization_;
  const ByteLayout& layout_;
  QuantizedOutput& output_;
  const simd::ByteProductKernels& kernels_ = simd::byteProductKernels();
  const simd::CodeKernels& codeKernels_ = simd::codeKernels();
  const Index depth_ = product_.a.columns.size();
  const Index quads_ = ceilDivide(depth_, simd::kQuad);
  const Index pitch_ = roundUp(depth_, 2 * kCacheLine) + kCacheLine;  // odd, to spread rows over the cache's sets
  const std::uint8_t aFlip_ = product_.a.origin.dtype == DType::UInt8 ? kSignFlip : 0;
  const std::uint8_t bFlip_ = product_.b.origin.dtype == DType::Int8 ? kSignFlip : 0;
  const bool columnsAreAlike_ =
      quantization_.b.scales.values.size() == 1 && quantization_.b.zeroPoints.values.size() == 1;
  Index describedColumns_ = 0;
  simd::ByteRuns inPlace_{};
  bool hasColumnSums_ = false;
  std::shared_ptr<void> memory_;
  std::uint8_t* groups_;
  std::uint8_t* strip_;
  std::uint8_t* gathered_;
  std::uint8_t* ones_;
  alignas(kCacheLine) std::array<std::uint32_t, kByteStripHeight * kChunk> sums_;
  std::array<std::uint32_t, kChunk + kGroupColumns> columnSums_;
  std::array<std::uint32_t, kChunk> columnZeroPoints_{};
  std::array<float, kChunk> columnFactors_{};
  std::array<double, kChunk> columnScales_;
};

void multiplyBytes(const Workers& workers, const Product& product, const ProductQuantization& quantization,
                   QuantizedOutput& output) {
  const Index height = product.a.rows.size();
  const Index width = product.b.columns.size();
  const Index depth = product.a.columns.size();
  // Each row and each member has a fixed cost, and the bytes of A and B are read at least once.
  const double perRow = 100 + static_cast<double>(width) * (0.5 + static_cast<double>(depth) / 64);
  const double reading = static_cast<double>(depth) * static_cast<double>(height + width) / 8;
  const double cycles = static_cast<double>(product.batch) * (200 + reading + static_cast<double>(height) * perRow);
  const Index fitting = kBlockBytes / std::max<Index>(depth, 1) / kPanelColumns * kPanelColumns;
  const Index columns = std::min(width, std::clamp(fitting, kPanelColumns, kChunk));
  const Index across = ceilDivide(width, columns);
  // Each cut between rows packs B again, so there is one only if threads would idle.
  const Index threads = cycles > 1e5 ? workers.threads() : 1;
  const Index cuts = product.batch * across < 4 * threads ? threads : 1;
  const Index rows = roundUp(ceilDivide(height, cuts), kByteStripHeight);
  const Index down = ceilDivide(height, rows);
  const Index tasks = product.batch * down * across;

  const ByteLayout layout(product, columns);
  workers.share(tasks, cycles / static_cast<double>(tasks), [&](Range range) {
    ByteMultiplier multiplier(product, quantization, layout, columns, output);
    for (Index i = range.begin; i < range.end(); ++i) {
      const Index member = i / across / down;
      const Index row = i / across % down * rows;
      const Index column = i % across * columns;
      multiplier.run({member,
                      product.basesOf(member),
                      {row, std::min(rows, height - row)},
                      {column, std::min(columns, width - column)}});
    }
  });
}

// A double that rounds into every float8 as the one value of `formula` does.
template <class Formula>
double standInFor(const Formula& formula) {
  const auto nearestAfter = [&](double taken) {
    double rest = 0;
    roundOnce({DType::Float64, &rest, 1},
              [&]<class R>() { return [&](Range) -> R { return formula.template operator()<R>() - taken; }; });
    return rest;
  };
  const double nearest = nearestAfter(0);
  const bool mayBeMidpoint = std::isnormal(nearest) && std::countr_zero(std::bit_cast<std::uint64_t>(nearest)) > 40;
  const double rest = mayBeMidpoint ? nearestAfter(nearest) : 0;
  return rest == 0 ? nearest : std::nextafter(nearest, rest * HUGE_VAL);
}

// Sums of float8 products are too long for any machine type, so each element is a formula of its own.
void multiplyByteFloats(const Workers& workers, const Product& product, const ProductQuantization& q,
                        QuantizedOutput& output) {
  const Index height = product.a.rows.size();
  const Index width = product.b.columns.size();
  const Index depth = product.a.columns.size();
  workers.share(product.out.count, 1000 + 20 * static_cast<double>(depth), [&](Range elements) {
    for (Index i = elements.begin; i < elements.end(); ++i) {
      const Index aLine = i / width;
      const Index bLine = aLine / height * width + i % width;
      const Product::Bases bases = product.basesOf(aLine / height);
      const Source a = product.a.columns.in(product.a.origin.shifted(bases.a + product.a.rows[aLine % height]));
      const Source b = product.b.rows.in(product.b.origin.shifted(bases.b + product.b.columns[i % width]));
      const auto quotient = [&]<class R>() -> R {
        const R sum = sumAlong<R>(depth, [&](Range terms) {
          return (R::load(a, terms) - q.a.zeroPoints[aLine]) * (R::load(b, terms) - q.b.zeroPoints[bLine]);
        });
        return sum * product.alpha * q.a.scales[aLine] * q.b.scales[bLine] / q.out.scale;
      };
      const Index element = bases.out + aLine % height * product.outRowStride + i % width;
      if (kByteFloatTypes.contains(output.dtype())) {
        const double value =
            standInFor([&]<class R>() -> R { return quotient.template operator()<R>() + (q.out.zeroPoint + 0); });
        output.storeFloats(element, {&value, 1});
      } else {
        output.roundIntegers({element, 1}, q.out.zeroPoint,
                             [&]<class R>() { return [&](Range) { return quotient.template operator()<R>(); }; });
      }
    }
  });
}

}  // namespace

std::optional<Index> multiplyQuantized(const Workers& workers, const Product& product,
                                       const ProductQuantization& quantization) {
  if (product.out.count == 0) return std::nullopt;
  QuantizedOutput output(product.out);
  const DTypeSet types{product.a.origin.dtype, product.b.origin.dtype, product.out.dtype};
  ((types & kByteFloatTypes).members == 0 ? multiplyBytes : multiplyByteFloats)(workers, product, quantization, output);
  return output.firstUndefined();
}

}  // namespace goldref
