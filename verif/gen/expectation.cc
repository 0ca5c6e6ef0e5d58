#include "verif/gen/expectation.h"

#include <charconv>
#include <cmath>

#include "graph/executor.h"
#include "load/load.h"
#include "verif/compare.h"
#include "verif/judge/disturbance.h"
#include "verif/judge/tolerances.h"

namespace goldref::gen {
namespace {

constexpr Index kMostElements = 8192;

Graph graphOf(std::string_view model) {
  return loadRunnableModel(ModelSource::memory(model.data(), model.size()), {.threads = 1, .strict = true}).graph;
}

// A complex tensor as its parts.
Tensor realsOf(const Tensor& tensor) {
  const Source numbers = numbersOf(tensor);
  return Tensor::view(numbers.dtype, {static_cast<Index>(tensor.byteSize()) / bytesOf(numbers.dtype)}, numbers.data);
}

bool hasFloats(const Value& value) {
  return value.isTensor() && kAllFloatTypes.contains(numbersOf(value.tensor()).dtype);
}

bool hasNan(const Value& value) {
  if (!hasFloats(value)) return false;
  const Tensor reals = realsOf(value.tensor());
  for (Index i = 0; i < reals.size(); ++i) {
    if (std::isnan(widened(Source::of(reals), i))) return true;
  }
  return false;
}

// Rounded up to three digits, which also hides the last bits, in which machines may differ.
double shortened(double radius) {
  const std::string text = fmt::format("{:.2e}", radius * 1.00537);
  std::from_chars(text.data(), text.data() + text.size(), radius);
  return radius;
}

// The error bounds of one node, as a number for each element of its outputs.
class Bounds {
 public:
  Bounds(const Sketch& sketch, const Graph& graph)
      : replay_(graph, sketch.feeds(), Workers::callerOnly()),
        site_(replay_.siteOf(graph.outputs.front().value)),
        inputs_(replay_.inputsOf(site_, {})),
        precision_(sketch.precision) {
    for (const Operand& operand : sketch.operands) precision_ = coarserOf(precision_, operand.type.dtype);
  }

  // Nothing if a rounding could change a shape, a label or an index.
  std::optional<Tolerances> of(ValueId output, const Value& value) {
    if (!value.isTensor() || isExact(site_)) return Tolerances{0};
    const int port = static_cast<int>(std::ranges::find(site_.outputs, output, &Port::value) - site_.outputs.begin());
    const bool isReal = hasNumbers(value);
    if (!isReal && !hasFloats(value)) return isSteady(port, value) ? std::optional(Tolerances{0}) : std::nullopt;
    const Tensor result = isReal ? value.tensor() : realsOf(value.tensor());
    const Evaluation evaluation{inputs_, port, result, replay_.workers()};
    const ErrorBound bound = isReal ? boundOf(site_, evaluation) : compoundBound(evaluation);
    if (bound.isOpen) return Tolerances{HUGE_VAL};
    Spread spread;
    if (bound.forNearbyInputs && isReal) {
      if (!hasFloats(value) && !isSteady(port, value)) return std::nullopt;
      for (const Outputs& other : disturbed()) {
        if (!areAlike(other[port], value)) return std::nullopt;
        spread.add(result, other[port].tensor());
      }
    }
    return tolerancesOf(result, marginOf(bound, result.dtype()), spread);
  }

 private:
  static DType coarserOf(DType a, DType b) {
    return kFloatTypes.contains(b) && formatOf(b).mantissaBits < formatOf(a).mantissaBits ? b : a;
  }

  // A node whose operands have several float types may compute in any of them.
  [[nodiscard]] Margin marginOf(const ErrorBound& bound, DType output) const {
    const bool mayBeCoarser = kFloatTypes.contains(output) && bound.steps + bound.terms > 0;
    const DType dtype = mayBeCoarser ? coarserOf(output, precision_) : output;
    return worstMargin(bound, dtype, accumulatorOf(std::nullopt, dtype));
  }

  const std::vector<Outputs>& disturbed() {
    for (int sample = static_cast<int>(disturbed_.size()); sample < kDisturbances; ++sample) {
      Inputs moved = inputs_;
      for (std::size_t i = 0; i < moved.size(); ++i)
        moved[i] = Disturbance(replay_.workers(), sample).rounded(site_.inputs[i].value, moved[i]);
      try {
        disturbed_.push_back(replay_.evaluate(site_, moved));
      } catch (const Error&) {
        disturbed_.emplace_back(site_.outputs.size());
      }
    }
    return disturbed_;
  }

  bool isSteady(int port, const Value& value) {
    return std::ranges::none_of(
        disturbed(), [&](const Outputs& other) { return differenceOf(other[port], value, {0, 0}).has_value(); });
  }

  [[nodiscard]] Tolerances tolerancesOf(const Tensor& result, const Margin& margin, const Spread& spread) const {
    Tolerances tolerances;
    forEachError({replay_.workers(), result, result, margin, &spread}, [&](const ElementError& element) {
      const bool mayOverflow = margin.units > 0 && !(std::abs(element.expected) + element.allowed < margin.largest);
      double tolerance = mayOverflow ? HUGE_VAL : shortened(element.allowed);
      if (!kAllFloatTypes.contains(result.dtype())) tolerance = std::floor(element.allowed);
      // Only the flushing of subnormals is allowed for, so the numbers need no list.
      if (margin.factor == 0 && std::abs(element.expected) * margin.epsilon > 4 * element.allowed) tolerance = 0;
      tolerances.push_back(std::isfinite(element.expected) && !std::isnan(tolerance) ? tolerance : 0);
    });
    if (std::ranges::adjacent_find(tolerances, std::not_equal_to()) == tolerances.end()) tolerances.resize(1);
    return tolerances;
  }

  Replay replay_;
  const Site& site_;
  Inputs inputs_;
  DType precision_;
  std::vector<Outputs> disturbed_;
};

}  // namespace

std::optional<Expectation> expectationOf(const Sketch& sketch) {
  const Graph graph = graphOf(sketch.serialized());
  const RunResult result = Executor(graph, 1).run(sketch.feeds(), {});
  Expectation expectation{{}, {}, sketch.disputed};
  if (!result.unpredictable.empty()) expectation.disputed = result.unpredictable.front().message;
  std::optional<Bounds> bounds;
  if (!sketch.isExact) bounds.emplace(sketch, graph);
  for (std::size_t i = 0; i < result.outputs.size(); ++i) {
    const Value& value = result.outputs[i].value;
    if (value.isTensor() && value.tensor().size() > kMostElements) return std::nullopt;
    if (sketch.refusesNan && hasNan(value)) expectation.disputed = "a result that the formula leaves undefined";
    const std::optional<Tolerances> tolerances = bounds ? bounds->of(graph.outputs[i].value, value) : Tolerances{0};
    if (!tolerances) return std::nullopt;
    expectation.outputs.push_back(value);
    expectation.tolerances.push_back(*tolerances);
  }
  return expectation;
}

std::vector<Diagnostic> faultsOf(std::string_view model, std::vector<NamedValue> feeds) {
  try {
    std::ignore = Executor(graphOf(model), 1).run(std::move(feeds), {});
    return {};
  } catch (const Error& error) {
    return error.diagnostics();
  }
}

}  // namespace goldref::gen
