#include <fmt/format.h>

#include <algorithm>

#include "verif/report/report.h"

namespace goldref {
namespace {

constexpr std::size_t kLongestList = 5;
constexpr std::size_t kMostFaults = 10;

// A name must not be able to move a terminal's cursor.
std::string printable(const Json& json) {
  std::string text = json.is_string() ? json.get<std::string>() : json.dump();
  if (std::ranges::none_of(text, [](unsigned char c) { return c < 0x20 || c == 0x7f || c == 0xc2; })) return text;
  const std::string quoted = fmt::format("{:?}", text);
  return quoted.substr(1, quoted.size() - 2);
}

std::string nameOfNode(const Json& node) {
  return fmt::format("{}{} ({})", node.contains("path") ? printable(node["path"]) + "/" : "", printable(node["node"]),
                     printable(node["op"]));
}

std::string fixed(const Json& object, const char* key, int decimals, double factor = 1) {
  if (!object.contains(key)) return "-";
  return object[key].is_number() ? fmt::format("{:.{}f}", object[key].get<double>() * factor, decimals)
                                 : printable(object[key]);
}

template <class Text>
std::string listOf(const Json& items, const Text& textOfItem, std::string_view separator = ", ") {
  std::vector<std::string> texts;
  for (std::size_t i = 0; i < std::min(items.size(), kLongestList); ++i) texts.push_back(textOfItem(items[i]));
  if (items.size() > kLongestList) texts.push_back(fmt::format("and {} more", items.size() - kLongestList));
  return fmt::to_string(fmt::join(texts, separator));
}

std::string faultsOf(const Json& faults) {
  std::string text;
  for (std::size_t i = 0; i < std::min(faults.size(), kMostFaults); ++i) {
    const Json& fault = faults[i];
    text += fmt::format("\nfault at {}, tensor {}\n    {}\n", nameOfNode(fault), printable(fault["tensor"]),
                        printable(fault["reason"]));
    if (fault["region"].size() > 1)
      text += fmt::format("    judged as one region: {}\n", listOf(fault["region"], nameOfNode));
    for (const Json& difference : fault["differences"]) {
      if (difference["kind"] != "attribute" && difference["kind"] == fault["kind"]) continue;
      text += fmt::format("    {} {} is {}, was {}\n", printable(difference["kind"]), printable(difference["name"]),
                          printable(difference["b"]), printable(difference["a"]));
    }
  }
  return faults.size() > kMostFaults ? text + fmt::format("\nand {} more faults\n", faults.size() - kMostFaults) : text;
}

std::string lossesOf(const Json& report) {
  const Json& ranked = report["precision_loss"];
  if (ranked.empty()) return {};
  std::string text =
      "\nPrecision loss, worst first (SQNR in dB)\n      own  weights   so far   cosine  saturated  overflows  node\n";
  for (std::size_t i = 0; i < std::min(ranked.size(), kLongestList); ++i) {
    const Json& layer = report["layers"][ranked[i].get<std::size_t>()];
    text += fmt::format("{:>9}{:>9}{:>9}{:>9}{:>10}%{:>11}  {}\n", fixed(layer, "own_sqnr", 1),
                        fixed(layer, "weights_sqnr", 1), fixed(layer, "sqnr", 1), fixed(layer, "cosine", 4),
                        fixed(layer, "saturation", 1, 100), fixed(layer, "overflows", 0), nameOfNode(layer));
  }
  return text;
}

}  // namespace

std::string tableOf(const Json& report) {
  std::string text = printable(report["summary"]) + "\n" + faultsOf(report["faults"]) + lossesOf(report);
  const auto add = [&](std::string_view title, const Json& items, const auto& textOfItem) {
    if (!items.empty()) text += fmt::format("\n{}\n    {}\n", title, listOf(items, textOfItem, "\n    "));
  };
  add("Sums that would overflow an accumulator of their own type", report["overflow_risks"], [](const Json& risk) {
    return fmt::format("{}: {} in {}", nameOfNode(risk), printable(risk["sum"]), printable(risk["dtype"]));
  });
  Json regions = Json::array();
  Json unjudged = Json::array();
  for (const Json& layer : report["layers"]) {
    if (layer["region"].size() > 1 && report["command"] == "check") regions.push_back(layer);
    if (layer["verdict"] == "unjudged") unjudged.push_back(layer);
  }
  add("Judged as regions, since the tensors inside were not given", regions,
      [](const Json& layer) { return fmt::format("{} nodes up to {}", layer["region"].size(), nameOfNode(layer)); });
  add("Not judged", unjudged, [](const Json& layer) { return nameOfNode(layer) + ": " + printable(layer["reason"]); });
  add("Nodes that lead to no judged tensor", report["unjudged_nodes"], nameOfNode);
  add("Outputs that the second model lacks", report["unpaired"]["first"], printable);
  add(report["command"] == "diff" ? "Outputs that the first model lacks"
                                  : "Given tensors that are not in the main graph",
      report["unpaired"]["second"], printable);
  return text;
}

}  // namespace goldref
