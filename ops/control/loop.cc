#include <algorithm>
#include <limits>

#include "graph/types.h"
#include "ops/control/nodes.h"
#include "ops/control/scan_output.h"
#include "ops/op.h"
#include "ops/sequence/parts.h"

namespace goldref {
namespace {

// The node's inputs and the body's both have two before the states. The body's outputs have one, the condition.
constexpr int kTripCount = 0;
constexpr int kCondition = 1;
constexpr int kFirstState = 2;

// The iteration number and the condition are scalars, unless the body declares them as [1].
Shape shapeOfCounter(const Subgraph& body, int parameter) {
  const auto& declared = body.parameter(parameter).shape;
  return declared && declared->size() == 1 ? Shape{1} : Shape{};
}

template <class Element>
Element scalarIn(const Value& value, std::string_view name) {
  if (value.tensor().rank() != 0) requireScalar(TensorInfo::like(value), name);
  return value.tensor().elements<Element>()[0];
}

// Whether all that is known of the shape before an iteration is known after it too.
bool keepsShape(const TensorInfo& before, const TensorInfo& after) {
  if (!before.hasRank()) return true;
  return after.hasRank() &&
         std::ranges::equal(before.dims(), after.dims(), [](Dim a, Dim b) { return !a.isKnown() || b.is(*a); });
}

template <int Rank, DType T>
struct OpLoop final : LoopNode {
  void eval(Operands& io) const override {
    const bool heedsCondition = io.hasInput(kCondition);
    const Index trips =
        io.hasInput(kTripCount) ? scalarIn<Index>(io.value(kTripCount), "M") : std::numeric_limits<Index>::max();
    bool condition = !heedsCondition || scalarIn<bool>(io.value(kCondition), "cond");

    std::vector<ValueType> types{{DType::Int64}, {DType::Bool}};
    std::vector<Value> values(1);  // laid out as the body's outputs
    for (int i = kFirstState; i < kFirstState + stateCount; ++i) {
      types.push_back(io.inputType(i));
      values.push_back(io.take(i));
    }
    std::vector<ScanOutput> scans;
    for (int i = stateCount; i < io.outputCount(); ++i) scans.emplace_back(*body, 1 + i);

    SubgraphRunner runner(*body, io, types);
    for (Index iteration = 0; iteration < trips && (condition || !heedsCondition); ++iteration) {
      values.front() = truthTensor(condition).reshaped(shapeOfCounter(*body, kCondition));
      Tensor number(DType::Int64, shapeOfCounter(*body, kTripCount));
      number.elements<Index>()[0] = iteration;
      values.emplace(values.begin(), std::move(number));
      runner.run(values);
      condition = scalarIn<bool>(values.front(), "the body's condition");
      for (int i = stateCount; i < io.outputCount(); ++i) {
        if (io.hasOutput(i)) scans[i - stateCount].add(std::move(values[1 + i]));
      }
      values.resize(1 + stateCount);
    }

    for (int i = 0; i < io.outputCount(); ++i) {
      if (!io.hasOutput(i)) continue;
      const TensorInfo& planned = io.plannedOutput(i);
      require(i >= stateCount || !values[1 + i].isNone() || isIn(Container::Optional, planned), "optional.empty",
              "without an iteration, output {} has no value of type {}", i, planned.text());
      io.setOutput(i,
                   i < stateCount ? std::move(values[1 + i]) : scans[i - stateCount].finish(io.workers(), planned, 0));
    }
  }
};

}  // namespace

void LoopNode::checkTensorAttributes(Validation& v) const {
  v.leaveShapesToEval();
  require(v.outputCount() >= stateCount, "node.outputs", "{} loop-carried values need as many outputs, not {}",
          stateCount, v.outputCount());
  body->requireCounts(kFirstState + stateCount, 1 + v.outputCount());

  Dim trips;
  bool isSureToRun = true;
  if (v.hasInput(kTripCount)) {
    requireScalar(v.input(kTripCount), "M");
    if (const auto& known = v.input(kTripCount).constant) trips = std::max<Index>(scalarIn<Index>(*known, "M"), 0);
    isSureToRun = !trips.mayBe(0);
  }
  if (v.hasInput(kCondition)) {
    requireScalar(v.input(kCondition), "cond");
    const std::optional<Value>& known = v.input(kCondition).constant;
    isSureToRun = isSureToRun && known && scalarIn<bool>(*known, "cond");
    trips = Dim();
  }

  // The first iteration fixes the shapes of the scan outputs. If it keeps those of all the states, so do the others.
  std::vector<TensorInfo> arguments{TensorInfo(DType::Int64, dimsOf(shapeOfCounter(*body, kTripCount))),
                                    TensorInfo(DType::Bool, dimsOf(shapeOfCounter(*body, kCondition)))};
  for (int i = kFirstState; i < kFirstState + stateCount; ++i) arguments.emplace_back(v.input(i)).constant.reset();
  const std::vector<TensorInfo> results = body->check(v, arguments, isSureToRun);
  require(mayBeSameType(results.front(), {DType::Bool}), "subgraph.type",
          "the body's condition must be bool, but is {}", results.front().text());
  if (isSureToRun) requireScalar(results.front(), "the body's condition");
  const bool keepsShapes =
      std::equal(arguments.begin() + kFirstState, arguments.end(), results.begin() + 1, keepsShape);

  for (int i = 0; i < stateCount; ++i) {
    const TensorInfo before = body->typeOfParameter(kFirstState + i, arguments[kFirstState + i]);
    TensorInfo after = typeOnly(results[1 + i]);
    require(mayBeSameType(before, after) || mayBeSameType(unwrappedFrom(Container::Optional, before), after),
            "subgraph.type", "loop-carried value {} enters the body as {}, but leaves it as {}", i, before.text(),
            after.text());
    if (keepsShapes && after.containers.empty()) after.shape = arguments[kFirstState + i].shape;
    v.setOutput(i, after);
  }
  for (int i = stateCount; i < v.outputCount(); ++i)
    v.setOutput(i, ScanOutput(*body, 1 + i).infoOf(results[1 + i], 0, trips));
}

GOLDREF_INSTANTIATE(LoopNode, OpLoop, Copied, AnyRank, kAllTypes)

}  // namespace goldref
