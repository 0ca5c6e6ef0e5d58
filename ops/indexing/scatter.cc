#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "numeric/arithmetic.h"
#include "numeric/convert.h"
#include "ops/indexing/addressing.h"
#include "ops/indexing/means.h"
#include "ops/indexing/nodes.h"
#include "ops/indexing/parts.h"

namespace goldref {
namespace {

// (a + bi)(c + di) = (ac - bd) + (ad + bc)i, with each product rounded.
void multiplyComplex(const Source& update, const Sink& target) {
  using enum Arithmetic;
  const DType part = partTypeOf(target.dtype);
  std::array<double, 4> buffer{};
  const Sink products{part, buffer.data(), 4};
  const Source product{part, buffer.data()};
  for (Index i = 0; i < target.count; ++i) {
    const Sink z{part, target.part({i, 1}).data, 2};
    const Source a{part, z.data, 0};
    const Source b{part, update.addressOf(i)};
    combine(Multiply, a, b, products.part({0, 2}));
    combine(Multiply, a.shifted(1), b, products.part({2, 2}));
    combine(Subtract, product, product.from(3), z.part({0, 1}));
    combine(Add, product.from(1), product.from(2), z.part({1, 1}));
  }
}

void reduceSlice(Arithmetic operation, const Source& update, const Sink& target) {
  if (hasTwoParts(target.dtype) && operation == Arithmetic::Multiply) return multiplyComplex(update, target);
  const Sink parts{partTypeOf(target.dtype), target.data, target.count * partCountOf(target.dtype)};
  combine(operation, {parts.dtype, parts.data}, {parts.dtype, update.data}, parts);
}

void reduceSlices(Arithmetic operation, Source updates, const AddressedSlices& slices, Sink y) {
  if (y.dtype == DType::Bool) {
    using enum Arithmetic;
    operation = operation == Add || operation == Max ? Max : Min;
    updates.dtype = y.dtype = DType::UInt8;
  }
  slices.forEachBatch(Workers::callerOnly(), [&](Range batch, const Index* offsets) {
    if (slices.size == 1 && !hasTwoParts(y.dtype)) {
      return combineAt(operation, updates.from(batch.begin), std::span(offsets, batch.count), y);
    }
    for (Index i = 0; i < batch.count; ++i) {
      reduceSlice(operation, updates.from((batch.begin + i) * slices.size), y.part({offsets[i], slices.size}));
    }
  });
}

template <class E>
bool areIdentical(const E& a, const E& b) {
  if constexpr (std::same_as<E, std::string>) {
    return a == b;
  } else {
    return std::memcmp(&a, &b, sizeof(E)) == 0;
  }
}

// Returns the first element that is given two different updates.
template <class E>
std::optional<Index> overwriteSlices(const E* updates, const AddressedSlices& slices, std::span<E> y) {
  std::optional<Index> conflict;
  std::vector<bool> isWritten(y.size());  // at the start of each slice
  slices.forEachBatch(Workers::callerOnly(), [&, size = slices.size](Range batch, const Index* offsets) {
    for (Index i = 0; i < batch.count; ++i) {
      const E* const update = updates + (batch.begin + i) * size;
      E* const target = y.data() + offsets[i];
      auto written = isWritten[offsets[i]];
      if (!conflict && written) {
        const E* const differing = std::mismatch(target, target + size, update, areIdentical<E>).first;
        if (differing != target + size) conflict = differing - y.data();
      }
      written = true;
      if (size == 1) {
        *target = *update;
      } else {
        std::copy_n(update, size, target);
      }
    }
  });
  return conflict;
}

void scatter(const ScatterNode& node, Operands& io, const AddressedSlices& slices) {
  const Tensor& updates = io.input(2);
  Tensor y = io.input(0).clone();
  if (node.averages) {
    averageSlices(io.workers(), io.input(0), updates, slices, y);
  } else if (node.reduction) {
    reduceSlices(*node.reduction, Source::of(updates), slices, Sink::of(y));
  } else {
    visitWidth(y.dtype(), [&]<class E>(std::type_identity<E>) {
      if (const auto conflict = overwriteSlices(updates.elements<E>().data(), slices, y.elements<E>())) {
        io.reportUnpredictable("scatter.repeated",
                               fmt::format("element {} is given different updates; the last is kept", *conflict));
      }
    });
  }
  io.setOutput(0, y);
}

void checkUpdates(const ScatterNode& node, Validation& v, const std::optional<Dims>& addressed) {
  const TensorInfo& x = v.input(0);
  if (addressed) {
    require(v.input(2).mayHaveShape(*addressed), "scatter.updates", "updates have shape {}, but the indices address {}",
            v.input(2).shapeText(), toText(*addressed));
  }
  const bool compares = node.reduction == Arithmetic::Min || node.reduction == Arithmetic::Max;
  require(x.dtype == DType::String ? !node.reduction : !(compares && hasTwoParts(x.dtype)), "scatter.reduction",
          "this reduction has no meaning for {}", x.dtype);
  require(!node.averages || x.dtype == DType::Undefined || kNumberTypes.contains(x.dtype), "scatter.reduction",
          "there is no mean of {}", x.dtype);
  v.setOutput(0, x.dtype, x.shape);
}

template <int Rank, DType T>
struct OpScatterElements final : ScatterElementsNode {
  void eval(Operands& io) const override { scatter(*this, io, addressElements(io.input(0), io.input(1), axis)); }
};

template <int Rank, DType T>
struct OpScatterNd final : ScatterNdNode {
  void eval(Operands& io) const override { scatter(*this, io, addressTuples(io.input(0), io.input(1), 0)); }
};

template <int Rank, DType T>
struct OpTensorScatter final : TensorScatterNode {
  void eval(Operands& io) const override {
    Tensor y = io.input(0).clone();
    const int along = wrapAxis(axis, y.rank());
    const AxisSplit cache = splitAround(y.shape(), along, along + 1);
    const Index count = io.input(1).shape()[along];
    const Shape starts = io.hasInput(2) ? integersOf(io.input(2)) : Shape(y.shape()[0], 0);
    for (Index row = 0; row < cache.outer; ++row) {
      const auto write = [&](Range steps, Index position) {
        copyElements(Source::of(io.input(1), (row * count + steps.begin) * cache.inner),
                     Sink::of(y).part({(row * cache.length + position) * cache.inner, steps.count * cache.inner}));
      };
      const Index start = (starts[row / (cache.outer / y.shape()[0])] % cache.length + cache.length) % cache.length;
      const Index beforeWrap = std::min(count, cache.length - start);
      write({0, beforeWrap}, start);
      write({beforeWrap, count - beforeWrap}, 0);
    }
    io.setOutput(0, y);
  }
};

}  // namespace

void ScatterElementsNode::checkTensorAttributes(Validation& v) const {
  checkElementIndices(v, axis, "scatter.index");
  checkUpdates(*this, v, v.input(1).shape);
}

void ScatterNdNode::checkTensorAttributes(Validation& v) const {
  checkUpdates(*this, v, checkedTuples(v, 0, 0, "scatter.index"));
}

void TensorScatterNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& cache = v.input(0);
  const TensorInfo& update = v.input(1);
  v.setOutput(0, cache.dtype, cache.shape);
  const Dim batch = v.hasInput(2) ? checkedListLength(v.input(2), "write_indices") : Dim();
  if (!cache.hasRank()) return;
  const int along = checkedAxis(axis, cache.rank());
  require(along != 0, "attribute.value", "axis {} is the batch axis", axis);
  require(batch.mayBe(cache[0]), "indices.shape", "write_indices has {} entries, but the batch has {}", batch.text(),
          cache[0].text());
  Dims shape = cache.dims();
  const Dim capacity = std::exchange(shape[along], Dim());
  require(update.mayHaveShape(shape), "scatter.updates", "update {} does not match cache {} off axis {}",
          update.shapeText(), cache.shapeText(), along);
  if (!update.hasRank() || !update[along].isKnown() || !capacity.isKnown()) return;
  const Index lastStart = *capacity - *update[along];
  require(lastStart >= 0, "scatter.updates", "update {} is longer than cache {} on axis {}", update.shapeText(),
          cache.shapeText(), along);
  for (const Index start : v.hasInput(2) && !isCircular ? v.integers(2).value_or(Shape()) : Shape()) {
    require(start >= 0 && start <= lastStart, "scatter.index", "write index {} is outside [0, {}]", start, lastStart);
  }
}

GOLDREF_INSTANTIATE(ScatterElementsNode, OpScatterElements, Stepped, AnyRank, kIndexedTypes)
GOLDREF_INSTANTIATE(ScatterNdNode, OpScatterNd, Stepped, AnyRank, kIndexedTypes)
GOLDREF_INSTANTIATE(TensorScatterNode, OpTensorScatter, Copied, AnyRank, kAllTypes)

}  // namespace goldref
