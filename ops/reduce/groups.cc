#include "ops/reduce/groups.h"

#include "numeric/convert.h"
#include "numeric/float_datapath.h"

namespace goldref {
namespace {

std::vector<bool> reducedAxes(const ReduceNode& node, const Shape& listed, int rank) {
  using enum ReduceNode::Unlisted;
  std::vector<bool> isReduced(rank, listed.empty() && node.unlisted != None);
  if (node.unlisted == Spatial) {
    require(rank >= 2, "pool.rank", "the input needs a batch and channels, but has rank {}", rank);
    isReduced[0] = isReduced[1] = false;
  }
  for (const int axis : checkedAxes(listed, rank)) isReduced[axis] = true;
  return isReduced;
}

}  // namespace

void ReduceNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  if (v.hasInput(1)) checkedListLength(v.input(1), "axes");
  const std::optional<Shape> listed = v.hasInput(1) ? v.integers(1) : Shape();
  if (!x.hasRank()) return v.setOutput(0, x.dtype);
  if (!listed) return v.setOutput(0, x.dtype, unknownDims(keepDims ? x.rank() : Dim()));

  const std::vector<bool> isReduced = reducedAxes(*this, *listed, x.rank());
  Dims shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!isReduced[axis] || keepDims) shape.push_back(isReduced[axis] ? 1 : x[axis]);
  }
  v.setOutput(0, x.dtype, shape);
}

Groups::Groups(const ReduceNode& node, Operands& io)
    : workers_(io.workers()), datapath_(io.datapath()), x_(Source::of(io.input(0))), y_(Sink::of(io.output(0))) {
  const Tensor& x = io.input(0);
  const std::vector<bool> isReduced = reducedAxes(node, io.hasInput(1) ? integersOf(io.input(1)) : Shape(), x.rank());
  Shape kept = x.shape();
  Shape reduced = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis) (isReduced[axis] ? kept : reduced)[axis] = 1;
  starts_ = {kept, rowMajorStrides(x.shape())};
  terms_ = {reduced, rowMajorStrides(x.shape())};
  if (x_.dtype == DType::Bool) x_.dtype = y_.dtype = DType::UInt8;
}

bool Groups::sumStepwise(double divisor) const {
  if (!datapath_.floatSums) return false;
  const Tensor one = scalarTensor(x_.dtype, 1);
  const Product product{.a = {Source::of(one), {1, 0}, {size(), 0}}, .b = {x_, terms_, starts_}, .out = y_};
  multiplyStepwise(workers_, product, *datapath_.floatSums, divisor);
  return true;
}

void Groups::forEach(FunctionRef<void(Index)> visit) const {
  workers_.share(y_.count, static_cast<double>(size() + 200), [&](Range part) {
    for (Index i = part.begin; i < part.end(); ++i) visit(i);
  });
}

void Groups::forEachBatch(FunctionRef<void(Range)> visit) const {
  if (size() >= 16 && (terms_[1] == 1 || y_.count < kMaxLanes)) return forEach([&](Index i) { visit({i, 1}); });
  workers_.share(ceilDivide(y_.count, kChunk), static_cast<double>(size() * kChunk), [&](Range chunks) {
    const Index first = chunks.begin * kChunk;
    for (const Range batch : chunksOf({first, std::min(chunks.count * kChunk, y_.count - first)}, kChunk)) visit(batch);
  });
}

void Groups::fold(Arithmetic operation, double identity, const Sink& out) const {
  forEachBatch([&](Range batch) {
    const Sink y = out.part(batch);
    if (batch.count == 1 && size() > 1) return goldref::fold(operation, along(batch.begin), size(), y);
    setAll(identity, y);
    for (Index i = 0; i < size(); ++i) combine(operation, {y.dtype, y.data}, across(i, batch.begin), y);
  });
}

}  // namespace goldref
