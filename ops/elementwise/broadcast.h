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

// For functions whose double is exact, or else rounds into the output's type as the exact value does. `map` replaces a
// chunk of the input by its results.
void mapDoubles(Operands& io, FunctionRef<void(std::span<double> values)> map);

// The same for two inputs. The results replace the first.
void zipDoubles(Sources in, const Sink& out, FunctionRef<void(std::span<double> a, const double* b)> zip);

template <class Integer, class Function>
void zipIntegers(Sources in, const Sink& out, const Function& function) {
  for (Index i = 0; i < out.count; ++i) {
    out.at<Integer>(i) = static_cast<Integer>(function(in[0].at<Integer>(i), in[1].at<Integer>(i)));
  }
}

}  // namespace goldref
