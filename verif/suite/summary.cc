#include "verif/suite/summary.h"

#include <fnmatch.h>

#include <algorithm>
#include <sstream>

namespace goldref {
namespace {

constexpr std::size_t kMostListed = 20;  // cases, or else groups of each outcome

std::string indented(std::string_view message) {
  std::string lines = "    ";
  for (const char c : message) {
    // What a system under test prints must not steer the terminal.
    if (c == '\n' || static_cast<unsigned char>(c) >= ' ') lines += c == '\n' ? "\n    " : std::string(1, c);
  }
  return lines + "\n";
}

std::string textOf(const FailureGroup& group) {
  const Index all = std::ssize(group.cases) + group.passes;
  const std::string share = group.passes == 0 ? "" : fmt::format(" of {}", all);
  return fmt::format("{} ({}{} case{})\n  {}\n{}", group.cause, group.cases.size(), share, all == 1 ? "" : "s",
                     group.smallest().path, indented(group.smallest().message));
}

}  // namespace

KnownFailures::KnownFailures(const Path& file) {
  std::string text = readFile(file);
  if (text.contains('\0')) fail(Status::BadInput, "file.format", "'{}' is not text in UTF-8", file.string());
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  std::ranges::replace(text, '\r', '\n');
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    line.erase(0, line.find_first_not_of(" \t"));
    line.erase(line.starts_with('#') ? 0 : std::min({line.find(" #"), line.find("\t#"), line.size()}));
    line.erase(line.find_last_not_of(" \t") + 1);
    if (line.find_first_of("*?[") != std::string::npos) globs_.push_back(line);
    names_.insert(line);
  }
}

bool KnownFailures::covers(const std::string& name) const {
  return lists(name) || std::ranges::any_of(globs_, [&](const std::string& glob) {
           return fnmatch(glob.c_str(), name.c_str(), 0) == 0;
         });
}

Summary::Summary(std::string subject, std::vector<CaseResult> results, const KnownFailures& known)
    : subject_(std::move(subject)), results_(std::move(results)) {
  std::ranges::sort(results_, {}, &CaseResult::path);
  ResultList others;
  for (const CaseResult& result : results_) {
    const bool passes = result.outcome == Outcome::Pass;
    if (passes && known.lists(result.name)) mended_.push_back(&result);
    !passes&& known.covers(result.name) ? void(known_.insert(&result)) : others.push_back(&result);
  }
  groups_ = groupsOf(others);
}

Status Summary::status() const {
  const auto has = [&](auto test) { return std::ranges::any_of(groups_, test, &FailureGroup::smallest); };
  if (has([](const CaseResult& result) { return result.outcome == Outcome::Unreadable; })) return Status::BadInput;
  if (has([](const CaseResult& result) { return result.outcome != Outcome::Unsupported && result.kind != "refusal"; }))
    return Status::ResultsDiffer;
  if (has([](const CaseResult& result) { return result.kind == "refusal"; }))
    return subject_ == "goldref" ? Status::Invalid : Status::ResultsDiffer;
  return groups_.empty() ? Status::Ok : Status::Unsupported;
}

Index Summary::count(Outcome outcome) const { return std::ranges::count(results_, outcome, &CaseResult::outcome); }

std::string Summary::tally() const {
  const Index failed = std::ssize(results_) - count(Outcome::Pass) - count(Outcome::Unsupported);
  return fmt::format("{} passed, {} failed, {} unsupported{}", count(Outcome::Pass), failed,
                     count(Outcome::Unsupported),
                     known_.empty() ? "" : fmt::format("; {} of those are known", known_.size()));
}

std::string Summary::text() const {
  std::string text;
  if (results_.size() <= kMostListed) {
    for (const CaseResult& result : results_) {
      const bool passes = result.outcome == Outcome::Pass;
      text += fmt::format("{:<11} {}{}\n", passes ? "passed" : nameOf(result.outcome), result.path,
                          known_.contains(&result) ? " (known)" : "");
      if (!passes) text += indented(result.message);
    }
    return text + tally() + "\n";
  }
  std::array<std::size_t, kOutcomeNames.size()> groupCounts{};
  for (const FailureGroup& group : groups_) {
    const Outcome outcome = group.smallest().outcome;
    if (++groupCounts.at(std::to_underlying(outcome)) <= (outcome == Outcome::Unsupported ? 3 : kMostListed))
      text += textOf(group);
  }
  if (!mended_.empty())
    text += fmt::format("{} known failures pass now, such as {}\n", mended_.size(), mended_.front()->name);
  for (std::size_t i = 1; i < groupCounts.size(); ++i) {
    if (groupCounts.at(i) > 0)
      text += fmt::format("{:>6} {}, in {} group{}\n", count(static_cast<Outcome>(i)), kOutcomeNames.at(i),
                          groupCounts.at(i), groupCounts.at(i) == 1 ? "" : "s");
  }
  return text + tally() + "\n";
}

Json Summary::json() const {
  const auto namesOf = [](const ResultList& list) {
    Json names = Json::array();
    for (const CaseResult* result : list) names.push_back(result->name);
    return names;
  };
  Json json{{"format_version", 1},      {"subject", subject_},     {"status", nameOf(status())},
            {"counts", Json::object()}, {"groups", Json::array()}, {"mended", namesOf(mended_)},
            {"results", Json::array()}};
  for (std::size_t i = 0; i < kOutcomeNames.size(); ++i)
    json["counts"][std::string(kOutcomeNames.at(i))] = count(static_cast<Outcome>(i));
  for (const FailureGroup& group : groups_) {
    json["groups"].push_back({{"cause", group.cause},
                              {"outcome", nameOf(group.smallest().outcome)},
                              {"smallest", group.smallest().path},
                              {"message", group.smallest().message},
                              {"passes", group.passes},
                              {"cases", namesOf(group.cases)}});
  }
  Json& list = json["results"];
  for (const CaseResult& result : results_) {
    list.push_back(result.json());
    if (known_.contains(&result)) list.back()["known"] = true;
  }
  return json;
}

std::string Summary::failureList() const {
  std::string text;
  for (const CaseResult& result : results_) {
    if (result.outcome != Outcome::Pass) text += fmt::format("{}  # {}\n", result.name, nameOf(result.outcome));
  }
  return text;
}

}  // namespace goldref
