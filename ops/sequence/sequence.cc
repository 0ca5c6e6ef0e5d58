#include <algorithm>
#include <numeric>

#include "graph/types.h"
#include "ops/op.h"
#include "ops/sequence/nodes.h"
#include "ops/sequence/parts.h"

namespace goldref {
namespace {

// An empty tensor can be split into any number of parts. This many take tens of gigabytes.
constexpr Index kMaxParts = Index{1} << 28;

TensorInfo sequenceOf(DType dtype) { return wrappedIn(Container::Sequence, {dtype}); }

void checkPosition(Validation& v, int input) {
  v.leaveShapesToEval();
  if (v.hasInput(input)) requireScalar(v.input(input), "position");
}

// The place in the sequence of input 0 that another input names, or else the last one. An insertion has one more.
Index placeIn(const Operands& io, int input, bool isInsertion) {
  const Index length = std::ssize(io.value(0).sequence());
  const Index last = isInsertion ? length : length - 1;
  require(last >= 0, "sequence.empty", "the sequence is empty");
  if (!io.hasInput(input)) return last;
  requireScalar(TensorInfo::like(io.value(input)), "position");
  const Index position = integersOf(io.input(input)).front();
  require(position >= -length && position <= last, "sequence.position",
          "position {} is outside [{}, {}] for a sequence of {}", position, -length, last, length);
  return position < 0 ? position + length : position;
}

template <int Rank, DType T>
struct OpSequenceEmpty final : SequenceEmptyNode {
  void eval(Operands& io) const override { io.setOutput(0, Value::Sequence()); }
};

template <int Rank, DType T>
struct OpSequenceConstruct final : SequenceConstructNode {
  void eval(Operands& io) const override {
    Value::Sequence items;
    for (int i = 0; i < io.inputCount(); ++i) items.push_back(io.value(i));
    io.setOutput(0, std::move(items));
  }
};

template <int Rank, DType T>
struct OpSequenceInsert final : SequenceInsertNode {
  void eval(Operands& io) const override {
    const Index place = placeIn(io, 2, true);
    Value result = io.take(0);
    Value::Sequence& items = result.sequenceToChange();
    items.insert(items.begin() + place, io.value(1));
    io.setOutput(0, std::move(result));
  }
};

template <int Rank, DType T>
struct OpSequenceErase final : SequenceEraseNode {
  void eval(Operands& io) const override {
    const Index place = placeIn(io, 1, false);
    Value result = io.take(0);
    Value::Sequence& items = result.sequenceToChange();
    items.erase(items.begin() + place);
    io.setOutput(0, std::move(result));
  }
};

template <int Rank, DType T>
struct OpSequenceAt final : SequenceAtNode {
  void eval(Operands& io) const override { io.setOutput(0, io.value(0).sequence()[placeIn(io, 1, false)]); }
};

template <int Rank, DType T>
struct OpSequenceLength final : SequenceLengthNode {
  void eval(Operands& io) const override { io.output(0).elements<Index>()[0] = std::ssize(io.value(0).sequence()); }
};

template <int Rank, DType T>
struct OpSplitToSequence final : SplitToSequenceNode {
  void eval(Operands& io) const override {
    const Tensor& x = io.input(0);
    const int along = wrapAxis(axis, x.rank());
    Value::Sequence items;
    for (Index begin = 0; const Index length : lengthsOfParts(io, x.shape()[along])) {
      items.emplace_back(keepsAxis || io.hasInput(1) ? partOf(io.workers(), x, along, {begin, length})
                                                     : sliceOf(io.workers(), x, along, begin));
      begin += length;
    }
    io.setOutput(0, std::move(items));
  }

  static Shape lengthsOfParts(const Operands& io, Index total) {
    if (io.hasInput(1) && io.input(1).rank() == 1) return integersOf(io.input(1));
    const Index each = io.hasInput(1) ? integersOf(io.input(1)).front() : 1;
    const Index count = ceilDivide(total, each);
    if (count > kMaxParts) fail(Status::Unsupported, "limit.size", "a sequence of {} items is too long", count);
    Shape lengths(count, each);
    if (total % each != 0) lengths.back() = total % each;
    return lengths;
  }
};

template <int Rank, DType T>
struct OpConcatFromSequence final : ConcatFromSequenceNode {
  void eval(Operands& io) const override {
    const Value::Sequence& items = io.value(0).sequence();
    require(!items.empty(), "sequence.empty", "the sequence is empty, so the result has no shape");
    Dims expected = dimsOf(items.front().tensor().shape());
    const int along = checkedAxis(axis, std::ssize(expected) + (isNewAxis ? 1 : 0));
    if (!isNewAxis) expected[along] = Dim();
    for (std::size_t i = 0; i < items.size(); ++i) {
      const Shape& shape = items[i].tensor().shape();
      if (!mayBeEqual(dimsOf(shape), expected))
        fail(Status::Invalid, "concat.shapes", "item {} of shape {} does not match {}", i, toText(shape),
             toText(expected));
    }
    io.setOutput(0, isNewAxis ? stacked(io.workers(), items, along) : concatenated(io.workers(), items, along));
  }
};

}  // namespace

void SequenceEmptyNode::checkTensorAttributes(Validation& v) const {
  v.leaveShapesToEval();
  v.setOutput(0, sequenceOf(dtype));
}

void SequenceConstructNode::checkTensorAttributes(Validation& v) const {
  v.leaveShapesToEval();
  DType dtype = DType::Undefined;
  for (int i = 0; i < v.inputCount(); ++i) dtype = std::max(dtype, v.input(i).dtype);  // those that are known agree
  v.setOutput(0, sequenceOf(dtype));
}

void SequenceInsertNode::checkTensorAttributes(Validation& v) const {
  checkPosition(v, 2);
  require(mayBeSameType({v.input(0).dtype}, v.input(1)), "type.mismatch", "a tensor of {} cannot go into {}",
          v.input(1).dtype, v.input(0).text());
  v.setOutput(0, sequenceOf(v.input(0).dtype));
}

void SequenceEraseNode::checkTensorAttributes(Validation& v) const {
  checkPosition(v, 1);
  v.setOutput(0, sequenceOf(v.input(0).dtype));
}

void SequenceAtNode::checkTensorAttributes(Validation& v) const {
  checkPosition(v, 1);
  v.setOutput(0, v.input(0).dtype);
}

void SequenceLengthNode::checkTensorAttributes(Validation& v) const {
  v.leaveShapesToEval();
  v.setOutput(0, DType::Int64, Dims());
}

void SplitToSequenceNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  const Dim length = x.hasRank() ? x[checkedAxis(axis, x.rank())] : Dim();
  v.setOutput(0, sequenceOf(x.dtype));
  if (!v.hasInput(1)) return;
  const TensorInfo& split = v.input(1);
  if (!split.mayHaveRank(0)) checkedListLength(split, "split");
  const std::optional<Shape> sizes = v.integers(1);
  if (!sizes) return;
  if (split.rank() == 0)
    return require(sizes->front() > 0, "split.sum", "split is {}, but must be positive", sizes->front());
  const bool areSizes =
      std::ranges::all_of(*sizes, [&](Index size) { return size >= 0 && size <= *length.orElse(size); });
  require(areSizes && std::accumulate(sizes->begin(), sizes->end(), Dim(0)).mayBe(length), "split.sum",
          "split {} must be sizes that add up to {}", toText(*sizes), length.text());
}

void ConcatFromSequenceNode::checkTensorAttributes(Validation& v) const {
  v.leaveShapesToEval();
  v.setOutput(0, v.input(0).dtype);
}

GOLDREF_INSTANTIATE(ConcatFromSequenceNode, OpConcatFromSequence, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(SequenceAtNode, OpSequenceAt, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(SequenceConstructNode, OpSequenceConstruct, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(SequenceEmptyNode, OpSequenceEmpty, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(SequenceEraseNode, OpSequenceErase, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(SequenceInsertNode, OpSequenceInsert, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(SequenceLengthNode, OpSequenceLength, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(SplitToSequenceNode, OpSplitToSequence, Copied, AnyRank, kAllTypes)

}  // namespace goldref
