// The loops of Resize.
#include <algorithm>
#include <cmath>

#include "numeric/convert.h"
#include "ops/image/resize_axis.h"

namespace goldref {
namespace {

// A tensor as [outer, axes..., line]. The line is the last axis that changes, with all that follow it; but if those
// hold many elements, it is them alone, and only copied.
struct Nest {
  explicit Nest(std::span<const AxisSampling> all) : axes(all) {
    constexpr Index kLongLine = 16;
    for (; axes.front().isUnchanged; axes = axes.subspan(1)) outer *= axes.front().input;
    Index inner = 1;
    for (; axes.back().isUnchanged; axes = axes.first(axes.size() - 1)) inner *= axes.back().input;
    lineInput = lineOutput = inner;
    if (inner >= kLongLine) return;

    const AxisSampling& last = axes.back();
    axes = axes.first(axes.size() - 1);
    lineInput *= last.input;
    lineOutput *= last.output;
    line = inner == 1 ? &last.taps : &interleaved_;
    Taps taps;
    for (Index i = 0; inner > 1 && i < lineOutput; ++i) {
      taps.clear();
      for (const Tap& tap : last.taps[i / inner]) taps.push_back({tap.offset * inner + i % inner, tap.weight});
      interleaved_.add(taps);
    }
  }
  Nest(const Nest&) = delete;
  Nest& operator=(const Nest&) = delete;

  Index outer = 1;
  std::span<const AxisSampling> axes;
  Index lineInput;
  Index lineOutput;
  const Stencils* line = nullptr;

 private:
  Stencils interleaved_;
};

// One thread's buffers. A slab is what one index of an axis holds, with all later axes resized.
class Interpolator {
 public:
  Interpolator(const Nest& nest, const Tensor& x)
      : nest_(nest), x_(x), levels_(nest.axes.size()), line_(nest.line != nullptr ? nest.lineInput : 0) {
    constexpr std::size_t kMostSlabs = 64;
    Index slabSize = nest.lineOutput;
    for (std::size_t i = levels_.size(); i-- > 0; slabSize *= nest.axes[i].output) {
      const Stencils& taps = nest.axes[i].taps;
      std::size_t slabs = 1;
      for (Index output = 0; output < taps.size(); ++output) slabs = std::max(slabs, taps[output].size());
      slabs = std::min(slabs, kMostSlabs);
      levels_[i] = {slabSize, std::vector<Index>(slabs, -1), std::vector<double>(slabs * slabSize)};
    }
  }

  // Output `position` of the axis `level`, within block `block` of the input's blocks that start at that axis.
  void blend(std::size_t level, Index block, Index position, double* out) {
    const AxisSampling& axis = nest_.axes[level];
    if (axis.isUnchanged) return resize(level + 1, block * axis.input + position, out);
    Level& cache = levels_[level];
    const Index size = cache.slabSize;
    std::fill_n(out, size, 0);
    for (const Tap& tap : axis.taps[position]) {
      const Index inner = block * axis.input + tap.offset;
      const Index slot = tap.offset % std::ssize(cache.held);
      double* const slab = &cache.slabs[slot * size];
      if (std::exchange(cache.held[slot], inner) != inner) resize(level + 1, inner, slab);
      const double weight = tap.weight;
      for (Index i = 0; i < size; ++i) out[i] += weight * slab[i];
    }
  }

  // One such block, resized.
  void resize(std::size_t level, Index block, double* out) {
    if (level < levels_.size()) {
      for (Index i = 0; i < nest_.axes[level].output; ++i) blend(level, block, i, out + i * levels_[level].slabSize);
      return;
    }
    const Source elements = Source::of(x_, block * nest_.lineInput);
    if (nest_.line == nullptr) return readDoubles(elements, nest_.lineInput, out);
    readDoubles(elements, nest_.lineInput, line_.data());
    nest_.line->apply({DType::Float64, line_.data()}, out);
  }

 private:
  // The slabs that were used last, since neighbouring outputs share them.
  struct Level {
    Index slabSize;
    std::vector<Index> held;
    std::vector<double> slabs;
  };

  const Nest& nest_;
  const Tensor& x_;
  std::vector<Level> levels_;
  std::vector<double> line_;
};

}  // namespace

void storeResized(double* values, const Sink& out) {
  if (kFloatTypes.contains(out.dtype)) return narrow(values, out);
  if (out.dtype != DType::Bool)
    std::transform(values, values + out.count, values, [](double x) { return std::rint(x); });
  convert({DType::Float64, values}, out);
}

void pickNearest(const Workers& workers, std::span<const AxisSampling> axes, const Tensor& x, Tensor& y) {
  const Nest nest(axes);
  std::vector<Index> offsets;
  for (Index i = 0; nest.line != nullptr && i < nest.lineOutput; ++i) offsets.push_back((*nest.line)[i][0].offset);

  // Which line of a block of the input each line of a block of the output comes from.
  std::vector<Index> sources{0};
  Index inputLines = 1;
  for (const AxisSampling& axis : nest.axes) {
    std::vector<Index> longer;
    for (const Index outer : sources) {
      for (Index i = 0; i < axis.output; ++i)
        longer.push_back(outer * axis.input + (axis.isUnchanged ? i : axis.taps[i][0].offset));
    }
    sources = std::move(longer);
    inputLines *= axis.input;
  }

  const Index size = nest.lineOutput;
  const Index lines = std::ssize(sources);
  bool doubles = std::ssize(offsets) == 2 * nest.lineInput;  // as nearly every network does
  for (Index i = 0; doubles && i < size; ++i) doubles = offsets[i] == i / 2;
  visitWidth(x.dtype(), [&]<class E>(std::type_identity<E>) {
    workers.share(nest.outer * lines, static_cast<double>(size), [&](Range range) {
      const Index count = size;
      const E* block = x.elements<E>().data() + range.begin / lines * inputLines * nest.lineInput;
      E* to = y.elements<E>().data() + range.begin * count;
      for (Index i = 0, line = range.begin % lines; i < range.count; ++i, to += count) {
        const E* const from = block + sources[line] * nest.lineInput;
        if (offsets.empty()) {
          std::copy_n(from, count, to);
        } else if (doubles) {
          for (Index j = 0; j < count / 2; ++j) to[2 * j] = to[2 * j + 1] = from[j];
        } else if (i > 0 && line > 0 && sources[line] == sources[line - 1]) {
          std::copy_n(to - count, count, to);
        } else {
          std::ranges::transform(offsets, to, [from](Index offset) { return from[offset]; });
        }
        if (++line < lines) continue;
        line = 0;
        block += inputLines * nest.lineInput;
      }
    });
  });
}

void interpolate(const Workers& workers, std::span<const AxisSampling> axes, const Tensor& x, Tensor& y) {
  const Nest nest(axes);
  const Index positions = nest.axes.empty() ? 1 : nest.axes.front().output;
  const Index slabs = nest.outer * positions;
  const Index size = y.size() / slabs;
  const Index touched = size + x.size() / slabs;
  workers.share(slabs, 4 * static_cast<double>(touched), [&](Range range) {
    Interpolator interpolator(nest, x);
    std::vector<double> slab(size);
    for (Index i = range.begin; i < range.end(); ++i) {
      if (nest.axes.empty()) {
        interpolator.resize(0, i, slab.data());
      } else {
        interpolator.blend(0, i / positions, i % positions, slab.data());
      }
      storeResized(slab.data(), Sink::of(y).part({i * size, size}));
    }
  });
}

}  // namespace goldref
