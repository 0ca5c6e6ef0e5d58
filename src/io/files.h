// Reading and writing whole files. Every failure names the file and the system's reason.
#pragma once

#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

#include "core/fail.h"

namespace goldref {

using Path = std::filesystem::path;

std::ifstream openFile(const Path& path);
std::string readFile(const Path& path);
void writeFile(const Path& path, std::initializer_list<std::string_view> pieces);

// Leaves either the whole new file or what was there before.
void replaceFile(const Path& path, std::string_view content);

// For a file that is made piece by piece. It is whole only once `close` has returned.
class OutputFile {
 public:
  explicit OutputFile(Path path);

  void write(std::string_view bytes);
  void close();

 private:
  void requireGood() const;

  Path path_;
  std::ofstream file_;
};

// Calls `parse`, and names the file in any fault that it finds.
template <class Parse>
auto reading(const Path& path, const Parse& parse) {
  try {
    return parse();
  } catch (const Error& error) {
    fail(Status::BadInput, "file.format", "cannot read '{}': {}", path.string(), error.diagnostics().front().message);
  }
}

struct MappedFile {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
};
MappedFile mapFile(const Path& path);

// What a file that starts with these bytes is, such as "a ZIP archive"; empty if they say nothing.
std::string_view kindOfFile(std::string_view start);

}  // namespace goldref
