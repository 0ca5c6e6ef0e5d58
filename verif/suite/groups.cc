#include "verif/suite/groups.h"

#include <algorithm>
#include <map>

#include "core/fail.h"

namespace goldref {
namespace {

constexpr int kMostTraits = 2;

// The cases that have some traits.
struct Selection {
  // The share of them that fail, times the number that do.
  static double merit(double failures, double passes) { return failures * failures / (failures + passes); }

  // Adds the trait that tells failures from passes best, if any does so clearly.
  bool narrow() {
    std::map<std::string_view, std::pair<double, double>> counts;
    for (const CaseResult* result : failures) {
      for (const std::string& trait : result->traits) ++counts[trait].first;
    }
    for (const CaseResult* result : passes) {
      for (const std::string& trait : result->traits) ++counts[trait].second;
    }
    std::string_view best;
    double bestMerit = 1.1 * merit(static_cast<double>(failures.size()), static_cast<double>(passes.size()));
    for (const auto& [trait, count] : counts) {
      if (count.first < 2 || merit(count.first, count.second) <= bestMerit) continue;
      best = trait;
      bestMerit = merit(count.first, count.second);
    }
    if (best.empty()) return false;
    const auto lacksIt = [&](const CaseResult* result) { return !std::ranges::contains(result->traits, best); };
    std::erase_if(failures, lacksIt);
    std::erase_if(passes, lacksIt);
    traits += fmt::format(" {} {}", traits.empty() ? "with" : "and", best);
    return true;
  }

  ResultList failures;
  ResultList passes;
  std::string traits = {};
};

std::string symptomOf(const CaseResult& result) {
  if (result.outcome == Outcome::InvalidAccepted && !result.rule.empty())
    return fmt::format("accepts models that break {}", result.rule);
  const std::string subject = result.op.empty() ? result.path : result.op;
  if (result.isInvalid && result.outcome != Outcome::InvalidAccepted)
    return fmt::format("{}: {} on an invalid model", subject, nameOf(result.outcome));
  if (result.kind == "refusal") return subject + ": called invalid";
  return fmt::format("{}: {}", subject,
                     result.kind.empty() ? std::string(nameOf(result.outcome)) : "wrong " + result.kind);
}

}  // namespace

std::vector<FailureGroup> groupsOf(const ResultList& results) {
  std::map<std::string, ResultList> bySymptom;
  std::map<std::string, ResultList> passesByOperator;
  for (const CaseResult* result : results) {
    if (result->outcome != Outcome::Pass) {
      bySymptom[symptomOf(*result)].push_back(result);
    } else if (!result->isInvalid && !result->op.empty()) {
      passesByOperator[result->op].push_back(result);
    }
  }
  std::vector<FailureGroup> groups;
  for (auto& [symptom, failures] : bySymptom) {
    std::ranges::sort(failures, {}, [](const CaseResult* result) { return std::tie(result->size, result->name); });
    while (!failures.empty()) {
      const Selection all{failures,
                          failures.front()->isInvalid ? ResultList() : passesByOperator[failures.front()->op]};
      Selection chosen = all;
      for (int traits = 0; traits < kMostTraits && chosen.narrow();) ++traits;
      // Traits under which most cases pass explain nothing.
      if (chosen.passes.size() > 2 * chosen.failures.size()) chosen = all;
      std::erase_if(failures, [&](const CaseResult* result) { return std::ranges::contains(chosen.failures, result); });
      groups.push_back({symptom + chosen.traits, chosen.failures, std::ssize(chosen.passes)});
    }
  }
  std::ranges::stable_sort(groups, {}, [](const FailureGroup& group) {
    return std::pair(group.smallest().outcome, -std::ssize(group.cases));
  });
  return groups;
}

}  // namespace goldref
