#include "cli/dump_patterns.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "core/fail.h"

namespace goldref::cli {

DumpPatterns::DumpPatterns(const std::vector<std::string>& texts, const std::vector<std::string>& valueNames) {
  for (const std::string& text : texts) patterns_.push_back({text, !std::ranges::contains(valueNames, text)});
}

bool DumpPatterns::match(const std::string& name) {
  constexpr std::size_t kNamesShown = 8;
  if (firstNames_.size() < kNamesShown) firstNames_.push_back(name);
  bool anyMatches = false;
  for (auto& [text, isGlob, hasMatched] : patterns_) {
    if (text == "all" || text == name || (isGlob && fnmatch(text.c_str(), name.c_str(), 0) == 0))
      anyMatches = hasMatched = true;
  }
  return anyMatches;
}

void DumpPatterns::requireAllMatched() const {
  for (const Pattern& pattern : patterns_) {
    if (pattern.hasMatched) continue;
    fail(Status::BadInput, "usage.dump", "--dump '{}' matches no tensor of the run, whose first are '{}'", pattern.text,
         fmt::to_string(fmt::join(firstNames_, "', '")));
  }
}

}  // namespace goldref::cli
