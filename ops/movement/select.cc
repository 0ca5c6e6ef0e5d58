// Operators that choose elements by position.
#include <algorithm>
#include <array>
#include <limits>

#include "numeric/convert.h"
#include "ops/movement/nodes.h"
#include "ops/movement/slices.h"

namespace goldref {
namespace {

template <int Rank, DType T>
struct OpGather final : GatherNode {
  void eval(Operands& io) const override {
    const Tensor& x = io.input(0);
    const int along = wrapAxis(axis, x.rank());
    Shape indices = integersOf(io.input(1));
    for (Index& index : indices) index += index < 0 ? x.shape()[along] : 0;
    io.setOutput(0, takeSlices(io.workers(), x, along, indices).reshaped(io.outputShape(0)));
  }
};

// What a Slice takes along one axis.
struct Cut {
  [[nodiscard]] Range within(Index length) const {
    if (length == 0) return {};
    const auto wrapped = [&](Index position) { return position < 0 ? position + length : position; };
    const Index last = step > 0 ? length : length - 1;
    const Index first = std::clamp<Index>(wrapped(start), 0, last);
    const Index distance = std::clamp<Index>(wrapped(end), step > 0 ? 0 : -1, last) - first;
    const bool isEmpty = step > 0 ? distance <= 0 : distance >= 0;
    return {first, isEmpty ? 0 : (distance - (step > 0 ? 1 : -1)) / step + 1};
  }

  int axis;
  Index start, end, step;
};

// `lists` are a Slice's starts, ends, axes and steps, of one length unless they are left out.
std::vector<Cut> checkedCuts(const std::array<std::optional<Shape>, 4>& lists, int rank) {
  const Shape starts = lists[0].value_or(Shape());
  const Shape ends = lists[1].value_or(Shape());
  const Shape steps = lists[3].value_or(Shape(starts.size(), 1));
  require(!std::ranges::contains(steps, 0), "slice.step", "steps {} must not hold 0", toText(steps));
  std::vector<Cut> cuts;
  for (std::size_t i = 0; const int axis : checkedAxes(lists[2].value_or(firstIndices(starts.size())), rank)) {
    cuts.push_back({axis, starts[i], ends[i], steps[i]});
    ++i;
  }
  return cuts;
}

template <int Rank, DType T>
struct OpSlice final : SliceNode {
  void eval(Operands& io) const override {
    const Tensor& x = io.input(0);
    std::array<std::optional<Shape>, 4> lists;
    for (int i = 1; i <= 4; ++i) {
      if (io.hasInput(i)) lists[i - 1] = integersOf(io.input(i));
    }
    Layout from{rowMajorStrides(x.shape())};
    for (const Cut& cut : checkedCuts(lists, x.rank())) {
      const Range range = cut.within(x.shape()[cut.axis]);
      from.offset += range.begin * from.strides[cut.axis];
      from.strides[cut.axis] *= range.count > 1 ? cut.step : 0;
    }
    gatherStrided(io.workers(), x, from, io.output(0));
  }
};

// What a Pad adds before and after one axis; it crops where that is negative.
struct Margin {
  [[nodiscard]] Index cropped(Index length) const {
    return checkedAdd(checkedAdd(length, std::min<Index>(before, 0)), std::min<Index>(after, 0));
  }

  Index before = 0;
  Index after = 0;
};

std::vector<Margin> checkedMargins(const Shape& pads, const std::optional<Shape>& listedAxes, int rank) {
  const std::vector<int> axes = checkedAxes(listedAxes.value_or(firstIndices(rank)), rank);
  require(pads.size() == 2 * axes.size(), "pad.length", "pads {} must have {} entries, two for each axis", toText(pads),
          2 * axes.size());
  std::vector<Margin> margins(rank);
  for (std::size_t i = 0; i < axes.size(); ++i) margins[axes[i]] = {pads[i], pads[axes.size() + i]};
  return margins;
}

// Which of `length` elements appears at `position`, which may lie outside them.
Index sourceOf(Index position, Index length, PadNode::Mode mode) {
  const auto modulo = [&](Index period) { return (position % period + period) % period; };
  if (mode == PadNode::Mode::Wrap) return modulo(length);
  if (mode == PadNode::Mode::Edge || length == 1) return std::clamp<Index>(position, 0, length - 1);
  return length - 1 - std::abs(modulo(2 * length - 2) - (length - 1));
}

Tensor paddedWithConstant(const PadNode& node, const Operands& io, const std::vector<Margin>& margins) {
  const Tensor& x = io.input(0);
  Tensor constant(x.dtype(), {});
  clear(constant);
  if (node.constant) constant = scalarTensor(x.dtype(), *node.constant);
  if (io.hasInput(2)) constant = io.input(2).reshaped({});
  Tensor y(x.dtype(), io.outputShape(0));
  gatherStrided(io.workers(), constant, {Shape(y.rank(), 0)}, y);

  Shape kept;
  Layout from{rowMajorStrides(x.shape())};
  Layout to{rowMajorStrides(y.shape())};
  for (int axis = 0; const Margin& margin : margins) {
    kept.push_back(margin.cropped(x.shape()[axis]));
    if (kept.back() <= 0) return y;
    (margin.before < 0 ? from : to).offset += std::abs(margin.before) * (margin.before < 0 ? from : to).strides[axis];
    ++axis;
  }
  copyStrided(io.workers(), kept, x, from, y, to);
  return y;
}

template <int Rank, DType T>
struct OpPad final : PadNode {
  void eval(Operands& io) const override {
    Tensor y = io.input(0);
    const std::vector<Margin> margins = checkedMargins(
        integersOf(io.input(1)), io.hasInput(3) ? std::optional(integersOf(io.input(3))) : std::nullopt, y.rank());
    if (mode == Mode::Constant) return io.setOutput(0, paddedWithConstant(*this, io, margins));
    for (int axis = 0; axis < y.rank(); ++axis) {
      const auto [before, after] = margins[axis];
      if (before == 0 && after == 0) continue;
      const Index length = margins[axis].cropped(y.shape()[axis]);
      Shape indices(io.outputShape(0)[axis]);
      for (Index position = -std::max<Index>(before, 0); Index& index : indices) {
        index = sourceOf(position++, length, mode) - std::min<Index>(before, 0);
      }
      y = takeSlices(io.workers(), y, axis, indices);
    }
    io.setOutput(0, y);
  }
};

}  // namespace

void GatherNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  if (!x.hasRank()) return v.setOutput(0, x.dtype);
  const int along = checkedAxis(axis, x.rank());
  const Index length = *x[along];
  for (const Index index : x[along].isKnown() ? v.integers(1).value_or(Shape()) : Shape()) {
    require(index >= -length && index < length, "gather.index", "index {} is outside [{}, {}] on axis {}", index,
            -length, length - 1, along);
  }
  if (!v.input(1).hasRank()) return v.setOutput(0, x.dtype);
  Dims shape = x.dims();
  shape.insert(shape.erase(shape.begin() + along), v.input(1).dims().begin(), v.input(1).dims().end());
  v.setOutput(0, x.dtype, shape);
}

void SliceNode::checkTensorAttributes(Validation& v) const {
  constexpr std::array kNames{"starts", "ends", "axes", "steps"};
  const TensorInfo& x = v.input(0);
  const Dim count = checkedListLength(v.input(1), "starts");
  std::array<std::optional<Shape>, 4> lists;
  for (int i = 1; i <= 4; ++i) {
    if (i > 2 && !v.hasInput(i)) continue;
    require(checkedListLength(v.input(i), kNames[i - 1]).mayBe(count), "slice.length",
            "{} {} is not as long as starts {}", kNames[i - 1], v.input(i).shapeText(), v.input(1).shapeText());
    lists[i - 1] = v.integers(i);
  }
  if (!x.hasRank()) return v.setOutput(0, x.dtype);
  if (v.awaitsData()) return v.setOutput(0, x.dtype, Dims(x.rank()));
  Dims shape = x.dims();
  for (const Cut& cut : checkedCuts(lists, x.rank())) {
    if (shape[cut.axis].isKnown()) shape[cut.axis] = cut.within(*shape[cut.axis]).count;
  }
  v.setOutput(0, x.dtype, shape);
}

void PadNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  checkedListLength(v.input(1), "pads");
  if (v.hasInput(2)) requireScalar(v.input(2), "constant_value");
  if (v.hasInput(3)) checkedListLength(v.input(3), "axes");
  const std::optional<Shape> pads = v.integers(1);
  const std::optional<Shape> axes = v.hasInput(3) ? v.integers(3) : std::nullopt;
  if (!x.hasRank()) return v.setOutput(0, x.dtype);
  if (!pads || v.awaitsData()) return v.setOutput(0, x.dtype, Dims(x.rank()));

  Dims shape;
  for (int axis = 0; const Margin& margin : checkedMargins(*pads, axes, x.rank())) {
    const Dim length = x[axis++];
    const Dim padded = shape.emplace_back(length + margin.before + margin.after);
    if (!length.isKnown()) continue;
    require(*padded >= 0, "pad.size", "pads {} remove more than input {} has", toText(*pads), x.shapeText());
    require(mode == Mode::Constant || *padded == 0 || margin.cropped(*length) > 0, "pad.size",
            "pads {} leave nothing of input {} to repeat", toText(*pads), x.shapeText());
  }
  v.setOutput(0, x.dtype, shape);
}

GOLDREF_INSTANTIATE(GatherNode, OpGather, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(PadNode, OpPad, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(SliceNode, OpSlice, Copied, AnyRank, kAllTypes)

}  // namespace goldref
