#include "verif/judge/tolerances.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/fail.h"
#include "verif/judge/replay.h"

namespace goldref {
namespace {

double roundoffOf(const FloatRounding& rounding) {
  return std::ldexp(rounding.mode == FloatRounding::Mode::TowardZero ? 2 : 1, -1 - rounding.format.mantissaBits);
}

double leastNormalOf(const FloatFormat& format) { return std::ldexp(1, 1 - format.bias); }

Margin marginOver(const ErrorBound& bound, DType output) {
  Margin margin = Margin::inUnitsOf(output);
  margin.floor = bound.nearTie ? 0 : bound.floor;
  margin.magnitude = bound.nearTie ? bound.nearTie : bound.magnitude;
  margin.factor = bound.nearTie ? 1 : 0;
  return margin;
}

}  // namespace

FloatRounding accumulatorOf(const std::optional<FloatAccumulation>& declared, DType output) {
  if (declared) return declared->rounding;
  return {.format = formatOf(output == DType::Float64 ? output : DType::Float32), .flushes = true};
}

ErrorBound boundOf(const Site& site, const Evaluation& evaluation) {
  return isExact(site) || evaluation.result.size() == 0 ? ErrorBound() : site.node->errorBound(evaluation);
}

Margin worstMargin(const ErrorBound& bound, DType output, const FloatRounding& accumulator) {
  Margin margin = marginOver(bound, output);
  if (bound.nearTie || !kAllFloatTypes.contains(output)) return margin;
  // Roundings compound: (1 + u)^n - 1 is at most e^(n u) - 1.
  margin.factor = std::expm1(bound.steps * margin.epsilon / 2 + bound.terms * roundoffOf(accumulator));
  margin.units = margin.factor > 0 ? 1 : 0;
  // Each term may underflow, and so may each step.
  const double least = leastNormalOf(accumulator.format) * (accumulator.flushes ? 1 : roundoffOf(accumulator));
  margin.absolute = (bound.terms + 1) * least + bound.steps * margin.leastUnit;
  // The sum is then rounded at a size of |y| + |bias|, and so is its product with a factor. The bias has one too.
  if (bound.bias && margin.epsilon / 2 > roundoffOf(accumulator)) {
    margin.relative = margin.epsilon;
    margin.absolute += 1.5 * margin.epsilon * *bound.bias;
  }
  return margin;
}

// n independent roundings grow as the root of n. Partial sums are about as large as the result, or else as a random
// walk of the terms, whose errors then add up to about one rounding of the magnitude.
Margin typicalMargin(const ErrorBound& bound, DType output, const FloatRounding& accumulator) {
  Margin margin = marginOver(bound, output);
  if (bound.nearTie || !kAllFloatTypes.contains(output)) return margin;
  margin.factor = std::sqrt(bound.steps) * margin.epsilon / 2 + (bound.terms > 0 ? roundoffOf(accumulator) : 0);
  margin.relative = std::sqrt(bound.terms) * roundoffOf(accumulator);
  margin.absolute = bound.bias.value_or(0) * margin.epsilon / 4;
  return margin;
}

Overrides::Overrides(const std::vector<std::string>& texts) {
  for (const std::string& text : texts) {
    const std::size_t equals = text.rfind('=');
    std::string_view rest = std::string_view(text).substr(equals + 1);
    Allowed& allowed =
        byOperator_[equals == std::string::npos ? "" : text.substr(0, equals)] = {.isBitwise = rest == "bits"};
    for (bool hasMore = !allowed.isBitwise; hasMore;) {
      double amount = -1;
      rest.remove_prefix(std::from_chars(rest.data(), rest.data() + rest.size(), amount).ptr - rest.data());
      const std::string_view unit = rest.substr(0, rest.find('+'));
      if (!(amount >= 0) || (unit != "ulp" && unit != "rel" && unit != "abs"))
        fail(Status::BadInput, "usage.allow", "'{}' is not such as bits, Conv=4ulp or Softmax=1e-3rel+1e-6abs", text);
      (unit == "ulp" ? allowed.units : unit == "rel" ? allowed.relative : allowed.absolute) = amount;
      hasMore = rest.size() > unit.size();
      rest.remove_prefix(unit.size() + (hasMore ? 1 : 0));
    }
  }
}

const Overrides::Allowed* Overrides::find(const std::string& op) const {
  auto found = byOperator_.find(op);
  if (found == byOperator_.end()) found = byOperator_.find("");
  return found != byOperator_.end() ? &found->second : nullptr;
}

bool Overrides::asksForBits(const std::string& op) const { return find(op) != nullptr && find(op)->isBitwise; }

std::optional<Margin> Overrides::marginFor(const std::string& op, const Margin& units) const {
  const Allowed* const allowed = find(op);
  if (allowed == nullptr) return std::nullopt;
  Margin margin = units;
  margin.factor = 0;
  margin.units = allowed->units;
  margin.relative = allowed->relative;
  margin.absolute = allowed->absolute;
  margin.isBitwise = allowed->isBitwise;
  return margin;
}

void Overrides::requireOperatorsIn(const Graph& graph) const {
  for (const auto& entry : byOperator_) {
    const std::string& op = entry.first;
    if (!op.empty() && std::ranges::none_of(graph.sites, [&](const Site& site) { return site.origin.op == op; }))
      fail(Status::BadInput, "usage.allow", "a tolerance is given for '{}', but the model has no such operator", op);
  }
}

}  // namespace goldref
