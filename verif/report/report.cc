#include "verif/report/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "verif/mismatch.h"

namespace goldref {
namespace {

constexpr int kFormatVersion = 1;

Json exactly(double x) { return std::isfinite(x) ? Json(x) : Json(fmt::to_string(std::isnan(x) ? std::abs(x) : x)); }

// The later digits of a statistic depend on the SIMD target.
Json roughly(double x, int digits = 4) {
  return std::isfinite(x) ? Json::parse(fmt::format("{:.{}g}", x, digits)) : exactly(x);
}

double noiseOf(const simd::PairSums& sums, double more = 0) {
  return sums.errorSquares + more == 0 ? 0 : (sums.errorSquares + more) / sums.aSquares;
}

Json decibels(double noise) { return roughly(-10 * std::log10(noise)); }

double cosineOf(const simd::PairSums& sums) {
  return sums.errorSquares == 0 ? 1 : sums.products / std::sqrt(sums.aSquares) / std::sqrt(sums.bSquares);
}

Json jsonOf(const Origin& origin) {
  Json json{{"node", origin.node}, {"op", origin.op}};
  if (!origin.path.empty()) json["path"] = origin.path;
  return json;
}

Json with(const Origin& origin, const Json& more) {
  Json json = jsonOf(origin);
  json.update(more);
  return json;
}

Json jsonOf(const Difference& difference) {
  return with(difference.node,
              {{"kind", difference.kind}, {"name", difference.name}, {"a", difference.a}, {"b", difference.b}});
}

Json jsonOf(const Picture::Map& map) {
  Json shares = Json::array();
  for (const double share : map.shares) shares.push_back(roughly(share, 3));
  return {{"axes", map.axes}, {"cells", map.cells}, {"shares", shares}};
}

Json jsonOf(const OverflowRisk& risk) {
  return with(risk.node,
              {{"dtype", nameOf(risk.dtype)}, {"sum", roughly(risk.sum)}, {"limit", largestValue(risk.dtype)}});
}

template <class Item>
Json listOf(const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(jsonOf(item));
  return list;
}

Json jsonOf(const Picture& picture) {
  const auto& [offset, expected, actual, allowed, share] = picture.worst;
  const auto& [limit, counts, wrong] = picture.histogram;
  return {{"shape", picture.shape},
          {"elements", elementCount(picture.shape)},
          {"wrong", picture.wrong},
          {"worst",
           {{"index", indexAt(offset, picture.shape)},
            {"expected", exactly(expected)},
            {"actual", exactly(actual)},
            {"allowed", roughly(allowed)}}},
          {"histogram", {{"limit", limit}, {"counts", counts}, {"wrong", wrong}}},
          {"plane", jsonOf(picture.plane)},
          {"profiles", listOf(picture.profiles)}};
}

Json jsonOf(const Fault& fault) {
  Json json = with(fault.node, {{"kind", fault.kind},
                                {"tensor", fault.tensor},
                                {"reason", fault.reason},
                                {"sample", fault.sample},
                                {"region", listOf(fault.region)},
                                {"differences", listOf(fault.differences)}});
  if (fault.picture) json["picture"] = jsonOf(*fault.picture);
  return json;
}

Json jsonOf(const Layer& layer, Report::Command command) {
  const char* const verdict = layer.unjudged.empty() ? "passed" : "unjudged";
  Json json = with(layer.node, {{"tensor", layer.tensor},
                                {"dtype", nameOf(layer.dtype)},
                                {"shape", layer.shape},
                                {"verdict", layer.isFaulty ? "faulty" : verdict},
                                {"region", listOf(layer.region)},
                                {"share_of_bound", roughly(layer.largestShare)},
                                {"own_sqnr", decibels(noiseOf(layer.own, layer.conversionNoise))}});
  if (!layer.unjudged.empty()) json["reason"] = layer.unjudged;
  if (command == Report::Command::Check) return json;
  json.update({{"partner", layer.partner},
               {"differences", listOf(layer.differences)},
               {"sqnr", decibels(noiseOf(layer.accumulated))},
               {"cosine", roughly(cosineOf(layer.accumulated), 7)},
               {"saturation",
                roughly(static_cast<double>(layer.saturated) / std::max(static_cast<double>(layer.elements), 1.0))},
               {"overflows", layer.overflowed}});
  if (layer.weights.aSquares > 0) json["weights_sqnr"] = decibels(noiseOf(layer.weights));
  return json;
}

std::vector<std::size_t> rankedByLoss(const std::vector<Layer>& layers) {
  const auto lossOf = [&](std::size_t i) {
    const Layer& layer = layers[i];
    return layer.overflowed > 0 ? HUGE_VAL : noiseOf(layer.own, layer.conversionNoise) + noiseOf(layer.weights);
  };
  std::vector<std::size_t> ranked;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    if (!layers[i].isFaulty && lossOf(i) > 0) ranked.push_back(i);
  }
  std::ranges::stable_sort(ranked, std::greater(), lossOf);
  return ranked;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::size_t unjudgedLayers(const Findings& findings) {
  return std::ranges::count_if(findings.layers, [](const Layer& layer) { return !layer.unjudged.empty(); });
}

bool isComplete(const Report& report) {
  const Findings& findings = report.findings;
  return findings.unjudged.empty() && unjudgedLayers(findings) == 0 &&
         (report.command == Report::Command::Check || (findings.unpaired.empty() && findings.unpairedInFirst.empty()));
}

bool hasError(const Report& report) { return !std::ranges::all_of(report.diagnostics, &Diagnostic::tolerated); }

std::pair<std::string, std::string> verdictOf(const Report& report) {
  const Findings& findings = report.findings;
  if (hasError(report)) return {"error", "Nothing was judged."};
  const std::string judged =
      fmt::format("{} on {}", counted(findings.layers.size() - unjudgedLayers(findings), "tensor"),
                  counted(findings.samples, "sample"));
  if (!findings.faults.empty()) {
    const Fault& first = findings.faults.front();
    const bool isRegion = report.command == Report::Command::Check && first.region.size() > 1;
    return {"faulty", fmt::format("{} in {}; {} {} node {:?} ({}).", counted(findings.faults.size(), "fault"), judged,
                                  findings.faults.size() == 1 ? "it is" : "the first is",
                                  isRegion ? fmt::format("among the {} nodes up to", first.region.size()) : "at",
                                  first.node.node, first.node.op)};
  }
  if (!isComplete(report))
    return {"incomplete", fmt::format("No fault in {}, but not everything could be judged.", judged)};
  return {"passed",
          fmt::format("No fault in {}: {} every difference.", judged,
                      report.command == Report::Command::Check ? "what is allowed covers" : "number formats explain")};
}

}  // namespace

Status Report::status() const {
  if (hasError(*this)) return statusOf(diagnostics);
  return !findings.faults.empty() || (command == Command::Diff && !isComplete(*this)) ? Status::ResultsDiffer
                                                                                      : Status::Ok;
}

Json Report::json() const {
  const auto [verdict, summary] = verdictOf(*this);
  Json faults = Json::array();
  for (const Fault& fault : findings.faults) faults.push_back(jsonOf(fault));
  Json layers = Json::array();
  for (const Layer& layer : findings.layers) layers.push_back(jsonOf(layer, command));
  return {{"format_version", kFormatVersion},
          {"command", command == Command::Check ? "check" : "diff"},
          {"status", nameOf(status())},
          {"verdict", verdict},
          {"summary", summary},
          {"subjects", subjects},
          {"samples", findings.samples},
          {"faults", std::move(faults)},
          {"layers", std::move(layers)},
          {"precision_loss", command == Command::Diff ? rankedByLoss(findings.layers) : std::vector<std::size_t>()},
          {"overflow_risks", listOf(findings.risks)},
          {"unjudged_nodes", listOf(findings.unjudged)},
          {"unpaired", {{"first", findings.unpairedInFirst}, {"second", findings.unpaired}}},
          {"diagnostics", goldref::jsonOf(diagnostics)}};
}

}  // namespace goldref
