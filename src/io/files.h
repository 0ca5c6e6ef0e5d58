// Reading and writing whole files. Every failure names the file and the system's reason.
#pragma once

#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

namespace goldref {

using Path = std::filesystem::path;

std::ifstream openFile(const Path& path);
std::string readFile(const Path& path);
void writeFile(const Path& path, std::initializer_list<std::string_view> pieces);

struct MappedFile {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
};
MappedFile mapFile(const Path& path);

// What a file that starts with these bytes is, such as "a ZIP archive"; empty if they say nothing.
std::string_view kindOfFile(std::string_view start);

}  // namespace goldref
