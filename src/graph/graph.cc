#include "graph/graph.h"

#include <fmt/core.h>

#include <algorithm>

namespace goldref {

void sortSites(Graph& graph, std::vector<Diagnostic>& diagnostics) {
  enum class State : std::uint8_t { Waiting, Open, Placed };
  struct Visit {
    std::size_t site;
    std::size_t nextInput = 0;
  };
  std::vector<std::optional<std::size_t>> producers(graph.values.size());
  for (std::size_t site = 0; site < graph.sites.size(); ++site) {
    for (const Port& output : graph.sites[site].outputs) {
      if (output.value != kLeftOut) producers[output.value] = site;
    }
  }

  std::vector<State> states(graph.sites.size(), State::Waiting);
  std::vector<Site> sorted;
  std::optional<Diagnostic> disorder;
  std::vector<Visit> path;  // not recursion: a chain may be long
  for (std::size_t root = 0; root < graph.sites.size(); ++root) {
    if (states[root] == State::Waiting) path.push_back({root});
    while (!path.empty()) {
      Site& site = graph.sites[path.back().site];
      states[path.back().site] = State::Open;
      if (path.back().nextInput == site.inputs.size()) {
        states[path.back().site] = State::Placed;
        sorted.push_back(std::move(site));
        path.pop_back();
        continue;
      }
      const ValueId input = site.inputs[path.back().nextInput++].value;
      const std::optional<std::size_t> producer = input == kLeftOut ? std::nullopt : producers[input];
      if (!producer || states[*producer] == State::Placed) continue;
      const std::string& name = graph.values[input].name;
      if (states[*producer] == State::Open) {
        diagnostics.push_back({Status::Invalid, "graph.cycle",
                               fmt::format("input '{}' depends on this node's output: the graph has a cycle", name),
                               site.origin});
        site.node = nullptr;
        disorder.reset();
        continue;
      }
      if (!disorder) {
        disorder = {Status::Invalid, "graph.order", fmt::format("input '{}' is computed by a later node", name),
                    site.origin, true};
      }
      path.push_back({*producer});
    }
  }
  if (disorder) diagnostics.push_back(*disorder);
  graph.sites = std::move(sorted);
}

void record(const Error& error, const Origin& origin, std::vector<Diagnostic>& diagnostics) {
  for (Diagnostic diagnostic : error.diagnostics()) {
    if (diagnostic.origin.op.empty()) diagnostic.origin = origin;
    diagnostics.push_back(std::move(diagnostic));
  }
}

}  // namespace goldref
