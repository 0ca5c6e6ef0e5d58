#include "graph/tensor_info.h"

#include <fmt/format.h>

#include <algorithm>

namespace goldref {

Dim productOf(std::span<const Dim> dims) {
  if (std::ranges::any_of(dims, [](Dim dim) { return dim.is(0); })) return 0;
  Dim product = 1;
  for (const Dim dim : dims) product = product * dim;
  return product;
}

bool mayBeEqual(std::span<const Dim> a, std::span<const Dim> b) { return std::ranges::equal(a, b, &Dim::mayBe); }

std::string toText(std::span<const Dim> dims) {
  std::vector<std::string> texts;
  for (const Dim dim : dims) texts.push_back(dim.text());
  return fmt::format("[{}]", fmt::join(texts, ", "));
}

std::string ValueType::text() const {
  return ValueInfo{.name = {}, .containers = containers, .dtype = dtype, .shape = {}, .keyType = keyType}.typeText();
}

TensorInfo TensorInfo::of(const ValueInfo& declared) {
  TensorInfo info(declared.dtype);
  info.containers = declared.containers;
  info.keyType = declared.keyType;
  if (declared.shape && declared.containers.empty()) {
    info.shape.emplace();
    for (const Dimension& dimension : *declared.shape) info.shape->push_back(dimension.size ? *dimension.size : Dim());
  }
  return info;
}

TensorInfo TensorInfo::like(const Value& value) {
  if (value.isTensor()) return TensorInfo(value.tensor().dtype(), dimsOf(value.tensor().shape()));
  TensorInfo info;
  info.containers = {value.isSequence() ? Container::Sequence : Container::Optional};
  if (value.isMap())
    static_cast<ValueType&>(info) = {value.map().values.dtype(), {Container::Map}, value.map().keys.dtype()};
  return info;
}

TensorInfo TensorInfo::holding(const Value& value) {
  TensorInfo info = like(value);
  info.constant = value;
  return info;
}

std::optional<Shape> TensorInfo::knownShape() const {
  if (!hasRank() || !std::ranges::all_of(dims(), &Dim::isKnown)) return std::nullopt;
  Shape sizes;
  for (const Dim dim : dims()) sizes.push_back(*dim);
  return sizes;
}

}  // namespace goldref
