#include "numeric/convert.h"
#include "ops/indexing/addressing.h"
#include "ops/indexing/nodes.h"

namespace goldref {
namespace {

void gather(Operands& io, const AddressedSlices& slices) {
  const Source x = Source::of(io.input(0));
  const Sink y = Sink::of(io.output(0));
  slices.forEachBatch(io.workers(), [&](Range batch, const Index* offsets) {
    if (slices.size == 1) return copyElements({x.dtype, x.data, 1, offsets}, y.part(batch));
    for (Index i = 0; i < batch.count; ++i) {
      copyElements(x.shifted(offsets[i]), y.part({(batch.begin + i) * slices.size, slices.size}));
    }
  });
}

template <int Rank, DType T>
struct OpGatherElements final : GatherElementsNode {
  void eval(Operands& io) const override { gather(io, addressElements(io.input(0), io.input(1), axis)); }
};

template <int Rank, DType T>
struct OpGatherNd final : GatherNdNode {
  void eval(Operands& io) const override {
    gather(io, addressTuples(io.input(0), io.input(1), static_cast<int>(batchAxes)));
  }
};

}  // namespace

void GatherElementsNode::checkTensorAttributes(Validation& v) const {
  checkElementIndices(v, axis, "gather.index");
  v.setOutput(0, v.input(0).dtype, v.input(1).shape);
}

void GatherNdNode::checkTensorAttributes(Validation& v) const {
  require(batchAxes >= 0, "attribute.value", "batch_dims is {}, but must not be negative", batchAxes);
  v.setOutput(0, v.input(0).dtype, checkedTuples(v, batchAxes, 1, "gather.index"));
}

GOLDREF_INSTANTIATE(GatherElementsNode, OpGatherElements, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(GatherNdNode, OpGatherNd, Copied, AnyRank, kAllTypes)

}  // namespace goldref
