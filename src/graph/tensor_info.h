// What is known of a value before it is computed.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/shape.h"
#include "goldref/value.h"

namespace goldref {

// A dimension that may be unknown. Arithmetic on an unknown gives an unknown.
class Dim {
 public:
  Dim() = default;
  Dim(Index size) : size_(size), isKnown_(true) {}  // NOLINT(*-explicit-*): a size is a dimension

  [[nodiscard]] bool isKnown() const { return isKnown_; }
  [[nodiscard]] bool is(Index size) const { return isKnown_ && size_ == size; }
  [[nodiscard]] bool mayBe(Dim other) const { return !isKnown_ || !other.isKnown_ || size_ == other.size_; }
  [[nodiscard]] Dim orElse(Dim other) const { return isKnown_ ? *this : other; }
  [[nodiscard]] std::string text() const { return isKnown_ ? std::to_string(size_) : "?"; }
  Index operator*() const { return size_; }

  friend Dim operator+(Dim a, Dim b) { return a.isKnown_ && b.isKnown_ ? checkedAdd(*a, *b) : Dim(); }
  friend Dim operator*(Dim a, Dim b) { return a.isKnown_ && b.isKnown_ ? checkedMultiply(*a, *b) : Dim(); }

 private:
  Index size_ = 0;
  bool isKnown_ = false;
};

using Dims = std::vector<Dim>;

inline Dims dimsOf(std::span<const Index> shape) { return {shape.begin(), shape.end()}; }
Dim productOf(std::span<const Dim> dims);
bool mayBeEqual(std::span<const Dim> a, std::span<const Dim> b);

// Such as "[2, ?]".
std::string toText(std::span<const Dim> dims);

struct ValueType {
  DType dtype = DType::Undefined;          // while unknown
  std::vector<Container> containers = {};  // outermost first
  DType keyType = DType::Undefined;        // of a map, whose values are scalars of `dtype`

  bool operator==(const ValueType&) const = default;
  [[nodiscard]] std::string text() const;
};

struct TensorInfo : ValueType {
  TensorInfo() = default;
  explicit TensorInfo(DType type, std::optional<Dims> dims = std::nullopt) : ValueType{type}, shape(std::move(dims)) {}

  static TensorInfo of(const ValueInfo& declared);
  static TensorInfo like(const Value& value);  // without the value itself
  static TensorInfo holding(const Value& value);

  [[nodiscard]] bool hasRank() const { return shape.has_value(); }
  [[nodiscard]] std::optional<Shape> knownShape() const;

  // These need the rank.
  [[nodiscard]] const Dims& dims() const { return shape.value(); }  // NOLINT(bugprone-unchecked-optional-access)
  [[nodiscard]] int rank() const { return static_cast<int>(dims().size()); }
  [[nodiscard]] Dim operator[](int axis) const { return dims()[axis]; }

  [[nodiscard]] bool mayHaveRank(int expected) const { return !hasRank() || rank() == expected; }
  [[nodiscard]] bool mayHaveShape(const Dims& expected) const { return !hasRank() || mayBeEqual(dims(), expected); }
  [[nodiscard]] std::string shapeText() const { return hasRank() ? toText(dims()) : "of unknown rank"; }

  std::optional<Dims> shape;
  std::optional<Value> constant;
};

}  // namespace goldref
