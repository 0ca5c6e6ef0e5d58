// Fourier transforms, and the windows and filter banks that go with them. The last axis of a signal holds its real
// part and, if it has length 2, its imaginary part.
#pragma once

#include "graph/node.h"

namespace goldref {

struct DftNode : GraphNode {
  enum Input : std::uint8_t { X, Length, Axis };

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Index axis = -2;  // where it is no input
  bool isInverse = false;
  bool isOneSided = false;
};

struct StftNode : GraphNode {
  enum Input : std::uint8_t { X, FrameStep, Taper, FrameLength };

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  bool isOneSided = true;
};

// (constant + linear h + quadratic h^2) / divisor, where h is the Hann window.
struct CosineWindowNode : GraphNode {
  struct Polynomial {
    double constant = 0;
    double linear = 1;
    double quadratic = 0;
    double divisor = 1;
  };

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] int keyInput() const override { return 1; }  // there is none, so the output chooses

  Polynomial polynomial;
  Index leastSize = 0;
  bool isPeriodic = true;
  DType dtype = DType::Float32;
};

struct MelWeightMatrixNode : GraphNode {
  enum Input : std::uint8_t { Bands, DftLength, SampleRate, LowerEdge, UpperEdge };

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] int keyInput() const override { return UpperEdge + 1; }  // there is none, so the output chooses

  DType dtype = DType::Float32;
};

}  // namespace goldref
