#include <algorithm>

#include "graph/subgraph.h"
#include "graph/types.h"
#include "ops/control/nodes.h"
#include "ops/op.h"

namespace goldref {
namespace {

void checkCondition(const TensorInfo& condition) {
  const bool mayBeSingle =
      !condition.hasRank() || std::ranges::all_of(condition.dims(), [](Dim dim) { return dim.mayBe(1); });
  if (!mayBeSingle)
    fail(Status::Invalid, "if.condition", "the condition must have one element, but has shape {}",
         condition.shapeText());
}

// What holds of both.
TensorInfo eitherOf(const TensorInfo& a, const TensorInfo& b) {
  TensorInfo either = typeOnly(a.dtype != DType::Undefined ? a : b);
  if (!a.hasRank() || !b.hasRank() || a.rank() != b.rank()) return either;
  Dims& dims = either.shape.emplace();
  for (int axis = 0; axis < a.rank(); ++axis)
    dims.push_back(b[axis].isKnown() && a[axis].is(*b[axis]) ? a[axis] : Dim());
  return either;
}

template <int Rank, DType T>
struct OpIf final : IfNode {
  void eval(Operands& io) const override {
    checkCondition(TensorInfo::like(io.value(0)));
    std::vector<Value> results;
    SubgraphRunner(io.input(0).elements<bool>()[0] ? *thenBranch : *elseBranch, io, {}).runLast(results);
    for (int i = 0; i < io.outputCount(); ++i) io.setOutput(i, std::move(results[i]));
  }
};

}  // namespace

void IfNode::checkTensorAttributes(Validation& v) const {
  v.leaveShapesToEval();
  checkCondition(v.input(0));
  const std::optional<Value>& condition = v.input(0).constant;
  const Subgraph* taken = nullptr;
  if (condition) taken = condition->tensor().elements<bool>()[0] ? thenBranch.get() : elseBranch.get();
  const auto resultsOf = [&](const Subgraph& branch) {
    branch.requireCounts(0, v.outputCount());
    return taken == nullptr || taken == &branch ? branch.check(v, {}, taken != nullptr) : branch.checkTypes(v, {});
  };

  std::vector<TensorInfo> ifTrue;
  std::vector<TensorInfo> ifFalse;
  std::vector<Diagnostic> faults;
  for (const auto& [branch, results] : {std::pair(thenBranch.get(), &ifTrue), std::pair(elseBranch.get(), &ifFalse)}) {
    try {
      *results = resultsOf(*branch);
    } catch (const Error& error) {
      record(error, {}, faults);
    }
  }
  if (!faults.empty()) throw Error(std::move(faults));

  for (int i = 0; i < v.outputCount(); ++i) {
    const TensorInfo& a = ifTrue[i];
    const TensorInfo& b = ifFalse[i];
    require(mayBeSameType(a, b), "if.types", "output {} is {} in then_branch, but {} in else_branch", i, a.text(),
            b.text());
    if (wantsEqualShapes && b.hasRank() && !a.mayHaveShape(b.dims())) {
      v.warnings.push_back(
          {.rule = "if.shapes",
           .message = fmt::format("output {} is {} in then_branch but {} in else_branch, before opset 11", i,
                                  a.shapeText(), b.shapeText()),
           .tolerated = true});
    }
    const TensorInfo& ofTaken = taken == thenBranch.get() ? a : b;
    v.setOutput(i, taken != nullptr ? ofTaken : eitherOf(a, b));
  }
}

GOLDREF_INSTANTIATE(IfNode, OpIf, Copied, AnyRank, kAllTypes)

}  // namespace goldref
