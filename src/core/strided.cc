#include "core/strided.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/dtypes.h"

namespace goldref {
namespace {

// The axes of a walk, innermost first, without those of length 1 and with neighbours merged where every layout allows.
struct MergedAxes {
  MergedAxes(const Shape& shape, std::span<const Layout> layouts) : arrays(layouts.size()) {
    lengths.reserve(shape.size() + 1);
    strides.reserve((shape.size() + 1) * arrays);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      if (shape[axis] == 1) continue;
      bool continues = !lengths.empty();
      for (std::size_t i = 0; continues && i < arrays; ++i) {
        continues = layouts[i].strides[axis] == stridesOf(lengths.size() - 1)[i] * lengths.back();
      }
      if (continues) {
        lengths.back() *= shape[axis];
      } else {
        lengths.push_back(shape[axis]);
        for (const Layout& layout : layouts) strides.push_back(layout.strides[axis]);
      }
    }
    if (lengths.empty()) {
      lengths.push_back(1);
      strides.assign(arrays, 1);
    }
  }

  [[nodiscard]] std::span<const Index> stridesOf(std::size_t axis) const {
    return std::span(strides).subspan(axis * arrays, arrays);
  }

  std::size_t arrays;
  Shape lengths;
  Shape strides;
};

void walk(const MergedAxes& axes, std::span<const Layout> layouts, Range range, FunctionRef<void(const Run&)> visit) {
  Shape offsets(layouts.size());
  std::ranges::transform(layouts, offsets.begin(), &Layout::offset);
  std::array<Index, kMaxRank> position;  // NOLINT(*-member-init): set below, as far as there are axes
  position[0] = 0;
  const auto move = [&](std::size_t axis, Index steps) {
    position[axis] += steps;
    for (std::size_t i = 0; i < offsets.size(); ++i) offsets[i] += steps * axes.stridesOf(axis)[i];
  };

  Index rest = range.begin;
  for (std::size_t axis = 0; axis < axes.lengths.size(); ++axis) {
    position[axis] = 0;
    move(axis, rest % axes.lengths[axis]);
    rest /= axes.lengths[axis];
  }
  for (Index left = range.count;;) {
    const Index count = std::min(left, axes.lengths[0] - position[0]);
    visit({count, offsets, axes.stridesOf(0)});
    left -= count;
    if (left == 0) return;
    if (position[0] != 0) move(0, -position[0]);
    std::size_t axis = 1;
    for (; position[axis] + 1 == axes.lengths[axis]; ++axis) move(axis, -position[axis]);
    move(axis, 1);
  }
}

template <class E>
void copyRun(const E* source, Index sourceStep, E* target, Index targetStep, Index count) {
  if (targetStep == 1 && sourceStep == 1) {
    std::copy_n(source, count, target);
  } else if (targetStep == 1 && sourceStep == 0) {
    std::fill_n(target, count, *source);
  } else {
    for (Index i = 0; i < count; ++i) target[i * targetStep] = source[i * sourceStep];
  }
}

// Rows that are consecutive, but apart and so short that a step of the walk would cost more than copying one.
bool hasShortRows(const Shape& shape, const Layout& from, const Layout& to) {
  if (shape.size() < 2) return false;
  const std::size_t last = shape.size() - 1;
  return shape[last] > 1 && shape[last] <= 256 && from.strides[last] == 1 && to.strides[last] == 1 &&
         (from.strides[last - 1] != shape[last] || to.strides[last - 1] != shape[last]);
}

}  // namespace

void forEachRun(const Workers& workers, const Shape& shape, std::span<const Layout> layouts, double cyclesPerElement,
                FunctionRef<void(const Run&)> visit) {
  const MergedAxes axes(shape, layouts);
  workers.share(elementCount(shape), cyclesPerElement, [&](Range range) { walk(axes, layouts, range, visit); });
}

void copyStrided(const Workers& workers, const Shape& shape, const Tensor& source, const Layout& from, Tensor& target,
                 const Layout& to) {
  visitWidth(source.dtype(), [&]<class E>(std::type_identity<E>) {
    const E* const read = source.elements<E>().data();
    E* const write = target.elements<E>().data();
    if (hasShortRows(shape, from, to)) {
      const Index length = shape.back();
      const double cycles = 10 + 0.5 * static_cast<double>(length);
      return forEachRun(workers, {shape.begin(), shape.end() - 1}, std::array{from, to}, cycles, [&](const Run& rows) {
        for (Index i = 0; i < rows.count; ++i)
          std::copy_n(read + rows.offsets[0] + i * rows.steps[0], length, write + rows.offsets[1] + i * rows.steps[1]);
      });
    }
    forEachRun(workers, shape, std::array{from, to}, 0.5, [&](const Run& run) {
      copyRun(read + run.offsets[0], run.steps[0], write + run.offsets[1], run.steps[1], run.count);
    });
  });
}

void gatherStrided(const Workers& workers, const Tensor& source, const Layout& from, Tensor& target) {
  copyStrided(workers, target.shape(), source, from, target, {rowMajorStrides(target.shape())});
}

Tensor transposed(const Workers& workers, const Tensor& source, std::span<const int> order) {
  const Shape sourceStrides = rowMajorStrides(source.shape());
  Shape shape;
  Layout from;
  std::vector<int> longAxes;
  for (const int axis : order) {
    shape.push_back(source.shape()[axis]);
    from.strides.push_back(sourceStrides[axis]);
    if (shape.back() > 1) longAxes.push_back(axis);
  }
  if (std::ranges::is_sorted(longAxes)) return source.reshaped(shape);
  Tensor result(source.dtype(), shape);
  gatherStrided(workers, source, from, result);
  return result;
}

Tensor broadcastTo(const Workers& workers, const Tensor& source, const Shape& shape) {
  if (elementCount(shape) == source.size()) return source.reshaped(shape);
  Tensor result(source.dtype(), shape);
  gatherStrided(workers, source, {broadcastStrides(source.shape(), shape)}, result);
  return result;
}

void clear(Tensor& tensor) {
  visitWidth(tensor.dtype(), [&]<class E>(std::type_identity<E>) { std::ranges::fill(tensor.elements<E>(), E{}); });
}

}  // namespace goldref
