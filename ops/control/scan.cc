#include <algorithm>

#include "graph/types.h"
#include "ops/control/nodes.h"
#include "ops/control/scan_output.h"
#include "ops/op.h"
#include "ops/sequence/parts.h"

namespace goldref {
namespace {

// What the states and scan inputs agree on.
struct Extents {
  Dim batch;
  Dim length;
  std::vector<TensorInfo> arguments;  // of the body
};

int firstState(const ScanNode& node) { return node.isBatched ? 1 : 0; }
int argumentCount(const ScanNode& node) { return node.stateCount + static_cast<int>(node.scanInputs.size()); }

Extents checkedExtents(const ScanNode& node, FunctionRef<TensorInfo(int)> input) {
  Extents extents;
  for (int i = 0; i < argumentCount(node); ++i) {
    const int position = firstState(node) + i;
    const TensorInfo whole = input(position);
    TensorInfo& argument = extents.arguments.emplace_back(whole.dtype, whole.shape);
    const auto removeAxis = [&](Index axis, Dim& shared, std::string_view what) {
      require(argument.rank() > 0, "scan.rank", "input {} of shape {} has no axis for its {}", position,
              whole.shapeText(), what);
      const int along = checkedAxis(axis, argument.rank());
      require(argument[along].mayBe(shared), "scan.length", "input {} has the {} {}, but an earlier one has {}",
              position, what, argument[along].text(), shared.text());
      shared = shared.orElse(argument[along]);
      argument.shape = withoutAxis(argument.dims(), along);
    };
    if (whole.hasRank() && node.isBatched) removeAxis(0, extents.batch, "batch size");
    if (whole.hasRank() && i >= node.stateCount)
      removeAxis(node.scanInputs[i - node.stateCount].axis, extents.length, "length");
  }
  return extents;
}

void checkLengths(const TensorInfo& lengths, const Extents& extents) {
  require(lengths.mayHaveShape({extents.batch}), "scan.length", "sequence_lens has shape {}, but the batch size is {}",
          lengths.shapeText(), extents.batch.text());
  for (const Index length : lengths.constant ? integersOf(lengths.constant->tensor()) : Shape()) {
    require(length >= 0 && length <= *extents.length.orElse(length), "scan.length",
            "sequence_lens holds {}, outside [0, {}]", length, extents.length.text());
  }
}

void checkState(int i, const TensorInfo& before, const TensorInfo& after) {
  if (before.hasRank() && !after.mayHaveShape(before.dims()))
    fail(Status::Invalid, "scan.state", "state {} changes shape from {} to {}", i, before.shapeText(),
         after.shapeText());
}

// One evaluation of the node.
class Scanner {
 public:
  Scanner(const ScanNode& node, Operands& io)
      : node_(node),
        io_(io),
        extents_(checkedExtents(node, [&](int i) { return TensorInfo::like(io.value(i)); })),
        runner_(*node.body, io, {extents_.arguments.begin(), extents_.arguments.end()}) {
    for (int i = node.stateCount; i < io.outputCount(); ++i) scans_.emplace_back(*node.body, i);
  }

  void scanWhole() {
    std::vector<Value> inputs;
    for (int i = 0; i < argumentCount(node_); ++i) inputs.push_back(io_.value(i));
    std::vector<Value> states = scan(inputs, *extents_.length);
    for (int i = 0; i < node_.stateCount; ++i) io_.setOutput(i, std::move(states[i]));
    for (int k = 0, i = node_.stateCount; i < io_.outputCount(); ++k, ++i) {
      Value::Sequence& elements = scans_[k].elements();
      if (node_.scanOutputs[k].isReversed) elements = Value::Sequence(elements.rbegin(), elements.rend());
      if (io_.hasOutput(i))
        io_.setOutput(i, scans_[k].finish(io_.workers(), io_.plannedOutput(i), node_.scanOutputs[k].axis));
    }
  }

  void scanBatches() {
    if (io_.hasInput(0)) checkLengths(TensorInfo::holding(io_.value(0)), extents_);
    Shape lengths;
    std::vector<Value::Sequence> lastStates(node_.stateCount);
    for (Index batch = 0; batch < *extents_.batch; ++batch) {
      std::vector<Value> inputs;
      for (int i = 0; i < argumentCount(node_); ++i)
        inputs.emplace_back(sliceOf(io_.workers(), io_.input(1 + i), 0, batch));
      lengths.push_back(io_.hasInput(0) ? io_.input(0).elements<Index>()[batch] : *extents_.length);
      std::vector<Value> states = scan(inputs, lengths.back());
      for (int i = 0; i < node_.stateCount; ++i) lastStates[i].push_back(std::move(states[i]));
    }
    for (int i = 0; i < node_.stateCount; ++i)
      io_.setOutput(i, lengths.empty() ? io_.input(1 + i) : stacked(io_.workers(), lastStates[i], 0));
    for (int i = node_.stateCount; i < io_.outputCount(); ++i) {
      if (io_.hasOutput(i)) io_.setOutput(i, padded(i, lengths));
    }
  }

 private:
  // Returns the last states.
  std::vector<Value> scan(const std::vector<Value>& inputs, Index length) {
    Heartbeat::beatOnThisThread();
    const int stateCount = node_.stateCount;
    std::vector<Value> values(inputs.begin(), inputs.begin() + stateCount);
    for (Index step = 0; step < length; ++step) {
      for (int i = stateCount; const auto& [axis, isReversed] : node_.scanInputs) {
        const Tensor& whole = inputs[i++].tensor();
        values.emplace_back(
            sliceOf(io_.workers(), whole, wrapAxis(axis, whole.rank()), isReversed ? length - 1 - step : step));
      }
      runner_.run(values);
      for (int i = 0; i < stateCount; ++i) {
        if (values[i].tensor().shape() != inputs[i].tensor().shape())
          checkState(i, extents_.arguments[i], TensorInfo::like(values[i]));
      }
      for (int i = stateCount; i < io_.outputCount(); ++i) {
        if (io_.hasOutput(i)) scans_[i - stateCount].add(std::move(values[i]));
      }
      values.resize(stateCount);
    }
    return values;
  }

  // A scan output of shape [batch, length, ...], with zeros after the end of each shorter sequence.
  Tensor padded(int output, const Shape& lengths) {
    ScanOutput& scanned = scans_[output - node_.stateCount];
    const TensorInfo& planned = io_.plannedOutput(output);
    const Shape element = scanned.elementShape(
        planned.hasRank() ? std::optional(Dims(planned.dims().begin() + 2, planned.dims().end())) : std::nullopt);
    Tensor whole(scanned.elementType(planned.dtype),
                 withAxis(withAxis(element, 0, *extents_.length), 0, *extents_.batch));
    clear(whole);
    const Index size = elementCount(element);
    auto next = scanned.elements().begin();
    for (Index batch = 0; batch < std::ssize(lengths); ++batch) {
      for (Index step = 0; step < lengths[batch]; ++step)
        copyStrided(io_.workers(), {size}, next++->tensor(), {{1}}, whole,
                    {{1}, (batch * *extents_.length + step) * size});
    }
    const auto shorter = std::ranges::find_if(lengths, [&](Index length) { return length < *extents_.length; });
    if (shorter != lengths.end() && size > 0) {
      io_.reportUnpredictable(
          "scan.padding",
          fmt::format("element [{}, {}] of output {} lies past the end of its sequence, and is set to 0",
                      shorter - lengths.begin(), *shorter, output));
    }
    return whole;
  }

  const ScanNode& node_;
  Operands& io_;
  Extents extents_;
  SubgraphRunner runner_;
  std::vector<ScanOutput> scans_;
};

template <int Rank, DType T>
struct OpScan final : ScanNode {
  void eval(Operands& io) const override {
    Scanner scanner(*this, io);
    isBatched ? scanner.scanBatches() : scanner.scanWhole();
  }
};

}  // namespace

void ScanNode::checkTensorAttributes(Validation& v) const {
  v.leaveShapesToEval();
  body->requireCounts(argumentCount(*this), v.outputCount());
  const Extents extents = checkedExtents(*this, [&](int i) { return v.input(i); });
  const bool hasLengths = isBatched && v.hasInput(0);
  if (hasLengths) checkLengths(v.input(0), extents);
  const bool isSureToRun = !extents.length.mayBe(0) && !hasLengths && !(isBatched && extents.batch.mayBe(0));
  const std::vector<TensorInfo> results = body->check(v, extents.arguments, isSureToRun);

  for (int i = 0; i < stateCount; ++i) {
    const TensorInfo& before = extents.arguments[i];
    require(mayBeSameType(before, results[i]), "subgraph.type", "state {} enters the body as {}, but leaves it as {}",
            i, before.text(), results[i].text());
    if (isSureToRun) checkState(i, before, results[i]);
    v.setOutput(i, before.dtype, v.input(firstState(*this) + i).shape);
  }
  for (int i = stateCount; i < v.outputCount(); ++i) {
    TensorInfo whole = ScanOutput(*body, i).infoOf(results[i], scanOutputs[i - stateCount].axis, extents.length);
    if (isBatched && whole.hasRank()) whole.shape = withAxis(whole.dims(), 0, extents.batch);
    v.setOutput(i, whole);
  }
}

GOLDREF_INSTANTIATE(ScanNode, OpScan, Copied, AnyRank, kAllTypes)

}  // namespace goldref
