#include "verif/compare.h"

#include <cmath>
#include <cstring>
#include <map>

#include "core/fail.h"
#include "numeric/convert.h"
#include "numeric/decimal.h"

namespace goldref {
namespace {

bool agree(const Source& actual, const Source& expected, Index i, Tolerance tolerance) {
  if (actual.dtype == DType::String) return actual.at<std::string>(i) == expected.at<std::string>(i);
  if (std::memcmp(actual.addressOf(i), expected.addressOf(i), bytesOf(actual.dtype)) == 0) return true;
  if (!kAllFloatTypes.contains(actual.dtype)) return false;
  const double x = widened(actual, i);
  const double y = widened(expected, i);
  if (!std::isfinite(x) || !std::isfinite(y)) return std::isnan(x) && std::isnan(y);
  // As ONNX's runner does, allow bfloat16 two units in the last place.
  const bool isLoosened = actual.dtype == DType::BFloat16 && tolerance.relative > 0;
  const double relative = std::max(tolerance.relative, isLoosened ? 0x1p-6 : 0);
  return std::abs(x - y) <= tolerance.absolute + relative * std::abs(y);
}

std::optional<std::string> differenceOfTensors(const Tensor& actual, const Tensor& expected, Tolerance tolerance) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    return fmt::format("is {}{}, expected {}{}", actual.dtype(), toText(actual.shape()), expected.dtype(),
                       toText(expected.shape()));
  }
  const Source got = numbersOf(actual);
  const Source wanted = numbersOf(expected);
  const Index parts = bytesOf(actual.dtype()) / bytesOf(got.dtype);
  Index wrong = 0;
  Index first = 0;
  for (Index i = 0; i < actual.size() * parts; ++i) {
    if (!agree(got, wanted, i, tolerance) && wrong++ == 0) first = i;
  }
  if (wrong == 0) return std::nullopt;
  return fmt::format("differs in {} of {} values; element {} is {}, expected {}", wrong, actual.size() * parts,
                     first / parts, decimalOf(got, first), decimalOf(wanted, first));
}

// The order of the keys does not count.
std::optional<std::string> differenceOfMaps(const Value::Map& actual, const Value::Map& expected, Tolerance tolerance) {
  const auto entriesOf = [](const Value::Map& map) {
    std::map<std::string, Index> positions;
    for (Index i = 0; i < map.keys.size(); ++i) positions.emplace(decimalOf(Source::of(map.keys), i), i);
    return positions;
  };
  const auto textOf = [](const Value::Map& map) {
    return fmt::format("{} keys of {} and {} values of {}", map.keys.size(), map.keys.dtype(), map.values.size(),
                       map.values.dtype());
  };
  if (textOf(actual) != textOf(expected)) return fmt::format("has {}, expected {}", textOf(actual), textOf(expected));
  const Source got = Source::of(actual.values);
  const Source wanted = Source::of(expected.values);
  const auto positions = entriesOf(expected);
  for (const auto& [key, i] : entriesOf(actual)) {
    const auto found = positions.find(key);
    if (found == positions.end()) return fmt::format("has the unexpected key {}", key);
    if (!agree(got.from(i), wanted.from(found->second), 0, tolerance))
      return fmt::format("has {} for key {}, expected {}", decimalOf(got, i), key, decimalOf(wanted, found->second));
  }
  return std::nullopt;
}

std::string kindOf(const Value& value) {
  if (value.isSequence()) return fmt::format("a sequence of {}", value.sequence().size());
  if (value.isMap()) return "a map";
  return value.isTensor() ? "a tensor" : "nothing";
}

}  // namespace

Source numbersOf(const Tensor& tensor) {
  if (tensor.dtype() == DType::Complex64) return {DType::Float32, tensor.data()};
  return {tensor.dtype() == DType::Complex128 ? DType::Float64 : tensor.dtype(), tensor.data()};
}

std::optional<std::string> differenceOf(const Value& actual, const Value& expected, Tolerance tolerance) {
  if (kindOf(actual) != kindOf(expected)) return fmt::format("is {}, expected {}", kindOf(actual), kindOf(expected));
  if (actual.isTensor()) return differenceOfTensors(actual.tensor(), expected.tensor(), tolerance);
  if (actual.isMap()) return differenceOfMaps(actual.map(), expected.map(), tolerance);
  for (std::size_t i = 0; actual.isSequence() && i < actual.sequence().size(); ++i) {
    if (const auto difference = differenceOf(actual.sequence()[i], expected.sequence()[i], tolerance)) {
      return fmt::format("item {} {}", i, *difference);
    }
  }
  return std::nullopt;
}

}  // namespace goldref
