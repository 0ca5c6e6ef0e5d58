// Custom operators in C++: a thin layer over custom_op.h, which needs no library either.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "goldref/custom_op.h"

namespace goldref::custom {

template <class T>
inline constexpr goldref_dtype kDTypeOf = GOLDREF_UNDEFINED;
// clang-format off
template <> inline constexpr goldref_dtype kDTypeOf<bool> = GOLDREF_BOOL;
template <> inline constexpr goldref_dtype kDTypeOf<float> = GOLDREF_FLOAT32;
template <> inline constexpr goldref_dtype kDTypeOf<double> = GOLDREF_FLOAT64;
template <> inline constexpr goldref_dtype kDTypeOf<std::int8_t> = GOLDREF_INT8;
template <> inline constexpr goldref_dtype kDTypeOf<std::int16_t> = GOLDREF_INT16;
template <> inline constexpr goldref_dtype kDTypeOf<std::int32_t> = GOLDREF_INT32;
template <> inline constexpr goldref_dtype kDTypeOf<std::int64_t> = GOLDREF_INT64;
template <> inline constexpr goldref_dtype kDTypeOf<std::uint8_t> = GOLDREF_UINT8;
template <> inline constexpr goldref_dtype kDTypeOf<std::uint16_t> = GOLDREF_UINT16;
template <> inline constexpr goldref_dtype kDTypeOf<std::uint32_t> = GOLDREF_UINT32;
template <> inline constexpr goldref_dtype kDTypeOf<std::uint64_t> = GOLDREF_UINT64;
template <> inline constexpr goldref_dtype kDTypeOf<goldref_string> = GOLDREF_STRING;
// clang-format on

// Any exception from an operator becomes the node's diagnostic.
inline void require(bool holds, std::string_view message) {
  if (!holds) throw std::invalid_argument(std::string(message));
}

// Thrown when a shape function reads data that is not known yet. The function is then called again with it.
struct NeedsData : std::exception {};

inline std::span<const std::int64_t> shapeOf(const goldref_tensor& tensor) {
  return {tensor.shape, static_cast<std::size_t>(tensor.rank)};
}

// Make T const for an input.
template <class T>
std::span<T> elementsOf(const goldref_tensor& tensor) {
  require(tensor.dtype == kDTypeOf<std::remove_const_t<T>>, "a tensor does not have the expected element type");
  const auto count = static_cast<std::size_t>(goldref_element_count(&tensor));
  if (tensor.data == nullptr && count > 0) throw NeedsData();
  return {static_cast<T*>(tensor.data), count};
}

struct OutputType {
  goldref_dtype dtype;
  std::vector<std::int64_t> shape;
};

class Call {
 public:
  explicit Call(const goldref_op_call& call) : call_(call) {}

  [[nodiscard]] int opset() const { return call_.opset; }
  [[nodiscard]] std::size_t outputCount() const { return call_.output_count; }
  [[nodiscard]] std::span<const goldref_tensor> inputs() const { return {call_.inputs, call_.input_count}; }
  [[nodiscard]] bool has(const char* attribute) const { return goldref_find_attribute(&call_, attribute) != nullptr; }

  [[nodiscard]] std::span<const goldref_tensor> tensors(const char* attribute) const {
    const goldref_attribute* const found = goldref_find_attribute(&call_, attribute);
    if (found == nullptr) throw std::invalid_argument(std::string("attribute '") + attribute + "' is required");
    return {found->values, found->count};
  }

  // T is std::int64_t, float or goldref_string.
  template <class T>
  [[nodiscard]] std::span<const T> list(const char* attribute) const {
    const std::span<const goldref_tensor> values = tensors(attribute);
    require(values.size() == 1 && values[0].dtype == kDTypeOf<T>,
            std::string("attribute '") + attribute + "' has the wrong type");
    return elementsOf<const T>(values[0]);
  }

  template <class T>
  [[nodiscard]] T scalar(const char* attribute) const {
    require(list<T>(attribute).size() == 1, std::string("attribute '") + attribute + "' must be one value");
    return list<T>(attribute)[0];
  }

 private:
  const goldref_op_call& call_;
};

template <class Action>
int guarded(const goldref_op_call* call, const Action& action) noexcept {
  try {
    action();
    return GOLDREF_OP_OK;
  } catch (const NeedsData&) {
    return GOLDREF_OP_NEEDS_DATA;
  } catch (const std::exception& error) {
    return goldref_op_fail(call, error.what());
  } catch (...) {
    return goldref_op_fail(call, "the operator threw an exception");
  }
}

inline void setOutputs(const std::vector<OutputType>& types, const goldref_op_call& call,
                       goldref_output_type* outputs) {
  require(types.size() >= call.output_count, "the node has more outputs than the operator");
  for (std::size_t i = 0; i < call.output_count; ++i) {
    outputs[i].dtype = types[i].dtype;
    outputs[i].rank = static_cast<std::int32_t>(types[i].shape.size());
    std::copy_n(types[i].shape.begin(), std::min<std::size_t>(types[i].shape.size(), GOLDREF_MAX_RANK),
                outputs[i].shape);
  }
}

// One row of a plugin's table, from
//   std::vector<OutputType> shape(const Call&);
//   void compute(const Call&, std::span<const goldref_tensor> outputs);
template <auto Shape, auto Compute>
constexpr goldref_custom_op op(const char* domain, const char* opType) {
  return {domain, opType,
          [](const goldref_op_call* call, goldref_output_type* outputs) {
            return guarded(call, [&] { setOutputs(Shape(Call(*call)), *call, outputs); });
          },
          [](const goldref_op_call* call, const goldref_tensor* outputs) {
            return guarded(call, [&] { Compute(Call(*call), std::span(outputs, call->output_count)); });
          },
          nullptr};
}

}  // namespace goldref::custom
