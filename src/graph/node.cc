#include "graph/node.h"

#include <stdexcept>

namespace goldref {

const NodeTable::Row* NodeTable::find(int rank, DType dtype) const {
  if (!dtypes.contains(dtype)) return nullptr;
  for (const Row& row : rows) {
    if ((row.rank == rank || row.rank == kAnyRank) && (row.dtype == dtype || row.dtype == kAnyDType)) return &row;
  }
  return nullptr;
}

void GraphNode::eval(Operands& /*io*/) const { throw std::logic_error("a node's rules were asked to evaluate"); }

}  // namespace goldref
