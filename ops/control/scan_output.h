// The results that a loop's body gives once in each iteration, and the tensor that is made of them.
#pragma once

#include "graph/subgraph.h"

namespace goldref {

class ScanOutput {
 public:
  // `result` counts among the body's outputs.
  ScanOutput(const Subgraph& body, int result) : declared_(body.result(result)) {}

  // What is known of the whole, given what is known of one element.
  [[nodiscard]] TensorInfo infoOf(const TensorInfo& element, Index axis, Dim length) const;

  // All must have one shape.
  void add(Value element);

  [[nodiscard]] Value::Sequence& elements() { return elements_; }

  // Those of the elements, else what was planned, else what the body declares. An open dimension is 0.
  [[nodiscard]] DType elementType(DType planned) const;
  [[nodiscard]] Shape elementShape(const std::optional<Dims>& planned) const;

  // Stacks the elements along the axis. `planned` is what infoOf gave.
  [[nodiscard]] Tensor finish(const Workers& workers, const TensorInfo& planned, Index axis) const;

 private:
  const ValueInfo& declared_;
  Value::Sequence elements_;
};

}  // namespace goldref
