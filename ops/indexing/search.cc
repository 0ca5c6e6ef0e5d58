// Operators that find elements by their values.
#include <algorithm>
#include <array>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "numeric/convert.h"
#include "ops/indexing/keys.h"
#include "ops/indexing/nodes.h"
#include "ops/indexing/parts.h"
#include "ops/movement/slices.h"

namespace goldref {
namespace {

// Whether each element is other than zero, false or the empty string.
Tensor nonZeroFlags(const Tensor& x) {
  if (x.dtype() == DType::Bool) return x;
  Tensor flags(DType::Bool, x.shape());
  bool* const isSet = flags.elements<bool>().data();
  if (x.dtype() == DType::String) {
    std::ranges::transform(x.elements<std::string>(), isSet, [](const std::string& s) { return !s.empty(); });
  } else if (hasTwoParts(x.dtype())) {
    const Source parts{partTypeOf(x.dtype()), x.data()};
    for (Index i = 0; i < x.size(); ++i) isSet[i] = widened(parts, 2 * i) != 0 || widened(parts, 2 * i + 1) != 0;
  } else {
    convert(Source::of(x), Sink::of(flags));
  }
  return flags;
}

Index countTrue(const Tensor& flags) { return std::ranges::count(flags.elements<bool>(), true); }

// Writes every position and keeps those that are true, since a branch would be mispredicted.
Shape truePositions(const Tensor& flags) {
  Shape positions(countTrue(flags));
  const bool* const isSet = flags.elements<bool>().data();
  Index* next = positions.data();
  for (Index i = 0; next != std::to_address(positions.end()); ++i) {
    *next = i;
    next += isSet[i] ? 1 : 0;
  }
  return positions;
}

// An operator's input and the axis that it selects along, once a missing axis has flattened it.
std::pair<Tensor, int> alongOrFlat(const Tensor& x, std::optional<Index> axis) {
  return axis ? std::pair(x, wrapAxis(*axis, x.rank())) : std::pair(x.reshaped({x.size()}), 0);
}

// The same for the rules, which may not know the rank.
std::optional<std::pair<Dims, int>> checkedAlongOrFlat(const TensorInfo& x, std::optional<Index> axis) {
  if (!axis) return std::pair(Dims{x.hasRank() ? productOf(x.dims()) : Dim()}, 0);
  if (!x.hasRank()) return std::nullopt;
  return std::pair(x.dims(), checkedAxis(*axis, x.rank()));
}

Tensor coordinatesOfNonZeros(const Tensor& x) {
  Shape positions = truePositions(nonZeroFlags(x));
  Tensor y(DType::Int64, {x.rank(), std::ssize(positions)});
  Index* coordinate = y.elements<Index>().data();
  for (const Index stride : rowMajorStrides(x.shape())) {
    // Neighbours mostly share a coordinate, which saves the division.
    Index current = 0;
    for (Index& position : positions) {
      if (position < current * stride || position >= (current + 1) * stride)
        current = stride == 1 ? position : position / stride;
      *coordinate++ = current;
      position -= current * stride;
    }
  }
  return y;
}

// The slices along an axis, sorted into groups of equal ones.
struct Groups {
  Shape firsts;  // the first slice of each group
  Shape groupOfSlice;
};

Groups groupSlices(const Workers& workers, const Tensor& x, int axis, bool isSorted) {
  const AxisSplit split = splitAround(x.shape(), axis, axis + 1);
  const std::vector<OrderKey> keys =
      keysOf(transposed(workers, x.reshaped({split.outer, split.length, split.inner}), std::array{1, 0, 2}));
  const Index width = std::ssize(keys) / std::max<Index>(split.length, 1);
  const auto keysOfSlice = [&](Index slice) { return std::span(keys).subspan(slice * width, width); };

  Groups groups{{}, Shape(split.length)};
  std::unordered_map<std::string_view, Index> firstWithKeys;
  for (Index slice = 0; slice < split.length; ++slice) {
    const std::span<const OrderKey> own = keysOfSlice(slice);
    const auto [first, isNew] =
        firstWithKeys.try_emplace({reinterpret_cast<const char*>(own.data()), own.size_bytes()}, slice);
    if (isNew) groups.firsts.push_back(slice);
    groups.groupOfSlice[slice] = first->second;
  }
  if (isSorted) std::ranges::sort(groups.firsts, std::ranges::lexicographical_compare, keysOfSlice);
  Shape groupOfFirst(split.length);
  for (Index group = 0; const Index first : groups.firsts) groupOfFirst[first] = group++;
  for (Index& group : groups.groupOfSlice) group = groupOfFirst[group];
  return groups;
}

void findUnique(const UniqueNode& node, Operands& io) {
  const auto [x, along] = alongOrFlat(io.input(0), node.axis);
  const Groups groups = groupSlices(io.workers(), x, along, node.isSorted);
  Shape counts(groups.firsts.size());
  for (const Index group : groups.groupOfSlice) ++counts[group];
  io.setOutput(0, takeSlices(io.workers(), x, along, groups.firsts));
  if (io.hasOutput(1)) io.setOutput(1, listTensor(groups.firsts));
  if (io.hasOutput(2)) io.setOutput(2, listTensor(groups.groupOfSlice));
  if (io.hasOutput(3)) io.setOutput(3, listTensor(counts));
}

template <int Rank, DType T>
struct OpCompress final : CompressNode {
  void eval(Operands& io) const override {
    const auto [x, along] = alongOrFlat(io.input(0), axis);
    io.setOutput(0, takeSlices(io.workers(), x, along, truePositions(io.input(1))));
  }
};

template <int Rank, DType T>
struct OpNonZero final : NonZeroNode {
  void eval(Operands& io) const override { io.setOutput(0, coordinatesOfNonZeros(io.input(0))); }
};

template <int Rank, DType T>
struct OpUnique final : UniqueNode {
  void eval(Operands& io) const override { findUnique(*this, io); }
};

}  // namespace

void CompressNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  requireDataRank(v, 1);
  checkedListLength(v.input(1), "condition");
  auto selected = checkedAlongOrFlat(x, axis);
  if (!selected) return v.setOutput(0, x.dtype);
  auto& [shape, along] = *selected;
  const Dim length = std::exchange(shape[along], Dim());
  if (const Value* const condition = v.value(1)) {
    const std::span<const bool> isKept = condition->tensor().elements<bool>();
    const Index needed = isKept.rend() - std::find(isKept.rbegin(), isKept.rend(), true);
    require(needed <= *length.orElse(needed), "compress.condition",
            "the condition selects slice {}, but there are only {}", needed - 1, length.text());
    shape[along] = countTrue(condition->tensor());
  }
  v.setOutput(0, x.dtype, shape);
}

void NonZeroNode::checkTensorAttributes(Validation& v) const {
  v.setOutput(0, DType::Int64, Dims{v.input(0).hasRank() ? v.input(0).rank() : Dim(), Dim()});
}

void UniqueNode::checkTensorAttributes(Validation& v) const {
  auto selected = checkedAlongOrFlat(v.input(0), axis);
  const Dim length = selected ? std::exchange(selected->first[selected->second], Dim()) : Dim();
  v.setOutput(0, v.input(0).dtype, selected ? std::optional(selected->first) : std::nullopt);
  v.setOutput(1, DType::Int64, Dims(1));
  v.setOutput(2, DType::Int64, Dims{length});
  v.setOutput(3, DType::Int64, Dims(1));
}

GOLDREF_INSTANTIATE(CompressNode, OpCompress, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(NonZeroNode, OpNonZero, Exact, AnyRank, kIndexedTypes)
GOLDREF_INSTANTIATE(UniqueNode, OpUnique, Exact, AnyRank, kIndexedTypes)

}  // namespace goldref
