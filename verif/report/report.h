// The findings of `check` or `diff` as JSON, and that as text and as a web page.
#pragma once

#include <string>
#include <vector>

#include "io/json.h"
#include "verif/report/findings.h"

namespace goldref {

struct Report {
  enum class Command : std::uint8_t { Check, Diff };

  // A diff that is incomplete has not shown that the models agree. A check judges what it is given.
  [[nodiscard]] Status status() const;

  // Follows schemas/report.schema.json.
  [[nodiscard]] Json json() const;

  Command command;
  std::vector<std::string> subjects;
  Findings findings = {};
  std::vector<Diagnostic> diagnostics = {};
};

// A short table for a terminal.
std::string tableOf(const Json& report);

// One file that needs no other.
std::string pageOf(const Json& report);

}  // namespace goldref
