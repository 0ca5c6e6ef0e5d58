#include "verif/gen/generator.h"

#include <atomic>

#include "io/json.h"
#include "io/staging.h"
#include "io/value_files.h"
#include "verif/gen/broken_models.h"
#include "verif/jobs.h"

namespace goldref::gen {
namespace {

constexpr auto kSuiteFile = "suite.json";
constexpr auto kGenerator = "goldref gen";
constexpr std::array<std::string_view, 3> kSizeNames{"smoke", "standard", "full"};

void write(const Path& folder, const TestCase& made) {
  const Path dataSet = folder / "test_data_set_0";
  std::error_code error;
  create_directory(folder, error);  // or else writing to it says why not
  create_directory(dataSet, error);
  writeFile(folder / "model.onnx", {made.model});
  writeFile(folder / CaseNote::kFile, {made.note.text()});
  for (const auto& [role, values] : {std::pair{"input", &made.inputs}, {"output", &made.outputs}}) {
    for (int i = 0; const Operand& value : *values)
      writeValueProto(dataSet / fmt::format("{}_{}.pb", role, i++), {value.name, value.value}, value.type.containers);
  }
}

std::vector<OperatorName> chosenOperators(const SuiteOptions& options) {
  std::vector<OperatorName> names = onnxOperators();
  for (const std::string& op : options.operators) {
    if (!std::ranges::contains(names, op, &OperatorName::op))
      fail(Status::BadInput, "usage.filter", "ONNX has no operator '{}'", op);
  }
  for (const std::string& dtype : options.dtypes) {
    if (!dtypeNamed(dtype))
      fail(Status::BadInput, "usage.filter", "there is no type '{}'; the names are such as float32 and int8", dtype);
  }
  if (!options.operators.empty())
    std::erase_if(names, [&](const OperatorName& name) { return !std::ranges::contains(options.operators, name.op); });
  return names;
}

std::vector<std::string> earlierSuiteIn(const Path& folder) {
  std::vector<std::string> parts{kSuiteFile, "valid", "invalid"};
  std::erase_if(parts, [&](const std::string& part) { return !exists(symlink_status(folder / part)); });
  const Json suite =
      is_regular_file(folder / kSuiteFile) ? Json::parse(readFile(folder / kSuiteFile), nullptr, false) : Json();
  if (!parts.empty() && !(suite.contains("generator") && suite["generator"] == kGenerator))
    fail(Status::BadInput, "gen.folder", "'{}' holds '{}', which gen did not write; choose another folder",
         folder.string(), parts.front());
  return parts;
}

// What has been written.
struct Tally {
  void add(const Tally& more) {
    valid += more.valid;
    invalid += more.invalid;
    operators += more.operators;
    rules.insert_range(more.rules);
    coverage.versions += more.coverage.versions;
    coverage.types += more.coverage.types;
    coverage.traitPairs += more.coverage.traitPairs;
    coverage.uncovered.append_range(more.coverage.uncovered);
  }

  Index valid = 0;
  Index invalid = 0;
  Index operators = 0;
  std::set<std::string> rules = {};
  Coverage coverage = {};
};

Json jsonOf(const SuiteOptions& options, const Tally& tally) {
  const Coverage& coverage = tally.coverage;
  Json suite{{"format_version", 1},
             {"generator", kGenerator},
             {"seed", options.seed},
             {"size", kSizeNames.at(std::to_underlying(options.size))},
             {"disputed", options.withDisputed}};
  suite["cases"] = {{"valid", tally.valid}, {"invalid", tally.invalid}};
  suite["coverage"] = {{"operators", tally.operators},
                       {"versions", coverage.versions},
                       {"types", coverage.types},
                       {"covered_types", coverage.types - std::ssize(coverage.uncovered)},
                       {"trait_pairs", coverage.traitPairs},
                       {"rules", tally.rules},
                       {"uncovered", coverage.uncovered}};
  return suite;
}

}  // namespace

Json writeSuite(const Path& folder, const SuiteOptions& options, const std::function<void(Index, Index)>& progress) {
  const std::vector<OperatorName> names = chosenOperators(options);
  Staging staging(folder);
  const std::vector<std::string> earlier = earlierSuiteIn(folder);
  const std::array roots{staging.add("valid"), staging.add("invalid")};
  for (const Path& root : roots) create_directory(root);

  // The last task is that of the models that are written by hand.
  std::vector<Tally> tallies(names.size() + 1);
  std::atomic<Index> done = 0;
  const auto writeCases = [&](int /*job*/, Index task, const std::stop_token& /*stop*/) {
    Tally& tally = tallies[task];
    const auto take = [&](const TestCase& made) {
      const Path family = roots.at(made.note.isInvalid ? 1 : 0) / made.note.op;
      std::error_code error;
      create_directory(family, error);
      write(family / made.note.name, made);
      ++(made.note.isInvalid ? tally.invalid : tally.valid);
      if (made.note.isInvalid) tally.rules.insert(made.note.rule);
    };
    task < std::ssize(names) ? void(tally.coverage = drawCases(names[task], options, take))
                             : forEachBrokenModel(options, take);
    tally.operators = tally.valid > 0 ? 1 : 0;
    ++done;
  };
  forEachTask(options.threads, std::ssize(tallies), writeCases, [&] { progress(done, std::ssize(tallies)); });
  for (std::size_t i = 0; i < names.size() && !options.operators.empty(); ++i) {
    if (tallies[i].valid == 0)
      fail(Status::BadInput, "usage.filter", "no case of {} passes those filters", names[i].op);
  }

  Tally total;
  for (const Tally& tally : tallies) total.add(tally);
  if (total.valid + total.invalid == 0) fail(Status::BadInput, "usage.filter", "no case passes those filters");
  const Json suite = jsonOf(options, total);
  writeFile(staging.add(kSuiteFile), {textOf(suite)});
  staging.replace(earlier);
  return suite;
}

std::string coverageText(const Json& suite) {
  const auto number = [&](const char* key) { return suite["coverage"][key].get<Index>(); };
  return fmt::format(
      "{} valid and {} invalid cases\noperators       {}\nversions        {}\ntypes           {} of the {} that those "
      "versions allow\n"
      "pairs of traits {}\nbroken rules    {}\n",
      suite["cases"]["valid"].get<Index>(), suite["cases"]["invalid"].get<Index>(), number("operators"),
      number("versions"), number("covered_types"), number("types"), number("trait_pairs"),
      suite["coverage"]["rules"].size());
}

}  // namespace goldref::gen
