#include "graph/observer.h"

#include <fmt/core.h>

#include "core/float_environment.h"

namespace goldref {
namespace {

std::string pathOf(const Origin& origin) { return origin.path + (origin.path.empty() ? "" : "/") + origin.node; }

// A graph's own path starts those of its nodes, and the names of the values of the functions that it calls.
std::string relativeTo(const std::string& path, const std::string& name) {
  return !path.empty() && name.starts_with(path + "/") ? name.substr(path.size() + 1) : name;
}

// The first of equal names stays as it is, and the others get ~2, ~3 and so on.
void makeDistinct(std::vector<std::string>& names) {
  std::set<std::string> taken(names.begin(), names.end());
  std::map<std::string, int> counts;
  for (std::string& name : names) {
    int& count = counts[name];
    if (name.empty() || ++count == 1) continue;
    while (!taken.insert(fmt::format("{}~{}", name, count)).second) ++count;
    name += fmt::format("~{}", count);
  }
}

}  // namespace

Observer::Names::Names(const Graph& graph, const std::string& path) {
  for (const GraphValue& value : graph.values) values.push_back(value.isOuter ? "" : relativeTo(path, value.name));
  for (const Site& site : graph.sites) nodes.push_back(relativeTo(path, pathOf(site.origin)));
  makeDistinct(values);
  makeDistinct(nodes);
  taken.insert(values.begin(), values.end());
  for (const std::string& node : nodes) taken.insert(node + "/");
}

Observer::Observer(const Graph& graph, const RunOptions& options)
    : options_(options),
      graph_(graph),
      known_(std::make_shared<std::map<const Graph*, Names>>()),
      names_(namesIn(graph)) {}

Observer::Observer(const ObservedSite& owner, const std::string& attribute, const Graph& graph,
                   std::optional<Index> iteration)
    : options_(owner.observer.options_),
      graph_(graph),
      path_(pathOf(owner.site.origin) + "/" + attribute),
      known_(owner.observer.known_),
      names_(namesIn(graph)) {
  const Observer& outer = owner.observer;
  // Nothing in the outer graph may start as this graph's names do.
  const auto isTaken = [&taken = outer.names_.taken](const std::string& start) {
    const auto next = taken.lower_bound(start);
    return next != taken.end() && next->starts_with(start);
  };
  std::string place = outer.names_.nodes[&owner.site - outer.graph_.sites.data()] + "/" + attribute;
  while (isTaken(place + "/")) place += '~';
  prefix_ = outer.prefix_ + place + (iteration ? fmt::format("/{}/", *iteration) : "/");
}

const Observer::Names& Observer::namesIn(const Graph& graph) {
  return known_->try_emplace(&graph, graph, path_).first->second;
}

void Observer::show(const Origin& origin, ValueId id, const Value& value) const {
  if (names_.values[id].empty()) return;
  callOut([&] { options_.observe(origin, prefix_ + names_.values[id], value); });
}

}  // namespace goldref
