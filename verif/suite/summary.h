// A whole run, in each form that it is reported in.
#pragma once

#include <optional>
#include <set>

#include "io/files.h"
#include "verif/suite/groups.h"

namespace goldref {

// A name or a glob on each line. What follows a # is a comment.
class KnownFailures {
 public:
  KnownFailures() = default;
  explicit KnownFailures(const Path& file);

  [[nodiscard]] bool lists(const std::string& name) const { return names_.contains(name); }
  [[nodiscard]] bool covers(const std::string& name) const;

 private:
  std::set<std::string> names_;
  std::vector<std::string> globs_;
};

class Summary {
 public:
  Summary(std::string subject, std::vector<CaseResult> results, const KnownFailures& known);
  Summary(const Summary&) = delete;
  Summary& operator=(const Summary&) = delete;

  // Known failures do not count.
  [[nodiscard]] Status status() const;

  [[nodiscard]] std::string text() const;
  [[nodiscard]] Json json() const;
  [[nodiscard]] std::string junit() const;
  [[nodiscard]] std::string page() const;

  // For KnownFailures.
  [[nodiscard]] std::string failureList() const;

 private:
  [[nodiscard]] Index count(Outcome outcome) const;
  [[nodiscard]] std::string tally() const;

  std::string subject_;
  std::vector<CaseResult> results_;  // by path
  std::set<const CaseResult*> known_;
  ResultList mended_;                 // listed by name, but they pass
  std::vector<FailureGroup> groups_;  // of the failures that are not known
};

}  // namespace goldref
