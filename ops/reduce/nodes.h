// Reductions along axes, which the second input lists.
#pragma once

#include "graph/node.h"

namespace goldref {

struct ReduceNode : GraphNode {
  // Which axes are reduced when none is listed.
  enum class Unlisted : std::uint8_t { All, None, Spatial };

  void checkTensorAttributes(Validation& v) const override;

  bool keepDims = true;
  Unlisted unlisted = Unlisted::All;
};

GOLDREF_NODE(ReduceMaxNode, ReduceNode);
GOLDREF_NODE(ReduceMeanNode, ReduceNode);
GOLDREF_NODE(ReduceMinNode, ReduceNode);
GOLDREF_NODE(ReduceSumNode, ReduceNode);

}  // namespace goldref
