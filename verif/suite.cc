#include "verif/suite.h"

#include <algorithm>

#include "core/names.h"
#include "graph/executor.h"
#include "io/json.h"
#include "io/value_files.h"
#include "load/load.h"
#include "verif/compare.h"

namespace goldref {
namespace {

// The folders in it that hold data, sorted.
std::vector<Path> dataSetsIn(const Path& folder) {
  std::vector<Path> sets;
  for (const Path& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.filename().string().starts_with("test_data_set_") && is_directory(entry)) sets.push_back(entry);
  }
  std::ranges::sort(sets);
  return sets;
}

// model.onnx, or in ONNX's model zoo the one .onnx file beside the data.
std::optional<Path> modelIn(const Path& folder) {
  for (const char* name : {"model.onnx", "model.onnxtxt"}) {
    if (exists(folder / name)) return folder / name;
  }
  std::vector<Path> models;
  for (const Path& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.extension() == ".onnx" && !entry.filename().string().starts_with("._")) models.push_back(entry);
  }
  return models.size() == 1 && !dataSetsIn(folder).empty() ? std::optional(models.front()) : std::nullopt;
}

Tolerance toleranceIn(const Path& folder) {
  const Tolerance usual;
  const Path file = folder / "data.json";
  if (!exists(file)) return usual;
  try {
    const Json data = Json::parse(readFile(file));
    return {data.value("rtol", usual.relative), data.value("atol", usual.absolute)};
  } catch (const Json::exception& error) {
    fail(Status::BadInput, "file.format", "cannot read '{}': {}", file.string(), error.what());
  }
}

void runDataSet(const Executor& executor, const Path& set, Tolerance tolerance, std::vector<Diagnostic>& findings) {
  const RunResult result = executor.run(readDataSet(set, "input", executor.inputs()), {});
  const std::vector<NamedValue> expected = readDataSet(set, "output", executor.outputs());
  if (expected.size() != result.outputs.size()) {
    fail(Status::BadInput, "test.data", "'{}' holds {} expected outputs, but the model has {}", set.string(),
         expected.size(), result.outputs.size());
  }
  for (const auto& [name, value] : expected) {
    const auto actual = std::ranges::find(result.outputs, name, &NamedValue::name);
    if (actual == result.outputs.end()) {
      fail(Status::BadInput, "test.data", "'{}' expects an output '{}', but the model's are {}", set.string(), name,
           namesOf(executor.outputs()));
    }
    if (const auto difference = differenceOf(actual->value, value, tolerance)) {
      findings.push_back({Status::ResultsDiffer, "test.output",
                          fmt::format("{}: output '{}' {}", set.filename().string(), name, *difference)});
      findings.insert(findings.end(), result.unpredictable.begin(), result.unpredictable.end());
    }
  }
}

}  // namespace

std::vector<Path> findCases(const Path& root) {
  if (!is_directory(root)) {
    fail(Status::BadInput, "file.read", "'{}' {}", root.string(), exists(root) ? "is not a folder" : "does not exist");
  }
  if (modelIn(root)) return {root};
  std::vector<Path> cases;
  for (const Path& entry : std::filesystem::recursive_directory_iterator(root)) {
    if (is_directory(entry) && modelIn(entry)) cases.push_back(entry);
  }
  if (cases.empty()) {
    fail(Status::BadInput, "test.data", "'{}' holds no test case: a folder with model.onnx and test_data_set_0",
         root.string());
  }
  std::ranges::sort(cases);
  return cases;
}

std::vector<Diagnostic> runCase(const Path& folder, const Options& options) {
  std::vector<Diagnostic> findings;
  try {
    const Executor executor(loadRunnableModel(modelIn(folder).value_or(folder / "model.onnx"), options).graph,
                            options.threads);
    const std::vector<Path> sets = dataSetsIn(folder);
    if (sets.empty()) fail(Status::BadInput, "test.data", "'{}' holds no test_data_set_N folder", folder.string());
    for (const Path& set : sets) runDataSet(executor, set, toleranceIn(folder), findings);
  } catch (const Error& error) {
    record(error, {}, findings);
  }
  return findings;
}

}  // namespace goldref
