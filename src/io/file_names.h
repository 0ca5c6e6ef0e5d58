// File names for tensors, which are safe on any file system and in a shell.
#pragma once

#include <string>
#include <string_view>
#include <unordered_set>

namespace goldref {

inline constexpr std::string_view kManifestFile = "manifest.json";

class FileStems {
 public:
  // One that no earlier call gave, even where case is ignored.
  std::string freeStemFor(std::string_view tensorName);

 private:
  std::unordered_set<std::string> taken_;
};

// The tensor's name, if the stem was not shortened or numbered.
std::string nameInStem(std::string_view stem);

}  // namespace goldref
