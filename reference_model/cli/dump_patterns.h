#pragma once

#include <string>
#include <vector>

namespace goldref::cli {

// What --dump asks for.
class DumpPatterns {
 public:
  // A pattern that is one of `valueNames` means that value alone.
  DumpPatterns(const std::vector<std::string>& texts, const std::vector<std::string>& valueNames);

  // Notes which patterns have matched.
  bool match(const std::string& name);

  // Only the run tells which values a subgraph has.
  void requireAllMatched() const;

 private:
  struct Pattern {
    std::string text;
    bool isGlob;
    bool hasMatched = false;
  };

  std::vector<Pattern> patterns_;
  std::vector<std::string> firstNames_;
};

}  // namespace goldref::cli
