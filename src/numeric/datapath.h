// How a piece of hardware sums and rounds, in place of the exact default. docs/datapaths.md defines each setting.
#pragma once

#include <optional>

#include "goldref/tensor.h"
#include "numeric/formats.h"

namespace goldref {

struct FloatRounding {
  enum class Mode : std::uint8_t { NearestEven, NearestAway, TowardZero };

  // Any format but float64 is at most this wide, which leaves a double two bits to spare.
  static constexpr int kMaxExponentBits = 10;
  static constexpr int kMaxMantissaBits = 50;

  FloatFormat format = formatOf(DType::Float32);
  Mode mode = Mode::NearestEven;
  bool flushes = false;  // a result that is subnormal once rounded
};

struct FloatAccumulation {
  enum class Order : std::uint8_t { Sequential, Lanes, Pairwise, ExactBlocks };

  FloatRounding rounding;
  Order order = Order::Sequential;
  Index size = 1;                     // the number of lanes, or the length of a block
  Order combine = Order::Sequential;  // of the lanes
  bool roundsProducts = true;
  bool biasComesFirst = false;
  bool flushesInputs = false;
};

struct IntegerAccumulation {
  int bits = 32;
  bool saturates = false;
  bool biasComesFirst = false;
};

struct Requantizer {
  enum class Method : std::uint8_t { Float32, FixedPoint };

  Method method = Method::Float32;
  int multiplierBits = 32;  // with the sign
  bool roundsTwice = false;
};

// A stage that is absent is exact.
struct Datapath {
  std::optional<FloatAccumulation> floatSums;
  std::optional<IntegerAccumulation> integerSums;
  std::optional<Requantizer> requantizer;
};

// Some of a datapath's stages.
struct Stages {
  bool floatSums = false;
  bool integerSums = false;
  bool requantizer = false;
};

}  // namespace goldref
