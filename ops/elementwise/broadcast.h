// The loop that every elementwise operator shares.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "numeric/balls.h"
#include "numeric/convert.h"
#include "ops/elementwise/nodes.h"
#include "ops/op.h"

namespace goldref {

using Sources = std::span<const Source>;
using ElementLoop = FunctionRef<void(Sources in, const Sink& out)>;

// Calls `loop` on runs that cover `out`, with the matching elements of each input.
void forEachBroadcastRun(const Workers& workers, std::span<const Tensor> inputs, Tensor& out, double cyclesPerElement,
                         ElementLoop loop);

// The node's inputs, with ranks that broadcast by NumPy's rule.
std::vector<Tensor> alignedInputs(const BroadcastNode& node, const Operands& io);

inline void forEachBroadcastRun(const BroadcastNode& node, Operands& io, double cyclesPerElement, ElementLoop loop) {
  forEachBroadcastRun(io.workers(), alignedInputs(node, io), io.output(0), cyclesPerElement, loop);
}

// For one input.
void forEachPart(const Workers& workers, const Tensor& x, Tensor& y, double cyclesPerElement,
                 FunctionRef<void(const Source& x, const Sink& y)> loop);

// For functions whose double is exact, or else rounds into the output's type as the exact value does. The output may
// also be Boolean.
template <class Function>
void mapDoubles(Operands& io, const Function& function) {
  forEachPart(io.workers(), io.input(0), io.output(0), 2, [&](const Source& x, const Sink& y) {
    std::array<double, kChunk> values;
    for (const Range chunk : chunksOf({0, y.count}, kChunk)) {
      widen(x.from(chunk.begin), chunk.count, values.data());
      std::transform(values.begin(), values.begin() + chunk.count, values.begin(), function);
      convert({DType::Float64, values.data()}, y.part(chunk));
    }
  });
}

// The same for two float inputs.
template <class Function>
void zipDoubles(Sources in, const Sink& out, const Function& function) {
  std::array<double, kChunk> a;
  std::array<double, kChunk> b;
  for (const Range chunk : chunksOf({0, out.count}, kChunk)) {
    widen(in[0].from(chunk.begin), chunk.count, a.data());
    widen(in[1].from(chunk.begin), chunk.count, b.data());
    std::transform(a.begin(), a.begin() + chunk.count, b.begin(), a.begin(), function);
    narrow(a.data(), out.part(chunk));
  }
}

template <class Integer, class Function>
void zipIntegers(Sources in, const Sink& out, const Function& function) {
  for (Index i = 0; i < out.count; ++i) {
    out.at<Integer>(i) = static_cast<Integer>(function(in[0].at<Integer>(i), in[1].at<Integer>(i)));
  }
}

}  // namespace goldref
