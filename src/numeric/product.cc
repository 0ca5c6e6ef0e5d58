#include "numeric/product.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>

#include "core/memory.h"
#include "numeric/convert.h"
#include "numeric/product_tasks.h"
#include "numeric/rounding.h"
#include "numeric/simd/kernels.h"

namespace goldref {
namespace {

constexpr Index kBlockElements = 32 * 1024;  // of B, to stay in the second-level cache

// alpha dots + beta c, where no dot is -0. Adding +0 turns what alpha makes of a zero back into +0. All of this is
// exact at a high enough precision.
template <Reals R>
R scaledAndBiased(const Product& product, const R& dots, const Task& task, Index row, Range columns) {
  if (!product.c) return dots * product.alpha + 0;
  const R c = R::load(rowOf(*product.c, task.bases.c, row), columns);
  if (product.alpha == 1 && product.beta == 1) return dots + c;
  return dots * product.alpha + c * product.beta + 0;
}

// One element, from its own terms.
void roundElement(const Product& product, const Task& task, Index row, Index column, bool skipPadding) {
  Source a = rowOf(product.a, task.bases.a, row);
  Source b = columnOf(product.b, task.bases.b, column);
  Index depth = product.a.columns.size();
  std::vector<Index> aTerms;
  std::vector<Index> bTerms;
  if (skipPadding) {
    for (Index k = 0; k < depth; ++k) {
      if (product.isPadding(row, k, column)) continue;
      aTerms.push_back(product.a.columns[k]);
      bTerms.push_back(product.b.rows[k]);
    }
    a.offsets = aTerms.data();
    b.offsets = bTerms.data();
    depth = std::ssize(aTerms);
  }
  roundOnce(outputOf(product, task, row, {column, 1}), [&]<class R>() {
    return [&](Range) {
      const R dot = sumAlong<R>(depth, [&](Range terms) { return R::load(a, terms) * R::load(b, terms); });
      return scaledAndBiased<R>(product, dot + 0, task, row, {column, 1});
    };
  });
}

// Short significands make exact ties common, and then the quanta that prove a sum exact are worth gathering. This
// guess only affects speed.
bool looksCoarse(const Matrix& matrix) {
  constexpr Index kSamples = 16;
  if (matrix.origin.dtype != DType::Float32) return true;
  Index coarse = 0;
  Index fine = 0;
  for (Index sample = 1; sample <= kSamples; ++sample) {
    const Source row = rowOf(matrix, 0, sample * 7919 % matrix.rows.size());
    const auto bits = row.at<std::uint32_t>(sample * 104729 % matrix.columns.size());
    if (bits << 1U != 0) ++(bits % 256 == 0 ? coarse : fine);
  }
  return coarse >= fine;
}

// One thread's buffers and loops, for floats. Limbs is 2 for float64.
template <int Limbs>
class FloatMultiplier {
 public:
  FloatMultiplier(const Product& product, const Tasks& tasks, bool wantsQuanta)
      : product_(product), tasks_(tasks), wantsQuanta_(wantsQuanta) {
    const Index width = roundUp(tasks.columns, kernels_.panelWidth);
    blocks_ = ceilDivide(depth_, std::min(simd::kMaxBlockDepth, kBlockElements / width));
    blockDepth_ = ceilDivide(depth_, blocks_);
    const Index panelElements = roundUp(width * blockDepth_, kMaxLanes);
    const Index sumRows = blocks_ == 1 ? kernels_.stripHeight : tasks.rows;
    memory_ = allocate(std::max(kAlignedBlockBytes, (panelElements + sumRows * kSumPitch) * sizeof(double)));
    panels_ = static_cast<double*>(memory_.get());
    sums_ = panels_ + panelElements;
  }

  void run(const Task& task) {
    std::fill_n(rowSquares_.begin(), task.rows.count, 0);
    std::fill_n(columnSquares_.begin(), roundUp(task.columns.count, kMaxLanes), 0);
    if (wantsQuanta_) {
      std::fill_n(rowQuanta_.begin(), task.rows.count, HUGE_VAL);
      std::fill_n(columnQuanta_.begin(), roundUp(task.columns.count, kMaxLanes), HUGE_VAL);
    }
    if (Limbs == 1 && task.rows.count == 1) return runRow(task);
    for (const Range block : chunksOf({0, depth_}, blockDepth_)) {
      const bool isLast = block.end() == depth_;
      kernels_.packBlock(tasks_.blockOf(task, block), panels_, columnProfile());
      for (const Range strip : chunksOf({0, task.rows.count}, kernels_.stripHeight)) {
        double* const sums = sums_ + (blocks_ == 1 ? 0 : strip.begin * kSumPitch);
        multiplyStrip(task, strip, block, sums);
        for (Index i = 0; isLast && i < strip.count; ++i)
          finishRow(task, strip.begin + i, sums + i * kSumPitch, blockDepth_);
      }
    }
  }

 private:
  static constexpr Index kSumPitch = (Limbs == 1 ? 1 : 3) * kChunk;

  simd::Profile rowProfile(Index i) { return {&rowSquares_[i], wantsQuanta_ ? &rowQuanta_[i] : nullptr}; }
  simd::Profile columnProfile() { return {columnSquares_.data(), wantsQuanta_ ? columnQuanta_.data() : nullptr}; }

  void widenStrip(const Task& task, Range strip, Range block) {
    for (Index i = 0; i < strip.count; ++i) {
      const Source row = rowOf(product_.a, task.bases.a, task.rows.begin + strip.begin + i);
      widen(row.from(block.begin), block.count, &strip_[i * simd::kStripPitch]);
    }
    kernels_.profileStrip(strip_.data(), strip.count, block.count, rowProfile(strip.begin));
  }

  // A depthwise convolution, or a vector times a matrix.
  void runRow(const Task& task) {
    for (const Range block : chunksOf({0, depth_}, simd::kMaxBlockDepth)) {
      widenStrip(task, {0, 1}, block);
      kernels_.multiplyRow(strip_.data(), tasks_.blockOf(task, block), sums_, columnProfile());
    }
    finishRow(task, 0, sums_, simd::kRowsAtOnce);
  }

  void multiplyStrip(const Task& task, Range strip, Range block, double* sums) {
    widenStrip(task, strip, block);
    (Limbs == 1 ? kernels_.multiplyNarrow : kernels_.multiplyWide)(
        {strip_.data(), panels_, strip.count, task.columns.count, block.count, block.begin == 0,
         upcomingAfter(product_, task, strip, block)},
        sums);
  }

  void finishRow(const Task& task, Index i, const double* sums, Index blockDepth) {
    const Index blocks = depth_ <= blockDepth ? 1 : ceilDivide(depth_, blockDepth);
    const Index row = task.rows.begin + i;
    Balls<Limbs> dots(task.columns.count, Sign::Unknown);
    if constexpr (Limbs == 1) {
      kernels_.encloseNarrow(sums, rowProfile(i), columnProfile(), blocks, blockDepth, dots);
    } else {
      kernels_.encloseWide(sums, rowProfile(i), columnProfile(), blocks, blockDepth, dots);
    }
    const Sink out = outputOf(product_, task, row, task.columns);
    std::array<Index, kChunk> undecided;
    const Index count = product_.c || product_.alpha != 1
                            ? scaledAndBiased(product_, dots, task, row, task.columns).roundInto(out, undecided.data())
                            : dots.roundInto(out, undecided.data());
    if (count > 0) countSecondLooks(count);
    for (const Index j : std::span(undecided).first(count)) {
      roundElement(product_, task, row, task.columns.begin + j, false);
    }

    // A padding zero matters only if it met a weight that is not finite, which shows in that weight's norm.
    if (!product_.isPadding) return;
    if (product_.aIsPadded) {
      for (Index j = 0; j < task.columns.count; ++j) {
        if (!std::isfinite(columnSquares_[j])) roundElement(product_, task, row, task.columns.begin + j, true);
      }
    } else if (!std::isfinite(rowSquares_[i])) {
      for (Index j = task.columns.begin; j < task.columns.end(); ++j) roundElement(product_, task, row, j, true);
    }
  }

  const Product& product_;
  const Tasks& tasks_;
  const simd::ProductKernels& kernels_ = simd::productKernels();
  const Index depth_ = product_.a.columns.size();
  bool wantsQuanta_;
  Index blocks_;
  Index blockDepth_;
  std::shared_ptr<void> memory_;
  double* panels_;
  double* sums_;
  alignas(64) std::array<double, simd::kMaxStripHeight * simd::kStripPitch> strip_;
  std::array<double, kChunk> columnSquares_, columnQuanta_;
  std::array<double, kMaxTaskRows> rowSquares_, rowQuanta_;
};

void multiplyIntegers(const Product& product, const Task& task) {
  const auto isWhole = [](double factor) { return factor == std::trunc(factor) && std::abs(factor) < 0x1p63; };
  const DType dtype = product.out.dtype;
  std::array<std::uint64_t, kChunk> sums;
  std::array<std::uint64_t, kChunk> terms;
  const auto addScaled = [&](std::uint64_t factor, const Source& source) {
    convert(source.from(task.columns.begin), {DType::UInt64, terms.data(), task.columns.count});
    for (Index j = 0; j < task.columns.count; ++j) sums[j] += factor * terms[j];
  };
  const bool wraps = isWhole(product.alpha) && isWhole(product.beta);
  for (Index row = task.rows.begin; row < task.rows.end(); ++row) {
    sums.fill(0);
    for (Index k = 0; k < product.a.columns.size(); ++k) {
      std::uint64_t a = 0;
      convert(rowOf(product.a, task.bases.a, row).from(k), {DType::UInt64, &a, 1});
      addScaled(wraps ? a * static_cast<Index>(product.alpha) : a, rowOf(product.b, task.bases.b, k));
    }
    if (wraps && product.c) addScaled(static_cast<Index>(product.beta), rowOf(*product.c, task.bases.c, row));
    const Sink out = outputOf(product, task, row, task.columns);
    convert({DType::UInt64, sums.data()}, wraps ? out : Sink{dtype, terms.data(), out.count});
    if (wraps) continue;
    roundOnce(out, [&]<class R>() {
      return [&](Range part) {
        const Range columns{task.columns.begin + part.begin, part.count};
        return scaledAndBiased(product, R::load({dtype, terms.data()}, part), task, row, columns);
      };
    });
  }
}

}  // namespace

void multiply(const Workers& workers, const Product& product) {
  if (product.out.count == 0) return;
  const Index depth = product.a.columns.size();
  const Tasks tasks(workers, product, 3 + static_cast<double>(depth) / 8);
  tasks.share([&](Range range) {
    const auto forEachTask = [&](const auto& run) {
      for (Index i = range.begin; i < range.end(); ++i) run(tasks[i]);
    };
    if (!kFloatTypes.contains(product.out.dtype)) {
      forEachTask([&](const Task& task) { multiplyIntegers(product, task); });
    } else if (depth == 0) {
      forEachTask([&](const Task& task) {
        for (Index row = task.rows.begin; row < task.rows.end(); ++row) {
          for (Index j = task.columns.begin; j < task.columns.end(); ++j) roundElement(product, task, row, j, false);
        }
      });
    } else if (product.out.dtype == DType::Float64) {
      FloatMultiplier<2> multiplier(product, tasks, true);
      forEachTask([&](const Task& task) { multiplier.run(task); });
    } else {
      FloatMultiplier<1> multiplier(product, tasks, looksCoarse(product.a) || looksCoarse(product.b));
      forEachTask([&](const Task& task) { multiplier.run(task); });
    }
  });
}

}  // namespace goldref
