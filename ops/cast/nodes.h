#pragma once

#include <optional>

#include "graph/node.h"
#include "numeric/formats.h"

namespace goldref {

struct CastNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;

  std::optional<DType> to;  // else the type of the second input
  ByteFloatRounding rounding;
};

}  // namespace goldref
