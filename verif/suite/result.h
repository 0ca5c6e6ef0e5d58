// What came of one case. schemas/results.schema.json describes its JSON.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "goldref/tensor.h"
#include "io/json.h"

namespace goldref {

enum class Outcome : std::uint8_t { Pass, WrongResult, InvalidAccepted, Crash, Timeout, Unsupported, Unreadable };

inline constexpr std::array<std::string_view, 7> kOutcomeNames{
    "pass", "wrong result", "invalid model accepted", "crash", "timeout", "unsupported", "unreadable case"};

inline std::string_view nameOf(Outcome outcome) { return kOutcomeNames.at(std::to_underlying(outcome)); }

struct CaseResult {
  static CaseResult of(const Json& json);
  [[nodiscard]] Json json() const;

  // The name under which a failure is known.
  std::string name;
  std::string path;
  std::string digest = {};
  std::string op = {};
  std::string dtype = {};
  std::string rule = {};
  bool isInvalid = false;
  std::vector<std::string> traits = {};
  Index size = 0;

  Outcome outcome = Outcome::Pass;
  std::string kind = {};  // of a wrong result: "values", "shape", "type", "count", "files" or "refusal"
  std::string message = {};
};

}  // namespace goldref
