// A value on disk, which is read only when it is asked for.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "goldref/diagnostic.h"
#include "goldref/value.h"
#include "io/memory_image.h"

namespace goldref {

class NpzArchive;

struct StoredValue {
  enum class Kind : std::uint8_t { Tensor, Sequence, Map, None };

  // Whether there are files for all of it. A manifest gives only the hash of an input that was not saved.
  [[nodiscard]] bool isSaved() const;

  // A raw or hex file that no manifest describes.
  [[nodiscard]] bool isBare() const { return !description && !archive && isMemoryImage(formatOfFile(file)); }

  // `assumed` stands in for a manifest. Adds to `faults` if a file does not hold what its manifest says.
  Tensor readTensor(const Description& assumed, std::vector<Diagnostic>& faults) const;

  // The same for any kind. `expected` says which message a .pb file holds.
  Value read(const ValueInfo& expected, const Description& assumed, std::vector<Diagnostic>& faults) const;

  std::string name;
  Kind kind = Kind::Tensor;
  std::vector<StoredValue> items = {};  // of a sequence, or a map's keys and its values
  Path file = {};
  std::shared_ptr<NpzArchive> archive = nullptr;          // if the file is one, with an array of this name
  std::optional<Description> description = std::nullopt;  // from a manifest
  std::string sha256 = {};                                // likewise
  bool isMereInput = false;                               // it was fed to a run, but is none of its results
};

}  // namespace goldref
