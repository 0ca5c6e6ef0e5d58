#include "ops/window/window.h"

#include <algorithm>

#include "numeric/convert.h"
#include "ops/op.h"

namespace goldref {

void requireList(const Shape& list, std::string_view name, std::size_t length, Index least) {
  require(list.empty() || list.size() == length, "window.length", "{} {} must have {} entries", name, toText(list),
          length);
  require(std::ranges::all_of(list, [&](Index entry) { return entry >= least; }), "window.range",
          "no entry of {} {} may be below {}", name, toText(list), least);
}

void Window::checkAttributes(std::size_t spatialRank) const {
  requireList(kernel, "kernel_shape", spatialRank, 1);
  requireList(strides, "strides", spatialRank, 1);
  requireList(dilations, "dilations", spatialRank, 1);
  requireList(pads, "pads", 2 * spatialRank, 0);
  require(padding == Padding::Explicit || std::ranges::count(pads, 0) == std::ssize(pads), "window.auto-pad",
          "pads {} cannot be given beside automatic padding", toText(pads));
}

WindowAxis Window::given(std::size_t axis, Index kernelSize) const {
  return {.input = 0,
          .kernel = kernelSize,
          .stride = strides.empty() ? 1 : strides[axis],
          .dilation = dilations.empty() ? 1 : dilations[axis],
          .padBegin = pads.empty() ? 0 : pads[axis],
          .padEnd = pads.empty() ? 0 : pads[pads.size() / 2 + axis],
          .output = 0};
}

WindowAxis Window::invert(std::size_t axis, Index windows, Index kernelSize, Index extra) const {
  WindowAxis a = given(axis, kernelSize);
  a.output = windows;
  const Index covered = checkedAdd(checkedAdd(checkedMultiply(windows - 1, a.stride), a.span()), extra);
  a.input = checkedAdd(covered, -checkedAdd(a.padBegin, a.padEnd));
  return a;
}

WindowAxis Window::resolve(std::size_t axis, Index input, Index kernelSize) const {
  WindowAxis a = given(axis, kernelSize);
  a.input = input;
  const Index span = a.span();
  if (padding == Padding::SameUpper || padding == Padding::SameLower) {
    a.output = ceilDivide(input, a.stride);
    const Index total = std::max<Index>(0, checkedAdd((a.output - 1) * a.stride - input, span));
    a.padBegin = padding == Padding::SameUpper ? total / 2 : total - total / 2;
    a.padEnd = total - a.padBegin;
    return a;
  }
  const Index room = checkedAdd(checkedAdd(input, a.padBegin), a.padEnd) - span;
  a.output = floorDivide(room, a.stride) + 1;
  if (ceilMode && padding == Padding::Explicit) {
    a.output = -floorDivide(-room, a.stride) + 1;
    if (a.output > 0 && checkedMultiply(a.output - 1, a.stride) >= input + a.padBegin) --a.output;
  }
  require(a.output > 0 || (input == 0 && a.output == 0), "window.size",
          "on spatial axis {}, a window that spans {} does not fit the padded input of {}", axis, span, room + span);
  return a;
}

Dims Window::checkedOutputShape(const Dims& x, const Dims& kernelSizes) const {
  return checkedShape(x, kernelSizes, [&](std::size_t axis, Index size, Index kernelSize) {
    return resolve(axis, size, kernelSize).output;
  });
}

Dims Window::checkedShape(const Dims& x, const Dims& kernelSizes,
                          FunctionRef<Index(std::size_t, Index, Index)> sizeOf) const {
  require(x.size() == kernelSizes.size() + 2 && x.size() > 2, "window.rank",
          "input {} does not fit a {}-D window: it needs a batch, channels and those spatial axes", toText(x),
          kernelSizes.size());
  checkAttributes(kernelSizes.size());
  Dims shape = x;
  const int first = AxisRoles(layout, static_cast<int>(x.size())).firstSpatial;
  for (std::size_t axis = 0; axis < kernelSizes.size(); ++axis) {
    Dim& size = shape[first + axis];
    require(!kernelSizes[axis].is(0), "window.range", "the kernel {} is empty", toText(kernelSizes));
    size = size.isKnown() && kernelSizes[axis].isKnown() ? sizeOf(axis, *size, *kernelSizes[axis]) : Dim();
    require(*size.orElse(0) >= 0, "window.size", "spatial axis {} of input {} comes out with the size {}", axis,
            toText(x), size.text());
  }
  return shape;
}

std::vector<double> divisorsOf(const std::vector<WindowAxis>& axes, bool countsPadding) {
  std::vector<double> divisors{1};
  for (const WindowAxis& axis : axes) {
    const Index begin = countsPadding ? -axis.padBegin : 0;
    const Index end = axis.input + (countsPadding ? axis.padEnd : 0);
    std::vector<double> longer;
    for (const double outer : divisors) {
      for (Index position = 0; position < axis.output; ++position) {
        const auto tapsBefore = [&](Index bound) {
          return std::min(axis.kernel,
                          ceilDivide(std::max<Index>(0, bound - axis.sourceOf(position, 0)), axis.dilation));
        };
        longer.push_back(outer * static_cast<double>(tapsBefore(end) - tapsBefore(begin)));
      }
    }
    divisors = std::move(longer);
  }
  return divisors;
}

Patches::Patches(const Workers& workers, const Window& window, const Shape& kernel, const Tensor& x, double fill)
    : padded(x), tapShape(kernel) {
  const AxisRoles roles(window.layout, x.rank());
  Shape shape = x.shape();
  for (int i = 0; i < roles.spatialRank; ++i) {
    Index& size = shape[roles.firstSpatial + i];
    const WindowAxis& axis = axes.emplace_back(window.resolve(i, size, kernel[i]));
    size = axis.padBegin + std::max(size, axis.sourceOf(axis.output - 1, axis.kernel - 1) + 1);
  }
  isPadded_ = shape != x.shape();
  if (isPadded_) padded = broadcastTo(workers, scalarTensor(x.dtype(), fill), shape);

  Layout inside{rowMajorStrides(shape)};
  batchStride = inside.strides[0];
  channelStride = inside.strides[roles.channel];
  for (int i = 0; const WindowAxis& axis : axes) {
    const Index stride = inside.strides[roles.firstSpatial + i++];
    inside.offset += axis.padBegin * stride;
    outputShape.push_back(axis.output);
    outputStrides.push_back(axis.output > 1 ? axis.stride * stride : 0);
    tapStrides.push_back(axis.kernel > 1 ? axis.dilation * stride : 0);
  }
  if (isPadded_) copyStrided(workers, x.shape(), x, {rowMajorStrides(x.shape())}, padded, inside);
}

std::optional<Index> Patches::sourceOf(Index position, Index tap) const {
  Index index = 0;
  Index stride = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const Index coordinate = axis->sourceOf(position % axis->output, tap % axis->kernel);
    if (coordinate < 0 || coordinate >= axis->input) return std::nullopt;
    index += coordinate * stride;
    stride *= axis->input;
    position /= axis->output;
    tap /= axis->kernel;
  }
  return index;
}

}  // namespace goldref
