#pragma once

#include <concepts>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "goldref/custom_op.h"
#include "goldref/tensor.h"

namespace goldref {

// Where a model comes from.
class ModelSource {
 public:
  // A file. External data is read from its folder.
  template <std::convertible_to<std::filesystem::path> Text>
  ModelSource(const Text& file) : path_(file) {}  // NOLINT(*-explicit-*): a path is a source

  // A serialised model, which need only last until it is loaded.
  static ModelSource memory(const void* data, std::size_t size) {
    ModelSource source;
    source.bytes_ = {static_cast<const char*>(data), size};
    return source;
  }

  [[nodiscard]] const std::optional<std::filesystem::path>& path() const { return path_; }
  [[nodiscard]] std::string_view bytes() const { return bytes_; }

 private:
  ModelSource() = default;

  std::optional<std::filesystem::path> path_;
  std::string_view bytes_;
};

// Custom operators: see custom_op.h.
class GOLDREF_API Plugin {
 public:
  // Loads a shared library, and so runs its code.
  explicit Plugin(const std::filesystem::path& library);

  // A table in this program. `owner`, if given, is kept as long as any session uses the table.
  explicit Plugin(const goldref_plugin& table, std::shared_ptr<const void> owner = nullptr);

  // Null if it has no such operator.
  [[nodiscard]] const goldref_custom_op* find(std::string_view domain, std::string_view op) const;

 private:
  std::vector<goldref_custom_op> ops_;
  std::shared_ptr<const void> owner_;
};

struct Options {
  int threads = 0;      // 0 is one per available CPU; no result depends on it
  bool strict = false;  // refuses even the violations whose meaning is not in doubt
  std::vector<Plugin> plugins = {};

  // The name of a preset, a profile's JSON text, or the path of its file: see docs/datapaths.md.
  std::string numerics = "exact";

  // Gives each quantized product further values, named as its output is with the suffixes below.
  bool accumulators = false;
};

inline constexpr std::string_view kAccumulatorSuffix = ":accumulator";
inline constexpr std::string_view kRangeSuffix = ":range";
inline constexpr std::string_view kMultiplierSuffix = ":multiplier";
inline constexpr std::string_view kShiftSuffix = ":shift";

// Sizes for inputs whose declarations leave them open.
using InputShapes = std::map<std::string, Shape>;

}  // namespace goldref
