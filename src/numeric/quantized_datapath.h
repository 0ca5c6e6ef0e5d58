// The product of 8-bit operands as a datapath sums and requantizes it.
#pragma once

#include "numeric/datapath.h"
#include "numeric/quantized_product.h"

namespace goldref {

// What a product's accumulators held.
struct IntegerSums {
  // The width of the narrowest signed accumulator in which no partial sum overflows.
  [[nodiscard]] int bitsNeeded() const;

  Tensor totals;     // a list, laid out as the output is
  Index lowest = 0;  // of every partial sum, had nothing overflowed, as is the highest
  Index highest = 0;
  Index overflows = 0;  // how many totals went out of range on their way
  Index firstOverflow = 0;
};

constexpr DType accumulatorTypeOf(const IntegerAccumulation& how) {
  return how.bits > 32 ? DType::Int64 : DType::Int32;
}

// The sums of multiplyQuantized, one term after another.
IntegerSums accumulateIntegers(const Workers& workers, const Product& product, const ProductQuantization& quantization,
                               const IntegerAccumulation& how);

// The same totals for an accumulator that wraps in 32 bits, faster.
Tensor wrappedSums(const Workers& workers, Product product, const ProductQuantization& quantization);

// What a requantizer multiplies by: factor 2^-shift.
struct Multiplier {
  double factor;
  int shift = 0;
};

// For alpha a b / out. Without a requantizer it is only the nearest double.
Multiplier multiplierOf(const std::optional<Requantizer>& requantizer, double alpha, double a, double b, double out);

// Does to the totals what multiplyQuantized does to its sums, but with the requantizer if there is one.
std::optional<Index> finishSums(const Workers& workers, const Product& product, const ProductQuantization& quantization,
                                const Tensor& totals, const std::optional<Requantizer>& requantizer);

}  // namespace goldref
