// The steps of linear quantization that fused operators share.
#pragma once

#include "core/workers.h"
#include "numeric/quantized_output.h"

namespace goldref {

// Fills the uint8 `y` from the float32 `x`, with parameters that span x's range and 0.
Quantization quantizeDynamically(const Workers& workers, const Tensor& x, QuantizedOutput& y);

// y = (x - zeroPoints) scales, rounded once.
void dequantizeAny(const Source& x, const Source& scales, const Source& zeroPoints, const Sink& y);

// The same but faster, for at most kChunk consecutive codes, and float32 parameters whose zero points are codes too.
void dequantize(const Source& x, const Source& scales, const Source& zeroPoints, const Sink& y);

}  // namespace goldref
