#include "graph/plan.h"

#include <algorithm>

#include "graph/types.h"

namespace goldref {
namespace {

// Enough for any arithmetic on shapes, and too little to slow validation.
constexpr Index kMaxFoldedElements = 1024;

constexpr std::size_t kCachedPlans = 16;

bool isSmall(const TensorInfo& info) {
  const std::optional<Shape> shape = info.knownShape();
  return shape && elementCount(*shape) <= kMaxFoldedElements;
}

// Evaluates a node whose inputs are small constants, with the kernel that a run would use.
void fold(const std::vector<const TensorInfo*>& inputs, CheckedSite& checked) {
  std::vector<const Value*> values;
  for (const TensorInfo* input : inputs) {
    if (input != nullptr && (!input->constant || !isSmall(*input))) return;
    values.push_back(input != nullptr ? &*input->constant : nullptr);
  }
  for (std::size_t i = 0; i < checked.outputs.size(); ++i) {
    if (checked.kernel.slots[i].isWanted && !isSmall(checked.outputs[i])) return;
  }
  std::vector<Value> results(checked.outputs.size());
  // What has findings is left to the run, which reports them.
  if (!checked.kernel.evaluate(values, results, Workers::callerOnly()).empty()) return;
  for (std::size_t i = 0; i < results.size(); ++i) checked.outputs[i].constant = std::move(results[i]);
}

Plan::Step planSite(const Graph& graph, const Site& site, const std::vector<bool>& isUnbound, SymbolTable& symbols,
                    Plan& plan) {
  std::vector<TensorInfo>& infos = plan.infos;
  std::vector<const TensorInfo*> inputs;
  for (const Port& port : site.inputs) {
    inputs.push_back(port.value == kLeftOut || isUnbound[port.value] ? nullptr : &infos[port.value]);
  }
  CheckedSite checked = checkSite(graph, site, inputs, symbols);
  if (!checked.warnings.empty()) record(Error(std::move(checked.warnings)), site.origin, plan.warnings);
  const auto allConstant = [&] {
    for (std::size_t i = 0; i < site.outputs.size(); ++i) {
      if (site.outputs[i].value != kLeftOut && !checked.outputs[i].constant) return false;
    }
    return true;
  };
  const bool isFed =
      std::ranges::none_of(site.inputs, [&](const Port& p) { return p.value != kLeftOut && isUnbound[p.value]; });
  if (checked.kernel.op && checked.kernel.mayFold && isFed && !allConstant()) fold(inputs, checked);

  Plan::Step step{.isFolded = allConstant(), .kernel = std::move(checked.kernel), .release = {}};
  for (std::size_t i = 0; i < site.outputs.size(); ++i) {
    if (site.outputs[i].value != kLeftOut) infos[site.outputs[i].value] = std::move(checked.outputs[i]);
  }
  return step;
}

void scheduleReleases(const Graph& graph, Plan& plan) {
  std::vector<bool> isNeededLater(graph.values.size());
  for (std::size_t index = graph.sites.size(); index-- > 0;) {
    for (const std::vector<Port>* ports : {&graph.sites[index].inputs, &graph.sites[index].outputs}) {
      for (const Port& port : *ports) {
        if (port.value == kLeftOut || isNeededLater[port.value]) continue;
        isNeededLater[port.value] = true;
        plan.steps[index].release.push_back(port.value);
      }
    }
  }
}

void checkDeclaration(const ValueInfo& declaration, const TensorInfo& inferred, bool isOutput, const Origin& origin,
                      std::vector<Diagnostic>& diagnostics) {
  const TensorInfo declared = TensorInfo::of(declaration);
  if (declared.dtype == DType::Undefined || inferred.dtype == DType::Undefined) return;
  const bool typeFits = static_cast<const ValueType&>(declared) == inferred;
  if (typeFits && (!declared.hasRank() || inferred.mayHaveShape(declared.dims()))) return;
  diagnostics.push_back(
      {.status = Status::Invalid,
       .rule = typeFits ? "declared.shape" : "declared.type",
       .message = fmt::format("'{}' is declared as {}, but is {}{}", declaration.name, declaration.typeText(),
                              inferred.text(), inferred.hasRank() ? inferred.shapeText() : ""),
       .origin = origin,
       .tolerated = typeFits || !isOutput});
}

}  // namespace

Plan makePlan(const Graph& graph, const Bindings& bindings, Facts facts) {
  Plan plan{.infos = std::vector<TensorInfo>(graph.values.size()), .steps = {}, .faults = {}, .warnings = {}};
  std::vector<bool> isUnbound(graph.values.size());
  for (std::size_t i = 0; i < bindings.size(); ++i) {
    isUnbound[graph.inputs[i].feed] = !bindings[i];
    plan.infos[graph.inputs[i].feed] = bindings[i].value_or(TensorInfo());
  }

  SymbolTable symbols;
  for (const Site& site : graph.sites) {
    Plan::Step& step = plan.steps.emplace_back();
    try {
      if (site.node) step = planSite(graph, site, isUnbound, symbols, plan);
    } catch (const Error& error) {
      record(error, site.origin, plan.faults);
    }
    for (const Port& output : site.outputs) {
      if (output.value == kLeftOut) continue;
      TensorInfo& info = plan.infos[output.value];
      const std::optional<ValueInfo>& declared = graph.values[output.value].declared;
      if (!site.node && declared) info = TensorInfo::of(*declared);
      if (facts == Facts::Types) info = typeOnly(info);
    }
  }
  scheduleReleases(graph, plan);
  return plan;
}

void checkDeclarations(const Graph& graph, const Plan& plan, std::vector<Diagnostic>& diagnostics) {
  const Origin nowhere;
  std::vector<const Origin*> origins(graph.values.size(), &nowhere);
  for (const Site& site : graph.sites) {
    for (const Port& output : site.outputs) {
      if (output.value != kLeftOut) origins[output.value] = &site.origin;
    }
  }
  std::vector<bool> isOutput(graph.values.size());
  for (const GraphOutput& output : graph.outputs) {
    isOutput[output.value] = true;
    checkDeclaration(output.info, plan.infos[output.value], true, *origins[output.value], diagnostics);
  }
  for (std::size_t id = 0; id < graph.values.size(); ++id) {
    const std::optional<ValueInfo>& declared = graph.values[id].declared;
    if (declared && !isOutput[id]) checkDeclaration(*declared, plan.infos[id], false, *origins[id], diagnostics);
  }
}

void PlanCache::extend(Key& key, const Value& value) {
  if (!value.isTensor()) return key.push_back(-1 - static_cast<Index>(TensorInfo::like(value).containers.front()));
  const Tensor& tensor = value.tensor();
  key.insert(key.end(), {static_cast<Index>(tensor.dtype()), tensor.rank()});
  key.insert(key.end(), tensor.shape().begin(), tensor.shape().end());
}

std::shared_ptr<const Plan> PlanCache::findOrMake(const Key& key, FunctionRef<Plan()> make) const {
  const std::scoped_lock lock(mutex_);
  if (const auto cached = std::ranges::find(entries_, key, &Entry::key); cached != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, cached);
    return cached->plan;
  }
  entries_.push_front({key, std::make_shared<const Plan>(make())});
  if (entries_.size() > kCachedPlans) entries_.pop_back();
  return entries_.front().plan;
}

}  // namespace goldref
