// Moves values as far as another implementation's roundings might, to see how far that moves what follows from them.
#pragma once

#include "verif/judge/margin.h"
#include "verif/judge/replay.h"

namespace goldref {

// A result that fails is tried against up to this many samples of the disturbance.
inline constexpr int kDisturbances = 8;

// Whether no further sample could explain the errors.
inline bool isHopeless(const Errors& errors, Index count, int sample) {
  return sample > 0 && errors.largestShare > 256 && errors.wrong > count / 16;
}

// Samples come in pairs that move each element in opposite directions, so one of the two crosses any threshold nearby.
class Disturbance {
 public:
  Disturbance(const Workers& workers, int sample) : workers_(workers), sample_(sample) {}

  // Floats move by their radius, and by one unit at least. A short number without a radius is taken to be exact.
  // Integers move by one where they have a radius.
  [[nodiscard]] Value moved(ValueId id, const Value& value, const Margin& margin) const;
  [[nodiscard]] Value rounded(ValueId id, const Value& value) const;

  // A third of the codes change the bits of `mask`, which is twice the error of quantizing.
  [[nodiscard]] Tensor requantized(ValueId id, const Tensor& codes, std::uint8_t mask = 1) const;

 private:
  [[nodiscard]] std::uint64_t drawFor(ValueId id, Index position) const;

  const Workers& workers_;
  int sample_;
};

bool hasNumbers(const Value& value);

// Whether both are such tensors, of one type and shape.
bool areAlike(const Value& a, const Value& b);

}  // namespace goldref
