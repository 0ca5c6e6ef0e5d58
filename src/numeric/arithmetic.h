// Arithmetic that needs no error bound: one IEEE 754 operation, or one on integers.
#pragma once

#include <cstdint>
#include <span>
#include <type_traits>

#include "core/elements.h"

namespace goldref {

// Integers wrap, and their quotients are truncated; x / 0 is 0. Min and Max propagate NaN, and put -0 below +0.
enum class Arithmetic : std::uint8_t { Add, Subtract, Multiply, Divide, Min, Max };

// All three have one type, of kNumberTypes. `out` may be a consecutive operand.
void combine(Arithmetic operation, const Source& a, const Source& b, const Sink& out);

// Combines element offsets[i] of `out` with update i, for one i after another. The updates are consecutive.
void combineAt(Arithmetic operation, const Source& updates, std::span<const Index> offsets, const Sink& out);

// Combines `count` >= 1 numbers into the one element of `out`. The order must not matter.
void fold(Arithmetic operation, const Source& source, Index count, const Sink& out);

enum class Whole : std::uint8_t { Below, Above, NearestEven };
void roundToWhole(Whole direction, std::span<double> values);

// Multiplies each value below zero by its factor.
void scaleNegatives(std::span<double> values, const double* factors);

template <Arithmetic Operation>
using ArithmeticTag = std::integral_constant<Arithmetic, Operation>;

template <class Visit>
void visitArithmetic(Arithmetic operation, const Visit& visit) {
  using enum Arithmetic;
  switch (operation) {
    case Add: return visit(ArithmeticTag<Add>{});
    case Subtract: return visit(ArithmeticTag<Subtract>{});
    case Multiply: return visit(ArithmeticTag<Multiply>{});
    case Divide: return visit(ArithmeticTag<Divide>{});
    case Min: return visit(ArithmeticTag<Min>{});
    case Max: return visit(ArithmeticTag<Max>{});
  }
}

}  // namespace goldref
