#include "graph/types.h"

#include <algorithm>

namespace goldref {
namespace {

DType dtypeIn(const Value& value) {
  const Value& first = value.isSequence() && !value.sequence().empty() ? value.sequence().front() : value;
  return first.isTensor() ? first.tensor().dtype() : DType::Undefined;
}

}  // namespace

TensorInfo typeOnly(const ValueType& type) {
  TensorInfo info;
  static_cast<ValueType&>(info) = type;
  return info;
}

TensorInfo mapType(DType keys, DType values) { return typeOnly({values, {Container::Map}, keys}); }

bool isIn(Container container, const ValueType& type) {
  return !type.containers.empty() && type.containers.front() == container;
}

TensorInfo wrappedIn(Container container, const ValueType& type) {
  TensorInfo info = typeOnly({type.dtype, {container}, type.keyType});
  for (const Container inner : type.containers) info.containers.push_back(inner);
  return info;
}

TensorInfo unwrappedFrom(Container container, const ValueType& type) {
  TensorInfo info = typeOnly(type);
  if (isIn(container, type)) info.containers.erase(info.containers.begin());
  return info;
}

bool mayBeSameType(const ValueType& a, const ValueType& b) {
  return a.dtype == DType::Undefined || b.dtype == DType::Undefined || a == b;
}

TensorInfo infoOf(const Value& value, const ValueType& planned) {
  TensorInfo info = planned.containers.empty() ? TensorInfo::like(value) : typeOnly(planned);
  if (info.dtype == DType::Undefined) info.dtype = dtypeIn(value);
  return info;
}

bool isOfType(const Value& value, const ValueType& type) {
  if (value.isNone()) return isIn(Container::Optional, type);
  const bool holdsSequence = std::ranges::contains(type.containers, Container::Sequence);
  const DType dtype = dtypeIn(value);
  return value.isSequence() == holdsSequence && (dtype == type.dtype || dtype == DType::Undefined);
}

}  // namespace goldref
