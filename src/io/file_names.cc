#include "io/file_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace goldref {
namespace {

constexpr std::size_t kLongestStem = 180;

std::string inLowerCase(std::string_view text) {
  std::string lower;
  for (const char c : text) lower += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

// Windows takes these for devices, whatever follows a dot.
bool isReserved(std::string_view name) {
  constexpr auto kWords = std::to_array<std::string_view>({"con", "prn", "aux", "nul", "manifest"});
  const std::string word = inLowerCase(name.substr(0, name.find('.')));
  const bool isPort = word.size() == 4 && (word.starts_with("com") || word.starts_with("lpt"));
  return (isPort && word[3] >= '0' && word[3] <= '9') || std::ranges::contains(kWords, word);
}

std::string stemOf(std::string_view name) {
  constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
  const bool startsBadly = name.starts_with('.') || name.starts_with('-') || isReserved(name);
  std::string stem;
  for (const char c : name.substr(0, kLongestStem)) {
    const bool isPlain = kPlain.contains(c) && !(stem.empty() && startsBadly);
    stem += isPlain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return stem.substr(0, kLongestStem);
}

}  // namespace

std::string FileStems::freeStemFor(std::string_view tensorName) {
  std::string stem = stemOf(tensorName);
  // No name gives a tilde, and no two calls see the same size.
  if (stem.empty() || taken_.contains(inLowerCase(stem))) stem += fmt::format("~{}", taken_.size());
  taken_.insert(inLowerCase(stem));
  return stem;
}

std::string nameInStem(std::string_view stem) {
  std::string name;
  while (!stem.empty()) {
    unsigned char byte = 0;
    const bool isEncoded = stem.size() >= 3 && stem.front() == '%' &&
                           std::from_chars(stem.data() + 1, stem.data() + 3, byte, 16).ptr == stem.data() + 3;
    name += isEncoded ? static_cast<char>(byte) : stem.front();
    stem.remove_prefix(isEncoded ? 3 : 1);
  }
  return name;
}

}  // namespace goldref
