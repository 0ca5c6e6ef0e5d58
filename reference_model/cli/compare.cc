#include <algorithm>
#include <array>

#include "cli/commands.h"
#include "core/fail.h"
#include "io/json.h"
#include "verif/store_comparison.h"

namespace goldref::cli {
namespace {

// In the order of Verdict.
constexpr auto kVerdictKeys =
    std::to_array<std::string_view>({"equal", "close", "differs", "only_in_a", "only_in_b", "unreadable"});
constexpr auto kVerdictWords =
    std::to_array<std::string_view>({"equal", "close", "different", "only in A", "only in B", "unreadable"});

Index countOf(const StoreComparison& comparison, std::size_t verdict) {
  return std::ranges::count(comparison.values, static_cast<Verdict>(verdict), &ValueComparison::verdict);
}

Json jsonOf(const std::optional<std::uint64_t>& distance) { return distance ? Json(*distance) : Json(); }
Json jsonOf(const ElementText& text) { return {{"hex", text.hex}, {"decimal", text.decimal}}; }

Json jsonOf(const ValueComparison& value) {
  Json json{{"name", value.name}, {"verdict", kVerdictKeys.at(static_cast<std::size_t>(value.verdict))}};
  if (!value.reason.empty()) json["reason"] = value.reason;
  if (value.dtype == DType::Undefined) return json;
  const auto& [count, allowed, largestDistance, first] = value.mismatches;
  json.update({{"dtype", nameOf(value.dtype)},
               {"shape", value.shape},
               {"elements", elementCount(value.shape)},
               {"mismatches", count},
               {"allowed", allowed},
               {"unit", unitOfDistance(value.dtype)},
               {"largest_distance", jsonOf(largestDistance)}});
  if (first) {
    json["first"] = {{"index", first->index},
                     {"offset", first->offset},
                     {"a", jsonOf(first->a)},
                     {"b", jsonOf(first->b)},
                     {"distance", jsonOf(first->distance)}};
  }
  return json;
}

void printJson(const StoreComparison& comparison) {
  Json json{{"status", nameOf(comparison.status)}, {"counts", Json::object()}, {"tensors", Json::array()}};
  for (std::size_t i = 0; i < kVerdictKeys.size(); ++i) json["counts"][kVerdictKeys.at(i)] = countOf(comparison, i);
  for (const ValueComparison& value : comparison.values) json["tensors"].push_back(jsonOf(value));
  json["diagnostics"] = goldref::jsonOf(comparison.faults);
  fmt::print("{}", textOf(json));
}

void print(const ValueComparison& value) {
  const auto& [count, allowed, largestDistance, first] = value.mismatches;
  const auto textOf = [&](std::string_view before, const std::optional<std::uint64_t>& distance) {
    return distance ? fmt::format("{}{} {}", before, *distance, unitOfDistance(value.dtype)) : "";
  };
  fmt::print("{:<10} {:?}", kVerdictWords.at(static_cast<std::size_t>(value.verdict)), value.name);
  if (!value.reason.empty()) fmt::print(": {}", value.reason);
  if (count + allowed > 0) {
    fmt::print(" {}{}: {} of {} elements differ{}", value.dtype, toText(value.shape), count + allowed,
               elementCount(value.shape), textOf(", by at most ", largestDistance));
  }
  if (count > 0 && allowed > 0) fmt::print("; {} by more than is allowed", count);
  if (first) {
    fmt::print("\n    first at {} (element {}): A {} ({}), B {} ({}){}", toText(first->index), first->offset,
               first->a.hex, first->a.decimal, first->b.hex, first->b.decimal, textOf(", distance ", first->distance));
  }
  fmt::print("\n");
}

void printText(const StoreComparison& comparison) {
  for (const ValueComparison& value : comparison.values) {
    if (value.verdict != Verdict::Equal) print(value);
  }
  std::string counts = fmt::format("{} equal", countOf(comparison, 0));
  for (std::size_t i = 1; i < kVerdictWords.size(); ++i) {
    if (const Index count = countOf(comparison, i)) counts += fmt::format(", {} {}", count, kVerdictWords.at(i));
  }
  fmt::print("{}\n", counts);
}

ComparisonOptions optionsOf(const Arguments& arguments) {
  ComparisonOptions options = arguments.comparison;
  options.encoding = arguments.encoding;
  return options;
}

}  // namespace

Status compareCommand(const Arguments& arguments) {
  StoreComparison comparison;
  try {
    const ValueStore a(arguments.paths.at(0));
    const ValueStore b(arguments.paths.at(1));
    comparison = compareStores(a, b, optionsOf(arguments));
    if (!arguments.json) printText(comparison);
  } catch (const Error& error) {
    comparison = {.values = {}, .faults = error.diagnostics(), .status = Status::BadInput};
  }
  if (arguments.json) printJson(comparison);
  report(comparison.faults);
  return comparison.status;
}

}  // namespace goldref::cli
