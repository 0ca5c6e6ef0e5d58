// The named values at a path. No tensor is read before it is asked for.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "io/stored_value.h"

namespace goldref {

class ValueStore {
 public:
  enum class Kind : std::uint8_t {
    Run,      // a folder with a manifest, or that manifest
    Folder,   // of files that are named after tensors; a folder in it stands for a "/" in their names
    Archive,  // an .npz file
    File,     // one tensor, which a manifest beside it may describe
  };

  explicit ValueStore(const Path& path);
  ValueStore(const ValueStore&) = delete;
  ValueStore& operator=(const ValueStore&) = delete;

  [[nodiscard]] Kind kind() const { return kind_; }

  // A run's are in the order that they were made, and a folder's are sorted.
  [[nodiscard]] const std::vector<StoredValue>& values() const { return values_; }

  // Null if there is none.
  [[nodiscard]] const StoredValue* find(const std::string& name) const;

 private:
  void listFolder(const Path& folder);
  void listFile(const Path& file);

  Kind kind_ = Kind::File;
  std::vector<StoredValue> values_;
  std::unordered_map<std::string, std::size_t> positions_;
};

}  // namespace goldref
