#include "ops/elementwise/broadcast.h"

#include <array>

#include "numeric/balls.h"
#include "numeric/convert.h"

namespace goldref {
namespace {

// The second input's shape, with an axis of 1 for each of the first's that comes after it.
template <class Sizes>
Sizes alignedAt(Sizes second, std::optional<Index> axis, int firstRank) {
  if (axis && !second.empty()) {
    second.resize(std::max<std::size_t>(second.size(), firstRank - wrapAxis(*axis, firstRank)), 1);
  }
  return second;
}

}  // namespace

void UnaryNode::checkTensorAttributes(Validation& v) const { v.setOutput(0, v.input(0).dtype, v.input(0).shape); }

void BroadcastNode::checkTensorAttributes(Validation& v) const {
  const DType dtype = resultType(v.input(keyInput()).dtype);
  if (!v.allHaveRank()) return v.setOutput(0, dtype);
  Dims shape = v.input(0).dims();
  for (int i = 1; i < v.inputCount(); ++i) {
    const TensorInfo& next = v.input(i);
    if (rule == Rule::SecondToFirst) {
      const int rank = v.input(0).rank();
      if (axis && next.rank() > 0) {
        require(checkedAxis(*axis, rank) + next.rank() <= rank, "broadcast.one-way",
                "shape {} does not fit into {} from axis {}", next.shapeText(), toText(shape), *axis);
      }
      requireBroadcastsTo(TensorInfo(dtype, alignedAt(next.dims(), axis, rank)), "the second input", shape);
    } else {
      require(rule == Rule::AllWays || next.mayHaveShape(shape), "broadcast.equal",
              "shapes {} and {} must be equal, as this version does not broadcast", toText(shape), next.shapeText());
      shape = broadcast(shape, next.dims());
    }
  }
  v.setOutput(0, dtype, shape);
}

std::vector<Tensor> alignedInputs(const BroadcastNode& node, const Operands& io) {
  std::vector<Tensor> inputs;
  inputs.reserve(io.inputCount());
  for (int i = 0; i < io.inputCount(); ++i) inputs.push_back(io.input(i));
  if (node.rule == BroadcastNode::Rule::SecondToFirst) {
    inputs[1] = inputs[1].reshaped(alignedAt(inputs[1].shape(), node.axis, inputs[0].rank()));
  }
  return inputs;
}

void forEachBroadcastRun(const Workers& workers, std::span<const Tensor> inputs, Tensor& out, double cyclesPerElement,
                         ElementLoop loop) {
  std::vector<Layout> layouts;
  layouts.reserve(inputs.size() + 1);
  for (const Tensor& input : inputs) layouts.push_back({broadcastStrides(input.shape(), out.shape())});
  layouts.push_back({rowMajorStrides(out.shape())});
  const Sink whole = Sink::of(out);
  forEachRun(workers, out.shape(), layouts, cyclesPerElement, [&](const Run& run) {
    thread_local std::vector<Source> sources;
    sources.resize(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) sources[i] = Source::of(inputs[i], run.offsets[i], run.steps[i]);
    loop(sources, whole.part({run.offsets.back(), run.count}));
  });
}

void forEachPart(const Workers& workers, const Tensor& x, Tensor& y, double cyclesPerElement,
                 FunctionRef<void(const Source&, const Sink&)> loop) {
  workers.share(y.size(), cyclesPerElement,
                [&](Range part) { loop(Source::of(x, part.begin), Sink::of(y).part(part)); });
}

void mapDoubles(Operands& io, FunctionRef<void(std::span<double>)> map) {
  forEachPart(io.workers(), io.input(0), io.output(0), 1, [&](const Source& x, const Sink& y) {
    std::array<double, kChunk> values;
    for (const Range chunk : chunksOf({0, y.count}, kChunk)) {
      widen(x.from(chunk.begin), chunk.count, values.data());
      map(std::span(values).first(chunk.count));
      convert({DType::Float64, values.data()}, y.part(chunk));
    }
  });
}

void zipDoubles(Sources in, const Sink& out, FunctionRef<void(std::span<double>, const double*)> zip) {
  std::array<double, kChunk> a;
  std::array<double, kChunk> b;
  for (const Range chunk : chunksOf({0, out.count}, kChunk)) {
    widen(in[0].from(chunk.begin), chunk.count, a.data());
    if (chunk.begin == 0 || !in[1].isUniform()) widen(in[1].from(chunk.begin), chunk.count, b.data());
    zip(std::span(a).first(chunk.count), b.data());
    narrow(a.data(), out.part(chunk));
  }
}

}  // namespace goldref
