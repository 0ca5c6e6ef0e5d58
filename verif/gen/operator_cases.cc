#include "verif/gen/operator_cases.h"

#include <expected>

#include "core/fail.h"
#include "verif/gen/expectation.h"
#include "verif/gen/mutations.h"
#include "verif/gen/recipes.h"
#include "verif/gen/traits.h"

namespace goldref::gen {
namespace {

constexpr int kOpsetBesideOtherDomains = 21;
constexpr int kAttemptsForCoverage = 20000;
constexpr int kAttempts = 60;

// Pairing ends after so many draws in a row that bring no new pair of traits.
constexpr int kPatience = 400;
constexpr int kPatienceForOlderVersions = 20;

using Pins = std::map<std::string, ValueType>;

// A type's name in a case's name and traits.
std::string labelOf(const ValueType& type) { return std::string(nameOf(type.dtype)); }

std::vector<Operand> fedOperandsOf(const Sketch& sketch) {
  std::vector<Operand> fed = sketch.operands;
  std::erase_if(fed, [](const Operand& operand) { return operand.isConstant; });
  return fed;
}

// One version of an operator. Each stage has random numbers of its own, so that a size or a filter only leaves cases
// out.
class Version {
 public:
  Version(const Signature& signature, const SuiteOptions& options, bool isNewest,
          FunctionRef<void(const TestCase&)> take)
      : signature_(signature), options_(options), recipe_(recipeFor(signature.op)), isNewest_(isNewest), take_(take) {
    const int usual = signature.domain == kDefaultDomain ? signature.version : kOpsetBesideOtherDomains;
    opset_ = std::clamp(usual, options.firstOpset, options.lastOpset);
    for (const Signature::Constraint& constraint : signature.constraints) {
      if (constraint.isNamed) constraints_.push_back(&constraint);
    }
  }

  void everyType(Coverage& coverage) {
    Random random = stage("types");
    if (constraints_.empty()) add(random, Flavour::Plain, {}, kAttemptsForCoverage);
    for (const Signature::Constraint* constraint : constraints_) {
      for (const ValueType& type : constraint->allowed) {
        const std::string key = fmt::format("{}={}", constraint->name, type.text());
        if (!drawn_.contains(key)) add(random, Flavour::Plain, {{constraint->name, type}}, kAttemptsForCoverage);
      }
    }
    ++coverage.versions;
  }

  void everyFlavour() {
    Random random = stage("flavours");
    for (const Flavour flavour : {Flavour::Edges, Flavour::NonFinite, Flavour::Wide, Flavour::Empty}) {
      if (constraints_.empty()) add(random, flavour, {}, kAttempts);
      for (const ValueType& type : constraints_.empty() ? std::vector<ValueType>() : constraints_[0]->allowed) {
        const bool isUsual =
            type.dtype == DType::Float32 || type.dtype == DType::Int64 || constraints_[0]->allowed.size() < 3;
        if (type.containers.empty() && (flavour != Flavour::Empty || isUsual))
          add(random, flavour, {{constraints_[0]->name, type}}, kAttempts);
      }
    }
  }

  // Such as each source and target of a Cast.
  void typePairs() {
    Random random = stage("pairs of types");
    for (const ValueType& first : constraints_.size() < 2 ? std::vector<ValueType>() : constraints_[0]->allowed) {
      const Signature::Constraint& other =
          *(constraints_.back()->name == signature_.output(0).constraint ? constraints_.back() : constraints_[1]);
      for (const ValueType& second : other.allowed) {
        if (!first.containers.empty() || !second.containers.empty()) continue;
        const Pins pins{{constraints_[0]->name, first}, {other.name, second}};
        if (!add(random, Flavour::Edges, pins, kAttempts / 4)) add(random, Flavour::Plain, pins, kAttempts / 4);
      }
    }
  }

  void traitPairs(Coverage& coverage) {
    Random random = stage("pairs of traits");
    std::vector flavours{Flavour::Plain, Flavour::Plain, Flavour::Plain, Flavour::Plain};
    if (isNewest_) flavours.append_range(std::array{Flavour::Empty, Flavour::Wide, Flavour::Edges, Flavour::NonFinite});
    TraitPairs pairs;
    for (int idle = 0, misses = 0;
         idle < (isNewest_ ? kPatience : kPatienceForOlderVersions) && misses < 10 * kPatience;) {
      const Flavour flavour = random.pick(flavours);
      const auto sketch = draw(random, flavour, {});
      ++(sketch ? idle : misses);
      if (!sketch) continue;
      const Strings traits = traitsOf(*sketch);
      if (!pairs.wouldGrowBy(traits) || !emit(*sketch, {})) continue;
      pairs.add(traits);
      idle = misses = 0;
    }
    coverage.traitPairs += pairs.size();
  }

  // `broken` has the rules for which the operator has a case already.
  void invalidModels(std::set<std::string>& broken) {
    Random random = stage("invalid");
    for (int bases = 0, attempts = 0; bases < (isNewest_ ? 10 : 2) && attempts < 10 * kAttempts; ++attempts) {
      auto valid = draw(random, Flavour::Plain, {});
      const std::optional<Expectation> expectation = valid ? expectationOf(*valid) : std::nullopt;
      if (!expectation || !expectation->disputed.empty()) continue;
      ++bases;
      // Outputs keep their ranks, which ONNX's checker asks for.
      for (std::size_t i = 0; i < valid->outputs.size(); ++i) {
        if (valid->outputs[i].type.containers.empty())
          valid->outputs[i].shape = Dims(expectation->outputs[i].tensor().rank());
      }
      forEachMutation(*valid, [&](const Sketch& changed, const std::string& edit) {
        tryMutant(changed, edit, labelFor(*valid, {}), broken);
      });
    }
  }

  void tell(Coverage& coverage) const {
    for (const Signature::Constraint* constraint : constraints_) {
      for (const ValueType& type : constraint->allowed) {
        if (!isWanted(options_, labelOf(type))) continue;
        const std::string key = fmt::format("{}={}", constraint->name, type.text());
        ++coverage.types;
        if (!written_.contains(key))
          coverage.uncovered.push_back(fmt::format("{}-{} {}", signature_.op, signature_.version, key));
      }
    }
  }

 private:
  [[nodiscard]] Random stage(std::string_view name) const {
    return {options_.seed, fmt::format("{}-{} {}", signature_.op, signature_.version, name)};
  }

  std::expected<Sketch, Unfit> draw(Random& random, Flavour flavour, const Pins& pins) const {
    const Request request{signature_, opset_, flavour, pins, options_.withDisputed};
    try {
      Draw d(request, random.word());
      recipe_.draw(d);
      return std::move(d).finish();
    } catch (const Unfit& unfit) {
      return std::unexpected(unfit);
    }
  }

  bool add(Random& random, Flavour flavour, const Pins& pins, int attempts) {
    for (int hopeless = 0; attempts > 0 && (hopeless < 4 || attempts > kAttempts); --attempts) {
      const auto sketch = draw(random, flavour, pins);
      if (sketch && emit(*sketch, pins)) return true;
      if (!sketch && sketch.error().isHopeless) ++hopeless;
    }
    return false;
  }

  // The type that the case is there for.
  [[nodiscard]] std::string labelFor(const Sketch& sketch, const Pins& pins) const {
    if (pins.size() == 1) return labelOf(pins.begin()->second);
    for (const Signature::Constraint* constraint : constraints_) {
      if (sketch.types.contains(constraint->name)) return labelOf(sketch.types.at(constraint->name));
    }
    return labelOf(sketch.outputs.front().type);
  }

  [[nodiscard]] CaseNote noteFor(const std::string& suffix, const std::string& dtype) const {
    return {fmt::format("{}-{}-{}", signature_.op, signature_.version, suffix), signature_.op, signature_.domain,
            signature_.version, dtype};
  }

  bool emit(Sketch sketch, const Pins& pins) {
    std::optional<Expectation> expectation;
    try {
      expectation = expectationOf(sketch);
    } catch (const Error& error) {
      throw std::logic_error(fmt::format("the recipe of {}-{} has drawn a faulty model: {}", signature_.op,
                                         signature_.version, error.what()));
    }
    if (!expectation || (!expectation->disputed.empty() && !options_.withDisputed)) return false;
    const std::string dtype = labelFor(sketch, pins);
    TestCase made{noteFor(fmt::format("{}-{}", dtype, counts_[dtype]++), dtype), {}, fedOperandsOf(sketch)};
    for (const auto& [constraint, type] : sketch.types)
      made.note.traits.push_back(fmt::format("{}={}", constraint, type.text()));
    drawn_.insert_range(made.note.traits);
    const bool isSmoke = dtype == "float32" || constraints_.empty() ||
                         std::ranges::none_of(constraints_[0]->allowed,
                                              [](const ValueType& type) { return type.dtype == DType::Float32; });
    if (!isWanted(options_, dtype) || (options_.size == Size::Smoke && !isSmoke && options_.dtypes.empty()))
      return true;
    written_.insert_range(made.note.traits);
    made.note.traits.push_back(fmt::format("version={}", signature_.version));
    made.note.traits.append_range(traitsOf(sketch));
    made.note.disputed = signature_.isDeprecated ? "this version is deprecated" : expectation->disputed;
    made.note.tolerances = expectation->tolerances;
    for (std::size_t i = 0; i < sketch.outputs.size(); ++i) {
      Slot& output = sketch.outputs[i];
      if (output.type.containers.empty()) output.shape = dimsOf(expectation->outputs[i].tensor().shape());
      made.outputs.push_back({output.name, output.type, expectation->outputs[i]});
    }
    made.model = sketch.serialized();
    take_(made);
    return true;
  }

  void tryMutant(const Sketch& changed, const std::string& edit, const std::string& dtype,
                 std::set<std::string>& broken) const {
    std::string model = changed.serialized();
    const std::vector<Diagnostic> faults = faultsOf(model, changed.feeds());
    if (faults.size() != 1 || faults[0].status != Status::Invalid || faults[0].rule.starts_with("declared.")) return;
    const bool isDisputed = restsOnReading(changed, faults[0]);
    if ((isDisputed && !options_.withDisputed) || !broken.insert(faults[0].rule).second || !isWanted(options_, dtype))
      return;
    TestCase made{noteFor(faults[0].rule, dtype), std::move(model), fedOperandsOf(changed)};
    made.note.disputed = isDisputed ? "the text may be read to allow it" : "";
    made.note.isInvalid = true;
    made.note.rule = faults[0].rule;
    made.note.edit = edit;
    made.note.reason = faults[0].message;
    take_(made);
  }

  const Signature& signature_;
  const SuiteOptions& options_;
  Recipe recipe_;
  bool isNewest_;
  FunctionRef<void(const TestCase&)> take_;
  int opset_;
  std::vector<const Signature::Constraint*> constraints_;
  std::map<std::string, int> counts_;
  std::set<std::string> drawn_;    // constraints with their types
  std::set<std::string> written_;  // those that the filters let through
};

}  // namespace

bool isWanted(const SuiteOptions& options, std::string_view dtype) {
  return options.dtypes.empty() || std::ranges::contains(options.dtypes, dtype);
}

Coverage drawCases(const OperatorName& name, const SuiteOptions& options, FunctionRef<void(const TestCase&)> take) {
  Coverage coverage;
  std::set<std::string> broken;
  for (const Signature& signature : versionsOf(name)) {
    const bool isInRange = signature.version <= options.lastOpset && signature.lastOpset >= options.firstOpset;
    const bool isNewest = coverage.versions == 0;
    // Other domains have opsets of their own. Their subgraphs need that of ai.onnx to be modern.
    if (name.domain == kDefaultDomain ? !isInRange : options.lastOpset < 13) continue;
    if ((signature.isDeprecated && !options.withDisputed) || (options.size == Size::Smoke && !isNewest)) continue;
    Version version(signature, options, isNewest, take);
    version.everyType(coverage);
    if (options.size == Size::Full && isNewest) {
      version.everyFlavour();
      version.typePairs();
    }
    if (options.size == Size::Full) version.traitPairs(coverage);
    if (options.size != Size::Smoke && !signature.isDeprecated) version.invalidModels(broken);
    version.tell(coverage);
  }
  return coverage;
}

}  // namespace goldref::gen
