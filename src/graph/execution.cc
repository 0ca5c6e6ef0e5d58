#include "graph/execution.h"

#include <algorithm>
#include <utility>

namespace goldref {

Value Execution::take(ValueId id, bool isLastUse) {
  Cell& cell = cells_[id];
  const Value& value = (*this)[id];
  if (isLastUse && cell.keepers == 0 && &value == &cell.own) return std::exchange(cell.own, {});
  return value;
}

Value Execution::collect(ValueId id) {
  --cells_[id].keepers;
  return take(id, true);
}

void Execution::evaluate(const Site& site, const Plan::Step& step, std::vector<Diagnostic>& findings) {
  inputs_.clear();
  for (const Port& port : site.inputs) inputs_.push_back(port.value == kLeftOut ? nullptr : &(*this)[port.value]);
  outputs_.assign(site.outputs.size(), {});
  const auto takeInput = [&](int i) {
    const ValueId id = site.inputs[i].value;
    return take(id, std::ranges::count(step.release, id) == 1 && std::ranges::count(inputs_, inputs_[i]) == 1);
  };
  std::optional<ObservedSite> observedSite;
  const Occasion occasion{observer ? &observedSite.emplace(ObservedSite{*observer, site}) : nullptr, pass};
  try {
    for (Diagnostic& finding : step.kernel.op ? step.kernel.evaluate(inputs_, outputs_, workers_, takeInput, occasion)
                                              : kernelFor(graph_, site, inputs_, plan_.infos)
                                                    .evaluate(inputs_, outputs_, workers_, takeInput, occasion)) {
      if (finding.origin.op.empty()) finding.origin = site.origin;
      findings.push_back(std::move(finding));
    }
  } catch (const Error& error) {
    std::vector<Diagnostic> faults;
    record(error, site.origin, faults);
    throw Error(std::move(faults));
  }
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    if (site.outputs[i].value != kLeftOut) set(site.outputs[i].value, std::move(outputs_[i]));
  }
}

void Execution::finish(const Site& site, const Plan::Step& step) {
  for (const Port& output : site.outputs) {
    if (observer && output.value != kLeftOut) observer->show(site.origin, output.value, (*this)[output.value]);
  }
  for (const ValueId id : step.release) {
    if (cells_[id].keepers == 0) set(id, {});
  }
}

}  // namespace goldref
