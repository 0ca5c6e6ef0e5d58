#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "goldref/export.h"
#include "goldref/tensor.h"

namespace goldref {

// What travels along a graph's edge: a tensor, a sequence, or nothing (an empty optional). An optional that holds
// something is just that thing.
class Value {
 public:
  using Sequence = std::vector<Value>;

  Value() = default;
  Value(Tensor tensor) : content_(std::move(tensor)) {}  // NOLINT(*-explicit-*): a tensor is a value
  Value(Sequence items) : content_(std::move(items)) {}  // NOLINT(*-explicit-*)

  [[nodiscard]] bool isNone() const { return std::holds_alternative<std::monostate>(content_); }
  [[nodiscard]] bool isTensor() const { return std::holds_alternative<Tensor>(content_); }
  [[nodiscard]] bool isSequence() const { return std::holds_alternative<Sequence>(content_); }

  [[nodiscard]] const Tensor& tensor() const { return std::get<Tensor>(content_); }
  [[nodiscard]] Tensor& tensor() { return std::get<Tensor>(content_); }
  [[nodiscard]] const Sequence& sequence() const { return std::get<Sequence>(content_); }
  [[nodiscard]] Sequence& sequence() { return std::get<Sequence>(content_); }

 private:
  std::variant<std::monostate, Tensor, Sequence> content_;
};

struct NamedValue {
  std::string name;
  Value value;
};

enum class Container : std::uint8_t { Sequence, Optional, Map, Sparse };

// A dimension as a model declares it: a size, a symbol such as "batch", or neither.
struct Dimension {
  std::optional<Index> size;
  std::string symbol;
};

// The type of a graph input or output.
struct GOLDREF_API ValueInfo {
  std::string name;
  std::vector<Container> containers;  // outermost first; empty for a plain tensor
  DType dtype = DType::Undefined;
  std::optional<std::vector<Dimension>> shape;  // absent if the rank is unknown
  bool hasDefault = false;                      // an input that need not be fed

  // Such as "float32[batch, 3, ?]" or "sequence(int64[2])".
  [[nodiscard]] std::string typeText() const;
};

}  // namespace goldref
