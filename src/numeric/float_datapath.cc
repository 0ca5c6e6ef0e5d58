#include "numeric/float_datapath.h"

#include <algorithm>
#include <cmath>

#include "core/memory.h"
#include "numeric/accumulator.h"
#include "numeric/packed_terms.h"

namespace goldref {
namespace {

using simd::SequentialStep;

// Any accumulation, a row of outputs at a time.
class StepwiseMultiplier {
 public:
  StepwiseMultiplier(const Product& product, const FloatAccumulation& how, double divisor)
      : product_(product), how_(how), divisor_(divisor) {}

  void run(const Task& task) const {
    const auto flush = [&](auto, std::span<double> inputs) { flushInputs(inputs); };
    forEachPackedRow(product_, task, flush, flush, [&](Index row, Range columns, const simd::Terms& terms) {
      AccumulatorRow sums = start(task, row, columns);
      accumulate(terms, how_, sums);
      finish(task, row, columns, sums);
    });
  }

  [[nodiscard]] bool startsAtZero() const { return !how_.biasComesFirst || !product_.c; }

  [[nodiscard]] AccumulatorRow start(const Task& task, Index row, Range columns) const {
    return startsAtZero() ? AccumulatorRow{} : scaled(product_.beta, biasOf(task, row, columns), columns);
  }

  void finish(const Task& task, Index row, Range columns, AccumulatorRow& sums) const {
    if (product_.alpha != 1) sums = scaled(product_.alpha, sums, columns);
    if (product_.c && !how_.biasComesFirst) {
      static constexpr double kOne = 1;
      const AccumulatorRow bias = scaled(product_.beta, biasOf(task, row, columns), columns);
      addAndRound({&kOne, bias.data(), 0, 1, columns.count, isWide()}, how_.rounding, sums.data());
    }
    for (Index j = 0; divisor_ != 1 && j < columns.count; ++j)
      sums[j] = roundedQuotient(sums[j], divisor_, how_.rounding);

    FloatRounding ofOutput = how_.rounding;
    ofOutput.format = formatOf(product_.out.dtype);
    const FloatFormat& held = how_.rounding.format;
    const bool fits =
        held.exponentBits <= ofOutput.format.exponentBits && held.mantissaBits <= ofOutput.format.mantissaBits;
    if (!fits || ofOutput.flushes) addAndRound({nullptr, nullptr, 0, 0, columns.count}, ofOutput, sums.data());
    narrow(sums.data(), outputOf(product_, task, row, columns));
  }

 private:
  [[nodiscard]] bool isWide() const { return product_.out.dtype == DType::Float64; }

  void flushInputs(std::span<double> inputs) const {
    if (!how_.flushesInputs) return;
    const double smallest = std::ldexp(1.0, 1 - formatOf(product_.out.dtype).bias);
    for (double& x : inputs) x = std::abs(x) < smallest ? std::copysign(0.0, x) : x;
  }

  [[nodiscard]] AccumulatorRow biasOf(const Task& task, Index row, Range columns) const {
    AccumulatorRow bias{};
    widen(rowOf(*product_.c, task.bases.c, row).from(columns.begin), columns.count, bias.data());
    flushInputs(std::span(bias).first(columns.count));
    return bias;
  }

  [[nodiscard]] AccumulatorRow scaled(double factor, const AccumulatorRow& values, Range columns) const {
    AccumulatorRow products;
    products.fill(-0.0);
    addAndRound({&factor, values.data(), 0, 1, columns.count, isWide() || factor != 1}, how_.rounding, products.data());
    return products;
  }

  const Product& product_;
  const FloatAccumulation& how_;
  double divisor_;
};

// The step that the CPU's own float32 arithmetic can take for this accumulation, if there is one.
std::optional<SequentialStep> nativeStepOf(const Product& product, const FloatAccumulation& how) {
  const FloatRounding& rounding = how.rounding;
  if (how.order != FloatAccumulation::Order::Sequential || rounding.mode != FloatRounding::Mode::NearestEven ||
      rounding.flushes || how.flushesInputs || product.out.dtype == DType::Float64 || product.a.columns.size() == 0) {
    return std::nullopt;
  }
  const bool isFloat32 = rounding.format == formatOf(DType::Float32);
  if (isFloat32 && how.roundsProducts) return SequentialStep::Rounded;
  if (!simd::datapathKernels().hasFma) return std::nullopt;
  if (isFloat32) return SequentialStep::Fused;
  if (rounding.format == formatOf(DType::Float16) && how.roundsProducts && !how.biasComesFirst)
    return SequentialStep::Half;
  return std::nullopt;
}

// One thread's buffers and loops for a native step. The bits are those of the StepwiseMultiplier.
class NativeMultiplier {
 public:
  NativeMultiplier(const Product& product, const Tasks& tasks, SequentialStep step, const StepwiseMultiplier& stepwise,
                   bool divides)
      : product_(product), tasks_(tasks), step_(step), stepwise_(stepwise) {
    const Index panelElements = roundUp(tasks.columns, kernels_.panelWidth) * blockDepth_;
    const Index sumRows = isOneBlock() ? simd::kMaxStripHeight : tasks.rows;
    memory_ = allocate(std::max(kAlignedBlockBytes, (panelElements + sumRows * kChunk) * sizeof(float)));
    panels_ = static_cast<float*>(memory_.get());
    sums_ = panels_ + panelElements;
    endsWithAddition_ = step != SequentialStep::Half && product.out.dtype == DType::Float32 && product.alpha == 1 &&
                        product.beta == 1 && !divides;
  }

  // Returns false if a float16 sum came near to overflow, or was not finite. The task is then left undone.
  bool run(const Task& task) {
    for (const Range block : chunksOf({0, depth_}, blockDepth_)) {
      kernels_.packBlock(tasks_.blockOf(task, block), panels_);
      for (const Range strip : chunksOf({0, task.rows.count}, simd::kMaxStripHeight)) {
        float* const sums = sums_ + (isOneBlock() ? 0 : strip.begin * kChunk);
        addStrip(task, strip, block, sums);
        for (Index i = 0; block.end() == depth_ && i < strip.count; ++i) {
          if (!finishRow(task, task.rows.begin + strip.begin + i, sums + i * kChunk)) return false;
        }
      }
    }
    return true;
  }

 private:
  [[nodiscard]] bool isOneBlock() const { return blockDepth_ == depth_; }

  void addStrip(const Task& task, Range strip, Range block, float* sums) {
    for (Index i = 0; i < strip.count; ++i) {
      const Index row = task.rows.begin + strip.begin + i;
      const Source a = rowOf(product_.a, task.bases.a, row).from(block.begin);
      const Sink packed{DType::Float32, &strip_[i * simd::kStripPitch], block.count};
      a.dtype == DType::Float32 ? copyElements(a, packed) : void(convert(a, packed));
      if (step_ == SequentialStep::Half)
        combine(Arithmetic::Multiply, {DType::Float32, packed.data}, {DType::Float32, &simd::kHalfScale, 0}, packed);
      if (block.begin > 0 || stepwise_.startsAtZero()) continue;
      std::copy_n(stepwise_.start(task, row, task.columns).begin(), task.columns.count, sums + i * kChunk);
    }
    kernels_.addSequentially(
        step_,
        {strip_.data(), panels_, strip.count, task.columns.count, block.count,
         block.begin == 0 && stepwise_.startsAtZero(), upcomingAfter(product_, task, strip, block)},
        sums);
  }

  bool finishRow(const Task& task, Index row, float* sums) const {
    if (endsWithAddition_) {
      static constexpr float kNothing = -0.0F;
      const Source bias = product_.c && stepwise_.startsAtZero()
                              ? rowOf(*product_.c, task.bases.c, row).from(task.columns.begin)
                              : Source{DType::Float32, &kNothing, 0};
      combine(Arithmetic::Add, {DType::Float32, sums}, bias, outputOf(product_, task, row, task.columns));
      return true;
    }
    const Index count = task.columns.count;
    if (step_ == SequentialStep::Half) {
      static constexpr float kUnscale = 1 / simd::kHalfScale;
      int overflows = 0;
      for (Index j = 0; j < count; ++j) overflows += std::abs(sums[j]) < HUGE_VALF ? 0 : 1;
      if (overflows > 0) return false;
      combine(Arithmetic::Multiply, {DType::Float32, sums}, {DType::Float32, &kUnscale, 0},
              {DType::Float32, sums, count});
    }
    AccumulatorRow widened{};
    widen({DType::Float32, sums}, count, widened.data());
    stepwise_.finish(task, row, task.columns, widened);
    return true;
  }

  const Product& product_;
  const Tasks& tasks_;
  SequentialStep step_;
  const StepwiseMultiplier& stepwise_;
  const simd::DatapathKernels& kernels_ = simd::datapathKernels();
  const Index depth_ = product_.a.columns.size();
  const Index blockDepth_ = ceilDivide(depth_, ceilDivide(depth_, simd::kMaxBlockDepth));
  bool endsWithAddition_;
  std::shared_ptr<void> memory_;
  float* panels_;
  float* sums_;
  alignas(64) std::array<float, simd::kMaxStripHeight * simd::kStripPitch> strip_;
};

}  // namespace

void multiply(const Workers& workers, const Product& product, const Datapath& datapath) {
  datapath.floatSums ? multiplyStepwise(workers, product, *datapath.floatSums) : multiply(workers, product);
}

void multiplyStepwise(const Workers& workers, const Product& product, const FloatAccumulation& accumulation,
                      double divisor) {
  if (product.out.count == 0) return;
  const StepwiseMultiplier stepwise(product, accumulation, divisor);
  const std::optional<SequentialStep> step = nativeStepOf(product, accumulation);
  const Tasks tasks(workers, product, 2 + static_cast<double>(product.a.columns.size()) * (step ? 0.1 : 2));
  tasks.share([&](Range range) {
    std::optional<NativeMultiplier> native;
    if (step) native.emplace(product, tasks, *step, stepwise, divisor != 1);
    for (Index i = range.begin; i < range.end(); ++i) {
      const Task task = tasks[i];
      if (!native || !native->run(task)) stepwise.run(task);
    }
  });
}

}  // namespace goldref
