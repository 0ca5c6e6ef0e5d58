#include <array>
#include <bit>
#include <cmath>

#include "numeric/convert.h"
#include "numeric/rounding.h"
#include "ops/op.h"
#include "ops/random/nodes.h"

namespace goldref {
namespace {

using Doubles = std::array<double, kChunk>;

// The division comes last, so a quotient that is a tie is a point.
void scaleKept(const Source& x, const Source& mask, double ratio, const Sink& y) {
  roundEach(y, [&]<class R>(const R& value, const R& kept) { return value * kept / (R(1) - ratio); }, x, mask);
}

// The quotient q goes through float64, rounded to odd so that it is not rounded twice. The remainder tells on which
// side of q the exact value lies.
void scaleKeptBytes(const Source& x, const Source& mask, double ratio, const Sink& y) {
  Doubles quotients;
  Doubles remainders;
  const Source rounded{DType::Float64, quotients.data()};
  scaleKept(x, mask, ratio, {DType::Float64, quotients.data(), y.count});
  roundEach(
      {DType::Float64, remainders.data(), y.count},
      [&](const auto& value, const auto& kept, const auto& q) { return value * kept - q + q * ratio; }, x, mask,
      rounded);
  for (Index i = 0; i < y.count; ++i) {
    if (std::abs(remainders[i]) > 0 && std::bit_cast<std::uint64_t>(quotients[i]) % 2 == 0) {
      quotients[i] = std::nextafter(quotients[i], std::copysign(HUGE_VAL, remainders[i]));
    }
  }
  convert(rounded, y, {.saturate = false});
}

void dropOut(const DropoutNode& node, Operands& io) {
  const RandomStream stream = node.stream.inPass(io.occasion.pass);
  const Tensor& x = io.input(0);
  const bool isTraining = io.hasInput(2) ? io.input(2).elements<bool>()[0] : node.isTraining;
  const double ratio = io.hasInput(1) ? widened(Source::of(io.input(1)), 0) : node.ratio;
  if (!isTraining || ratio == 0) {
    io.setOutput(0, x);
    if (io.hasOutput(1)) {
      io.setOutput(1, broadcastTo(io.workers(), scalarTensor(node.isMaskBool ? DType::Bool : x.dtype(), 1), x.shape()));
    }
    return;
  }
  const auto scale = kFloatTypes.contains(x.dtype()) ? scaleKept : scaleKeptBytes;
  const Sink y = Sink::of(io.output(0));
  const Sink mask = io.hasOutput(1) ? Sink::of(io.output(1)) : Sink();
  io.workers().share(x.size(), 15, [&](Range part) {
    Doubles flags;
    const Source kept{DType::Float64, flags.data()};
    for (const Range chunk : chunksOf(part, kChunk)) {
      for (Index i = 0; i < chunk.count; ++i) flags[i] = static_cast<int>(stream.fraction(chunk.begin + i) >= ratio);
      scale(Source::of(x, chunk.begin), kept, ratio, y.part(chunk));
      if (mask.count > 0) convert(kept, mask.part(chunk));
    }
  });
}

template <int Rank, DType T>
struct OpDropout final : DropoutNode {
  void eval(Operands& io) const override { dropOut(*this, io); }
};

}  // namespace

void DropoutNode::checkTensorAttributes(Validation& v) const {
  v.forbidFolding();
  const TensorInfo& x = v.input(0);
  v.setOutput(0, x.dtype, x.shape);
  v.setOutput(1, isMaskBool ? DType::Bool : x.dtype, x.shape);
  if (v.hasInput(1)) requireScalar(v.input(1), "ratio");
  if (v.hasInput(2)) requireScalar(v.input(2), "training_mode");
  const Value* const mode = v.hasInput(2) ? v.value(2) : nullptr;
  if (!(mode != nullptr ? mode->tensor().elements<bool>()[0] : isTraining)) return;
  const Value* const given = v.hasInput(1) ? v.value(1) : nullptr;
  const double share = given != nullptr ? widened(Source::of(given->tensor()), 0) : ratio;
  require(share >= 0 && share < 1, "dropout.ratio", "ratio {} is outside [0, 1)", share);
}

GOLDREF_INSTANTIATE(DropoutNode, OpDropout, Stepped, AnyRank,
                    kFloatTypes | DTypeSet::range(DType::Float8E4M3FN, DType::Float8E5M2FNUZ))

}  // namespace goldref
