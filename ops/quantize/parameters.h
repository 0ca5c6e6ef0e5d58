// Checking and reading scales and zero points.
#pragma once

#include "numeric/quantized_output.h"
#include "ops/op.h"
#include "ops/quantize/nodes.h"

namespace goldref {

inline constexpr DTypeSet kByteCodeTypes = {DType::Int8, DType::UInt8};

// Exporters write both [] and [1] for a parameter of the whole tensor.
template <class Sizes>
bool mayBeScalar(const Sizes& shape) {
  return shape.empty() || (shape.size() == 1 && Dim(shape[0]).mayBe(1));
}

// Calls check(parameter, its name) on each of the two that is there, and has a rank.
void forEachParameter(const Validation& v, const QuantizedPorts& ports, std::string_view owner,
                      FunctionRef<void(const TensorInfo&, std::string_view)> check);

void requirePerTensor(const Validation& v, const QuantizedPorts& ports, std::string_view owner);
void requireMatchingParameters(const Validation& v, const QuantizedPorts& ports, std::string_view owner);

// Checks the parameters of every operand and of the output.
void requirePerTensor(const Validation& v, const QLinearNode& node);

// Checks the operands by the rules of a plain operator, whose output is the node's.
void checkAsPlain(Validation& v, const QLinearNode& node, const GraphNode& plain);

Quantization quantizationOf(const Operands& io, const QuantizedPorts& ports);

// Reports the first element of the output whose quotient is NaN, if there is one.
void reportUndefined(Operands& io, std::optional<Index> element);

template <class Node, auto Evaluate>
struct EvaluatedBy {
  template <int Rank, DType T>
  struct Op final : Node {
    void eval(Operands& io) const override { Evaluate(*this, io); }
  };
};

}  // namespace goldref

// The table of an operator between 8-bit codes, whose real result is rounded once.
#define GOLDREF_QLINEAR(Node, evaluate) \
  GOLDREF_INSTANTIATE(Node, EvaluatedBy<Node, evaluate>::Op, RoundedOnce, AnyRank, kByteCodeTypes)
