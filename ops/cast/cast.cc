#include <mutex>

#include "graph/error_bound.h"
#include "numeric/convert.h"
#include "numeric/decimal.h"
#include "ops/cast/nodes.h"
#include "ops/op.h"

namespace goldref {
namespace {

// Returns the first element that has no value in the new type.
std::optional<Index> castPart(const Source& x, const Sink& y, const ByteFloatRounding& rounding) {
  if (x.dtype != DType::String && y.dtype != DType::String) return convert(x, y, rounding);
  std::optional<Index> firstUndefined;
  for (Index i = 0; i < y.count; ++i) {
    if (y.dtype == DType::String) {
      y.at<std::string>(i) = decimalOf(x, i);
    } else if (!parseDecimal(x.at<std::string>(i), y.part({i, 1}), rounding) && !firstUndefined) {
      firstUndefined = i;
    }
  }
  return firstUndefined;
}

void cast(const CastNode& node, Operands& io) {
  const Tensor& x = io.input(0);
  const DType target = node.to ? *node.to : io.input(1).dtype();
  if (target == x.dtype() && !kByteFloatTypes.contains(target)) return io.setOutput(0, x);

  const Sink y = Sink::of(io.output(0));
  std::mutex mutex;
  Index firstUndefined = y.count;
  io.workers().share(y.count, 2, [&](Range part) {
    if (const auto undefined = castPart(Source::of(x, part.begin), y.part(part), node.rounding)) {
      const std::scoped_lock lock(mutex);
      firstUndefined = std::min(firstUndefined, part.begin + *undefined);
    }
  });
  if (firstUndefined == y.count) return;
  io.reportUnpredictable("cast.range", fmt::format("element {} ({}) has no value in {}, and is set to {}",
                                                   firstUndefined, decimalOf(Source::of(x), firstUndefined), target,
                                                   decimalOf({target, y.data}, firstUndefined)));
}

template <int Rank, DType T>
struct OpCast final : CastNode {
  void eval(Operands& io) const override { cast(*this, io); }
};

}  // namespace

void CastNode::checkTensorAttributes(Validation& v) const {
  v.setOutput(0, to ? *to : v.input(1).dtype, v.input(0).shape);
}

ErrorBound CastNode::errorBound(const Evaluation& /*e*/) const { return {}; }

GOLDREF_INSTANTIATE(CastNode, OpCast, RoundedOnce, AnyRank, kRealTypes | DTypeSet{DType::String})

}  // namespace goldref
