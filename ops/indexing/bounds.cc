#include "graph/error_bound.h"
#include "ops/indexing/nodes.h"

namespace goldref {

// Without a reduction, elements are only moved.
ErrorBound ScatterNode::errorBound(const Evaluation& e) const { return reduction ? compoundBound(e) : ErrorBound(); }

}  // namespace goldref
