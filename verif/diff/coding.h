// The real numbers that a tensor stands for, and how finely its format holds them.
#pragma once

#include <optional>

#include "verif/judge/margin.h"
#include "verif/judge/replay.h"

namespace goldref {

// A code stands for (code - zero point) scale.
struct Coding {
  [[nodiscard]] Tensor decode(const Tensor& codes, const Workers& workers) const;
  [[nodiscard]] Tensor encode(const Tensor& numbers, DType codes, const Workers& workers) const;
  [[nodiscard]] std::string text() const;
  bool operator==(const Coding& other) const;

  Tensor scale;
  Value zeroPoint = {};
  std::optional<Index> axis = std::nullopt;
  Index blockSize = 0;
};

// `values` has those scales and zero points that are no constants. These give nothing if one is missing.
std::optional<Coding> codingReadBy(const Replay& replay, const Site& site, int port, const Values& values);
std::optional<Coding> codingOf(const Replay& replay, ValueId id, const Values& values);

// The node that chose the coding of a tensor, which others may have moved since. Null if there is none.
const Site* coderOf(const Replay& replay, ValueId id);

// The first node that does more than move some codes, and its port. Null if there is none.
std::pair<const Site*, int> firstReaderOf(const Replay& replay, ValueId id);

struct Reading {
  [[nodiscard]] bool isReal() const { return coding || kAllFloatTypes.contains(numbers.dtype()); }

  Tensor numbers;
  Margin format;  // in units of a step or of the last place, and with no margin yet
  std::optional<Coding> coding = std::nullopt;
  bool isClipped = false;  // to the range of the quantization that follows
};

Reading readingOf(const Tensor& stored, const std::optional<Coding>& coding, const Workers& workers);

// The format of codes of that type and shape.
Margin formatOfCodes(const Coding& coding, DType codes, const Shape& shape, const Workers& workers);

// Shares the elements if it has that type already.
Tensor inType(const Tensor& tensor, DType dtype, const Workers& workers);

// The input whose numbers an output stands for, if the node only changes their format.
std::optional<ValueId> convertedValueOf(const Replay& replay, ValueId id);

// The value before all such conversions.
ValueId unconverted(const Replay& replay, ValueId id);

}  // namespace goldref
