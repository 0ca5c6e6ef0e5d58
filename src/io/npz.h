// NumPy's .npz format: a ZIP archive of .npy files, compressed or not.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "io/files.h"

namespace goldref {

// For one thread at a time.
class NpzArchive {
 public:
  explicit NpzArchive(const Path& path);

  // Without ".npy", in the archive's order.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  // The .npy file of one array.
  std::string read(const std::string& name);

 private:
  struct Position {
    std::uint64_t offset;
    std::uint64_t number;
  };

  std::unique_ptr<void, int (*)(void*)> zip_;
  std::vector<std::string> names_;
  std::map<std::string, Position> positions_;
};

}  // namespace goldref
