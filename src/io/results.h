// The folder that a run writes: tensor files, and a manifest that lists them.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "goldref/run.h"
#include "io/file_names.h"
#include "io/json.h"
#include "io/memory_image.h"
#include "io/staging.h"

namespace goldref {

inline constexpr int kManifestVersion = 1;

struct RunRecord {
  Path model;
  std::vector<std::string> externalData;  // relative to the model's folder
  std::vector<std::string> plugins;
  std::string numerics;  // as JSON
  std::vector<NamedValue> inputs;
  std::optional<std::uint64_t> seed;  // of random inputs, which are then saved too
  RunResult result;
};

// No earlier result in the folder changes before `publish`.
class ResultWriter {
 public:
  ResultWriter(const Path& folder, FileFormat format, const Encoding& encoding)
      : staging_(folder), format_(format), encoding_(encoding) {}

  // Writes the value now, and keeps only its entry for the manifest's `tensors`.
  void dump(const std::string& name, const Value& value);

  // The lowest and highest partial sums behind the tensor of this name, and the bits that they need.
  void noteRange(const std::string& name, std::span<const Index> range);

  // Writes the values that no dump of their name has written, and then the manifest.
  void publish(const RunRecord& record);

 private:
  Json describe(const std::string& name, const Value& value, bool save);

  Staging staging_;
  FileFormat format_;
  Encoding encoding_;
  FileStems stems_;
  Json ranges_;
  std::vector<Json> saved_;  // the dumps come first
  std::unordered_map<std::string, std::size_t> positions_;
};

}  // namespace goldref
