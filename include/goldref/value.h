#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "goldref/export.h"
#include "goldref/tensor.h"

namespace goldref {

// What travels along a graph's edge: a tensor, a sequence, a map, or nothing (an empty optional). An optional that
// holds something is just that thing. A copy takes constant time.
class Value {
 public:
  using Sequence = std::vector<Value>;

  // Two tensors of rank 1 and of one length. The keys are distinct, and in no special order.
  struct Map {
    Tensor keys;
    Tensor values;
  };

  Value() = default;
  // NOLINTBEGIN(*-explicit-*): each of these is a value
  Value(Tensor tensor) : content_(std::move(tensor)) {}
  Value(Sequence items) : content_(std::make_shared<Sequence>(std::move(items))) {}
  Value(Map map) : content_(std::make_shared<const Map>(std::move(map))) {}
  // NOLINTEND(*-explicit-*)

  [[nodiscard]] bool isNone() const { return std::holds_alternative<std::monostate>(content_); }
  [[nodiscard]] bool isTensor() const { return std::holds_alternative<Tensor>(content_); }
  [[nodiscard]] bool isSequence() const { return std::holds_alternative<SharedSequence>(content_); }
  [[nodiscard]] bool isMap() const { return std::holds_alternative<SharedMap>(content_); }

  [[nodiscard]] const Tensor& tensor() const { return std::get<Tensor>(content_); }
  [[nodiscard]] Tensor& tensor() { return std::get<Tensor>(content_); }
  [[nodiscard]] const Sequence& sequence() const { return *std::get<SharedSequence>(content_); }
  [[nodiscard]] const Map& map() const { return *std::get<SharedMap>(content_); }

  // A list that no copy of this value sees, until the next copy is made.
  [[nodiscard]] Sequence& sequenceToChange() {
    auto& items = std::get<SharedSequence>(content_);
    if (items.use_count() > 1) items = std::make_shared<Sequence>(*items);
    return *items;
  }

 private:
  using SharedSequence = std::shared_ptr<Sequence>;
  using SharedMap = std::shared_ptr<const Map>;

  std::variant<std::monostate, Tensor, SharedSequence, SharedMap> content_;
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
  DType keyType = DType::Undefined;             // of a map

  // Such as "float32[batch, 3, ?]", "sequence(int64[2])" or "map(string, float32)".
  [[nodiscard]] std::string typeText() const;
};

}  // namespace goldref
