// The last steps of every quantization: round, add the zero point, saturate.
#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <span>

#include "core/elements.h"
#include "numeric/formats.h"
#include "numeric/rounding.h"

namespace goldref {

// A code stands for (code - zeroPoint) scale.
struct Quantization {
  double scale = 1;
  double zeroPoint = 0;
};

// As roundOnce, but to the nearest whole number, with ties to even. Results past 2^22 in size are only near.
template <class Formula>
void roundToWholes(std::span<float> out, const Formula& formula) {
  static constexpr float kAnchor = 0x1.8p23F;  // an even number, around which the float32 are the whole numbers
  roundOnce({DType::Float32, out.data(), std::ssize(out)}, [&]<class R>() {
    return [values = formula.template operator()<R>()](Range range) -> R { return values(range) + R(kAnchor); };
  });
  for (float& value : out) value -= kAnchor;
}

// A quantized tensor that several threads may fill.
class QuantizedOutput {
 public:
  explicit QuantizedOutput(const Sink& whole, const ByteFloatRounding& rounding = {})
      : whole_(whole), rounding_(rounding), firstUndefined_(whole.count) {}

  [[nodiscard]] DType dtype() const { return whole_.dtype; }
  [[nodiscard]] Sink part(Range range) const { return whole_.part(range); }

  // For an integer type, from element `first` on. Ties go to even before the zero point is added, and NaN gives the
  // zero point. The zero points are float32, and uniform or consecutive.
  void storeIntegers(Index first, std::span<const float> quotients, const Source& zeroPoints);
  void storeIntegers(Index first, std::span<const float> quotients, double zeroPoint);

  // The same for the exact quotients of a formula, as roundOnce takes it.
  template <class Formula>
  void roundIntegers(Range range, double zeroPoint, const Formula& formula) {
    std::vector<float> wholes(range.count);
    roundToWholes(wholes, formula);
    storeIntegers(range.begin, wholes, zeroPoint);
  }

  // For an 8-bit integer type: value i of the formula is the quotient of element first + listed[i]. There are at most
  // kChunk.
  template <class Formula>
  void roundListed(Index first, std::span<const Index> listed, double zeroPoint, const Formula& formula) {
    if (listed.empty()) return;
    std::array<float, kChunk> wholes;
    roundToWholes(std::span(wholes).first(listed.size()), formula);
    storeListed(first, listed, wholes.data(), zeroPoint);
  }

  // For a float type. The values include their zero points. A NaN that the type lacks gives +0.
  void storeFloats(Index first, std::span<const double> values);

  // The first NaN that the type has no value for.
  [[nodiscard]] std::optional<Index> firstUndefined() const;
  void noteUndefined(Index element);

 private:
  void storeListed(Index first, std::span<const Index> listed, const float* wholes, double zeroPoint);

  Sink whole_;
  ByteFloatRounding rounding_;
  std::atomic<Index> firstUndefined_;
};

}  // namespace goldref
