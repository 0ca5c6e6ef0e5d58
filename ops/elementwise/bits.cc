// Operators on the bits of an element.
#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

#include "ops/elementwise/broadcast.h"

namespace goldref {
namespace {

template <class Node, class Operation>
struct Bitwise {
  template <class Bits>
  static void apply(Sources in, const Sink& out) {
    zipIntegers<Bits>(in, out, Operation());
  }

  template <int Rank, DType T>
  struct Op final : Node {
    void eval(Operands& io) const override {
      forEachBroadcastRun(*this, io, 1, &apply<std::make_unsigned_t<Storage<T>>>);
    }
  };
};

template <int Rank, DType T>
struct OpBitwiseNot final : BitwiseNotNode {
  void eval(Operands& io) const override {
    using E = Storage<T>;
    std::ranges::transform(io.input(0).elements<E>(), io.output(0).elements<E>().begin(), std::bit_not<E>());
  }
};

// A distance outside the width leaves only what is shifted in.
template <class Integer>
Integer shifted(Integer x, Integer distance, bool left) {
  if (std::cmp_less(distance, 0) || std::cmp_greater_equal(distance, 8 * sizeof(x))) {
    return static_cast<Integer>(!left && std::cmp_less(x, 0) ? -1 : 0);
  }
  return static_cast<Integer>(left ? x << distance : x >> distance);
}

template <int Rank, DType T>
struct OpBitShift final : BitShiftNode {
  void eval(Operands& io) const override {
    using E = Storage<T>;
    forEachBroadcastRun(*this, io, 2, [&](Sources in, const Sink& out) {
      zipIntegers<E>(in, out, [&](E x, E distance) { return shifted(x, distance, shiftsLeft); });
    });
  }
};

template <int Rank, DType T>
struct OpBitCast final : BitCastNode {
  void eval(Operands& io) const override {
    const Tensor& x = io.input(0);
    std::memcpy(io.output(0).data(), x.data(), x.byteSize());
    if (to != DType::Bool) return;
    const std::span bytes = io.output(0).elements<std::uint8_t>();
    const auto stray = std::ranges::find_if(bytes, [](std::uint8_t byte) { return byte > 1; });
    if (stray == bytes.end()) return;
    io.reportUnpredictable("bitcast.bool",
                           fmt::format("element {} is neither 0 nor 1, and is set to true", stray - bytes.begin()));
    for (std::uint8_t& byte : bytes) byte = std::min<std::uint8_t>(byte, 1);
  }
};

}  // namespace

void BitCastNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  require(x.dtype == DType::Undefined || (to != DType::String && bitWidth(x.dtype) == bitWidth(to)), "bitcast.width",
          "{} and {} do not have the same number of bits", x.dtype, to);
  v.setOutput(0, to, x.shape);
}

GOLDREF_INSTANTIATE(BitCastNode, OpBitCast, Copied, AnyRank, DTypeSet::range(DType::Bool, DType::Complex128))
GOLDREF_INSTANTIATE(BitShiftNode, OpBitShift, Exact, AnyRank, kIntegerTypes)
GOLDREF_INSTANTIATE(BitwiseAndNode, Bitwise<BitwiseAndNode, std::bit_and<>>::Op, Exact, AnyRank, kIntegerTypes)
GOLDREF_INSTANTIATE(BitwiseNotNode, OpBitwiseNot, Exact, AnyRank, kIntegerTypes)
GOLDREF_INSTANTIATE(BitwiseOrNode, Bitwise<BitwiseOrNode, std::bit_or<>>::Op, Exact, AnyRank, kIntegerTypes)
GOLDREF_INSTANTIATE(BitwiseXorNode, Bitwise<BitwiseXorNode, std::bit_xor<>>::Op, Exact, AnyRank, kIntegerTypes)

}  // namespace goldref
