#include "load/gradient/rewrite.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/fail.h"
#include "load/gradient/derivatives.h"
#include "ops/gradient/nodes.h"

namespace goldref {
namespace {

using gradient::Term;

// Each order of derivative multiplies the nodes.
constexpr std::size_t kMaxSites = 1 << 20;

// One Gradient node. The graph holds the sites before it.
class Rewriting {
 public:
  Rewriting(Graph& graph, Site& site, int variableCount)
      : graph_(graph),
        site_(site),
        tape_{graph, site.origin},
        target_(site.inputs.back().value),
        variableCount_(variableCount) {
    for (int i = 0; i < variableCount; ++i) {
      require(site.inputs[i].value != kLeftOut, "node.inputs", "input {} is required", i);
      require(atPoint_.emplace(variable(i), site.inputs[i].value).second, "gradient.variables",
              "xs and zs name '{}' twice", graph.values[variable(i)].name);
      if (i < std::ssize(site.outputs) && site.outputs[i].value != kLeftOut) varying_.insert(variable(i));
    }
  }

  void run() {
    const std::vector<Site> function = sitesOfFunction();
    if (std::ranges::any_of(function, [](const Site& site) { return !site.node; })) {
      site_.node = nullptr;  // the fault is reported there
      return;
    }
    for (const Site& site : function) evaluateAtPoint(site);
    derivatives_[target_] = filled(1, termOf(target_));
    for (auto site = function.rbegin(); site != function.rend(); ++site) differentiate(*site);

    Site passing{site_.origin, site_.node, {}, {}};
    for (int i = 0; i < std::ssize(site_.outputs); ++i) {
      if (site_.outputs[i].value == kLeftOut) continue;
      passing.inputs.push_back({derivativeBy(variable(i)).id});
      passing.outputs.push_back(site_.outputs[i]);
    }
    if (passing.outputs.empty()) passing.node = nullptr;
    site_ = std::move(passing);
  }

 private:
  [[nodiscard]] ValueId variable(int i) const { return site_.inputs[variableCount_ + i].value; }

  Term termOf(ValueId id) {
    const auto moved = atPoint_.find(id);
    return {&tape_, moved != atPoint_.end() ? moved->second : id};
  }

  Term derivativeBy(ValueId id) {
    const auto found = derivatives_.find(id);
    return found != derivatives_.end() ? found->second : filled(0, termOf(id));
  }

  // Those that compute the target from the variables, in order.
  [[nodiscard]] std::vector<Site> sitesOfFunction() const {
    std::set<ValueId> needed{target_};
    const auto isNeeded = [&](ValueId id) { return needed.contains(id) && !atPoint_.contains(id); };
    std::vector<Site> sites;
    for (auto site = graph_.sites.rbegin(); site != graph_.sites.rend(); ++site) {
      if (std::ranges::none_of(site->outputs, isNeeded, &Port::value)) continue;
      sites.push_back(*site);
      for (const Port& input : site->inputs) {
        if (input.value != kLeftOut) needed.insert(input.value);
      }
    }
    for (const GraphInput& input : graph_.inputs) {
      require(input.fallback || !isNeeded(input.feed), "gradient.variables",
              "'{}' depends on '{}', which neither xs nor zs names", graph_.values[target_].name, input.info.name);
    }
    std::ranges::reverse(sites);
    return sites;
  }

  // Copies a site that depends on the variables, to read the Gradient node's inputs in their place.
  void evaluateAtPoint(const Site& site) {
    if (std::ranges::none_of(site.inputs, [&](const Port& input) { return atPoint_.contains(input.value); })) return;
    Site copy = site;
    bool varies = false;
    for (std::size_t i = 0; i < site.inputs.size(); ++i) {
      varies = varies || (varying_.contains(site.inputs[i].value) && gradient::variesWith(*site.node, i));
      copy.inputs[i].value = termOf(site.inputs[i].value).id;
    }
    for (Port& output : copy.outputs) {
      if (output.value == kLeftOut) continue;
      const ValueId original = std::exchange(output.value, graph_.addValue());
      const bool isVariable = !atPoint_.emplace(original, output.value).second;
      if (isVariable) cut_.insert(original);
      if (varies && !isVariable) varying_.insert(original);
    }
    graph_.sites.push_back(std::move(copy));
  }

  void differentiate(const Site& site) {
    const auto flowsBack = [&](ValueId id) {
      return derivatives_.contains(id) && varying_.contains(id) && !cut_.contains(id);
    };
    if (std::ranges::none_of(site.outputs, flowsBack, &Port::value)) return;
    gradient::Backward b;
    b.node = site.node;
    for (const Port& input : site.inputs) {
      b.isNeeded.push_back(varying_.contains(input.value) && gradient::variesWith(*site.node, b.inputs.size()));
      b.inputs.push_back(termOf(input.value));
    }
    if (!std::ranges::contains(b.isNeeded, true)) return;
    for (const Port& output : site.outputs) {
      b.outputs.push_back(termOf(output.value));
      b.byOutputs.push_back(flowsBack(output.value) ? derivatives_.at(output.value) : Term());
    }
    b.byInputs.resize(b.inputs.size());
    const bool isKnown =
        differentiateMovement(b) ||
        (b.byOutputs[0] && (differentiateLinear(b) || differentiateReduction(b) || differentiateElementwise(b)));
    if (!isKnown) {
      fail(Status::Unsupported, "support.derivative", "goldref does not differentiate node '{}' ({})", site.origin.node,
           site.origin.op);
    }
    for (std::size_t i = 0; i < b.inputs.size(); ++i) {
      if (!b.byInputs[i]) continue;
      Term& total = derivatives_[site.inputs[i].value];
      total = total ? total + b.byInputs[i] : b.byInputs[i];
    }
    if (graph_.sites.size() > kMaxSites)
      fail(Status::Unsupported, "limit.nodes", "the derivatives take more than {} nodes", kMaxSites);
  }

  Graph& graph_;
  Site& site_;
  gradient::Tape tape_;
  ValueId target_;
  int variableCount_;
  std::map<ValueId, ValueId> atPoint_;  // what stands for each value that depends on the variables
  std::set<ValueId> varying_;           // those that a wanted derivative passes through
  std::set<ValueId> cut_;               // variables among the outputs of the function's sites
  std::map<ValueId, Term> derivatives_;
};

}  // namespace

void rewriteGradients(Graph& graph, std::vector<Diagnostic>& diagnostics) {
  for (Site& site : std::exchange(graph.sites, {})) {
    try {
      const auto* const node = dynamic_cast<const GradientNode*>(site.node.get());
      if (node != nullptr) Rewriting(graph, site, node->variableCount).run();
    } catch (const Error& error) {
      record(error, site.origin, diagnostics);
      site.node = nullptr;
    }
    if (site.node || !site.outputs.empty()) graph.sites.push_back(std::move(site));
  }
}

}  // namespace goldref
