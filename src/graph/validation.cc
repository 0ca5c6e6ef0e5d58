#include "graph/validation.h"

#include <algorithm>

namespace goldref {

const TensorInfo& Validation::input(int i) const {
  require(hasInput(i), "node.inputs", "input {} is required", i);
  return *inputs_[i];
}

bool Validation::allHaveRank() const {
  return std::ranges::all_of(inputs_, [](const TensorInfo* info) { return info == nullptr || info->hasRank(); });
}

const Value* Validation::value(int i) {
  const std::optional<Value>& constant = input(i).constant;
  awaitsData_ = awaitsData_ || !constant;
  return constant ? &*constant : nullptr;
}

std::optional<Shape> Validation::integers(int i) {
  const Value* const known = value(i);
  return known != nullptr ? std::optional(integersOf(known->tensor())) : std::nullopt;
}

void Validation::setOutput(int i, TensorInfo info) {
  if (!hasOutput(i)) return;
  if (info.hasRank()) unknownDims(info.rank());
  if (const auto shape = info.knownShape()) elementCount(*shape);
  outputs_[i] = std::move(info);
}

Shape integersOf(const Tensor& tensor) {
  const auto listed = [](auto elements) { return Shape(elements.begin(), elements.end()); };
  if (tensor.dtype() == DType::Int32) return listed(tensor.elements<std::int32_t>());
  require(tensor.dtype() == DType::Int64, "type.constraint", "a list of integers cannot be {}", tensor.dtype());
  return listed(tensor.elements<std::int64_t>());
}

Tensor listTensor(const Shape& integers) {
  Tensor tensor(DType::Int64, {std::ssize(integers)});
  std::ranges::copy(integers, tensor.elements<Index>().begin());
  return tensor;
}

int checkedAxis(Index axis, int rank) {
  require(axis >= -rank && axis < rank, "axis.range", "axis {} is outside [{}, {}] for rank {}", axis, -rank, rank - 1,
          rank);
  return wrapAxis(axis, rank);
}

std::vector<int> checkedAxes(const Shape& axes, int rank) {
  std::vector<int> wrapped;
  for (const Index axis : axes) {
    const int next = checkedAxis(axis, rank);
    if (std::ranges::contains(wrapped, next)) {
      fail(Status::Invalid, "axis.repeated", "axes {} name axis {} twice", toText(axes), next);
    }
    wrapped.push_back(next);
  }
  return wrapped;
}

Dim checkedListLength(const TensorInfo& list, std::string_view name) {
  require(list.mayHaveRank(1), "list.rank", "'{}' must have rank 1, but has shape {}", name, list.shapeText());
  return list.hasRank() ? list[0] : Dim();
}

void requireScalar(const TensorInfo& info, std::string_view name) {
  require(info.mayHaveRank(0) || info.mayHaveShape({1}), "scalar.shape", "'{}' must be a scalar, but has shape {}",
          name, info.shapeText());
}

std::optional<Dims> unknownDims(Dim rank) {
  if (!rank.isKnown()) return std::nullopt;
  if (*rank > kMaxRank) fail(Status::Unsupported, "limit.rank", "rank {} is above the limit of {}", *rank, kMaxRank);
  return Dims(*rank);
}

Dims broadcast(const Dims& a, const Dims& b) {
  Dims result = a.size() >= b.size() ? a : b;
  for (std::size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
    const Dim x = a[a.size() - back];
    const Dim y = b[b.size() - back];
    if (!x.is(1) && !y.is(1) && !x.mayBe(y)) {
      fail(Status::Invalid, "broadcast.shapes", "shapes {} and {} do not broadcast", toText(a), toText(b));
    }
    result[result.size() - back] = x.is(1) || (!x.isKnown() && !y.is(1)) ? y : x;
  }
  return result;
}

void requireBroadcastsTo(const TensorInfo& from, std::string_view name, const Dims& to) {
  if (!from.hasRank()) return;
  const bool fits =
      from.dims().size() <= to.size() && std::equal(from.dims().rbegin(), from.dims().rend(), to.rbegin(),
                                                    [](Dim own, Dim target) { return own.is(1) || own.mayBe(target); });
  require(fits, "broadcast.one-way", "{} of shape {} does not broadcast to {}", name, from.shapeText(), toText(to));
}

}  // namespace goldref
