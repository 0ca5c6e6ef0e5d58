#include "ops/control/scan_output.h"

#include "ops/sequence/parts.h"

namespace goldref {

TensorInfo ScanOutput::infoOf(const TensorInfo& element, Index axis, Dim length) const {
  require(element.containers.empty(), "subgraph.type", "scan output '{}' must be a tensor, but is {}", declared_.name,
          element.text());
  if (!element.hasRank()) return TensorInfo(element.dtype);
  return TensorInfo(element.dtype, withAxis(element.dims(), checkedAxis(axis, element.rank() + 1), length));
}

void ScanOutput::add(Value element) {
  const Tensor& first = (elements_.empty() ? element : elements_.front()).tensor();
  const Tensor& next = element.tensor();
  if (next.shape() != first.shape() || next.dtype() != first.dtype()) {
    fail(Status::Invalid, "scan.output", "scan output '{}' changes from {}{} to {}{} in iteration {}", declared_.name,
         first.dtype(), toText(first.shape()), next.dtype(), toText(next.shape()), elements_.size());
  }
  elements_.push_back(std::move(element));
}

DType ScanOutput::elementType(DType planned) const {
  if (!elements_.empty()) return elements_.front().tensor().dtype();
  return planned != DType::Undefined ? planned : declared_.dtype;
}

Shape ScanOutput::elementShape(const std::optional<Dims>& planned) const {
  if (!elements_.empty()) return elements_.front().tensor().shape();
  const Dims declared = TensorInfo::of(declared_).shape.value_or(Dims());
  const Dims& inferred = planned ? *planned : declared;
  Shape shape;
  for (const Dim dim : inferred)
    shape.push_back(*dim.orElse(declared.size() == inferred.size() ? declared[shape.size()] : Dim()).orElse(0));
  return shape;
}

Tensor ScanOutput::finish(const Workers& workers, const TensorInfo& planned, Index axis) const {
  std::optional<Dims> plannedElement;
  if (planned.hasRank()) plannedElement = withoutAxis(planned.dims(), wrapAxis(axis, planned.rank()));
  const Shape shape = elementShape(plannedElement);
  const bool hasRank = !elements_.empty() || planned.hasRank() || declared_.shape;
  const int along = hasRank ? checkedAxis(axis, std::ssize(shape) + 1) : 0;
  if (!elements_.empty()) return stacked(workers, elements_, along);
  return {elementType(planned.dtype), withAxis(shape, along, 0)};
}

}  // namespace goldref
