// The loop that every elementwise operator shares.
#pragma once

#include <span>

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

}  // namespace goldref
