#include <cmath>

#include "graph/subgraph.h"
#include "graph/types.h"
#include "ops/control/nodes.h"
#include "ops/op.h"
#include "ops/steps/array.h"

namespace goldref {
namespace {

using steps::Array;

// Returns the shape of the scores, and then the size of a head of V.
Dims checkedSizes(FunctionRef<TensorInfo(int)> input) {
  const auto checked = [&](int i, std::string_view name, Dims expected) {
    const TensorInfo info = input(i);
    require(info.mayHaveShape(expected), "flex.shapes", "{} has shape {}, but must have {}", name, info.shapeText(),
            toText(expected));
    for (int axis = 0; info.hasRank() && axis < info.rank(); ++axis) expected[axis] = expected[axis].orElse(info[axis]);
    return expected;
  };
  const Dims q = checked(0, "Q", Dims(4));
  const Dims k = checked(1, "K", {q[0], Dim(), Dim(), q[3]});
  const Dims v = checked(2, "V", {k[0], k[1], k[2], Dim()});
  require(!q[1].isKnown() || !v[1].isKnown() || q[1].is(*v[1]) || (*v[1] > 0 && *q[1] % *v[1] == 0), "flex.shapes",
          "the {} heads of Q are no multiple of the {} of K and V", q[1].text(), v[1].text());
  return {v[0], q[1], q[2], v[2], v[3]};
}

DType softmaxTypeFor(const FlexAttentionNode& node, DType dtype) {
  const bool isNarrow = dtype == DType::Float16 || dtype == DType::BFloat16;
  return node.softmaxType.value_or(isNarrow ? DType::Float32 : dtype);
}

void checkModified(const TensorInfo& before, const TensorInfo& after) {
  require(mayBeSameType(before, after) && after.mayHaveShape(before.dims()), "flex.modifier",
          "a modifier must keep {}{}, but gives {} {}", before.text(), before.shapeText(), after.text(),
          after.shapeText());
}

Array modified(const Subgraph* modifier, Operands& io, const Array& x) {
  if (modifier == nullptr) return x;
  std::vector<Value> values{x.tensor()};
  SubgraphRunner(*modifier, io, {{x.dtype()}}).run(values);
  checkModified(TensorInfo::like(x.tensor()), TensorInfo::like(values.front()));
  return {io.workers(), values.front().tensor()};
}

template <int Rank, DType T>
struct OpFlexAttention final : FlexAttentionNode {
  void eval(Operands& io) const override {
    const Dims sizes = checkedSizes([&](int i) { return TensorInfo::like(io.value(i)); });
    const Shape scoreShape{*sizes[0], *sizes[1], *sizes[2], *sizes[3]};
    const DType dtype = io.input(0).dtype();
    const DType precision = softmaxTypeFor(*this, dtype);
    const DType working = dtype == DType::Float64 || precision == DType::Float64 ? DType::Float64 : DType::Float32;
    const Array q = Array(io, 0).as(working);
    const Array k = Array(io, 1).as(working);
    const Array v = Array(io, 2).as(working);

    // The queries of all the heads that share a key head are the rows of one matrix.
    const Index rows = k.length(1) == 0 ? 0 : q.length(1) / k.length(1) * q.length(2);
    const auto grouped = [&](const Array& x) { return x.reshaped({k.length(0), k.length(1), rows, x.length(3)}); };
    const double factor = scale.value_or(1 / std::sqrt(static_cast<double>(q.length(3))));
    const Array scores = (factor * matmul(grouped(q), k.transposed({0, 1, 3, 2}))).as(precision).reshaped(scoreShape);
    const Array probabilities =
        modified(probabilityModifier.get(), io, softmax(modified(scoreModifier.get(), io, scores)));
    const Array y = matmul(grouped(probabilities.as(working)), v).as(dtype);
    io.setOutput(0, y.tensor().reshaped({*sizes[0], *sizes[1], *sizes[2], *sizes[4]}));
  }
};

}  // namespace

void FlexAttentionNode::checkTensorAttributes(Validation& v) const {
  v.leaveShapesToEval();
  const Dims sizes = checkedSizes([&](int i) { return v.input(i); });
  const TensorInfo scores(softmaxTypeFor(*this, v.input(0).dtype), Dims(sizes.begin(), sizes.end() - 1));
  for (const Subgraph* const modifier : {scoreModifier.get(), probabilityModifier.get()}) {
    if (modifier == nullptr) continue;
    modifier->requireCounts(1, 1);
    checkModified(scores, modifier->check(v, {scores}, true).front());
  }
  v.setOutput(0, v.input(0).dtype, Dims{sizes[0], sizes[1], sizes[2], sizes[4]});
}

GOLDREF_INSTANTIATE(FlexAttentionNode, OpFlexAttention, Stepped, AnyRank, kFloatTypes)

}  // namespace goldref
