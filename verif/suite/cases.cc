#include "verif/suite/cases.h"

#include <algorithm>
#include <cmath>

#include "core/names.h"
#include "graph/tensor_info.h"
#include "io/hash.h"
#include "io/json.h"
#include "io/value_files.h"
#include "numeric/convert.h"
#include "numeric/decimal.h"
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

void addCases(const Path& folder, std::vector<Path>& cases) {
  if (modelIn(folder)) return cases.push_back(folder);
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(folder)) {
    const bool isHidden = entry.path().filename().string().starts_with('.');
    if (entry.is_directory() && !isHidden && (!entry.is_symlink() || modelIn(entry))) addCases(entry, cases);
  }
}

// The tensors are of one type and shape. Equal numbers pass, whatever the sign of a zero or the payload of a NaN.
std::optional<std::string> excessOf(const Tensor& actual, const Tensor& expected, const Tolerances& tolerances) {
  const Source got = numbersOf(actual);
  const Source wanted = numbersOf(expected);
  const Index count = static_cast<Index>(expected.byteSize()) / bytesOf(wanted.dtype);
  if (std::ssize(tolerances) != 1 && std::ssize(tolerances) != count)
    fail(Status::BadInput, "test.data", "there are {} tolerances for {} numbers", tolerances.size(), count);
  Index wrong = 0;
  std::string first;
  for (Index i = 0; i < count; ++i) {
    const double x = widened(got, i);
    const double y = widened(wanted, i);
    const double tolerance = tolerances[tolerances.size() == 1 ? 0 : i];
    if (x == y || (std::isnan(x) && std::isnan(y)) || std::abs(x - y) <= tolerance || std::isinf(tolerance)) continue;
    if (wrong++ == 0)
      first = fmt::format("element {} is {}, expected {} ± {}", i, decimalOf(got, i), decimalOf(wanted, i), tolerance);
  }
  return wrong == 0 ? std::nullopt : std::optional(fmt::format("differs in {} of {} values; {}", wrong, count, first));
}

std::string_view kindOfDifference(const Value& actual, const Value& expected) {
  if (!actual.isTensor() || !expected.isTensor()) return "values";
  if (actual.tensor().dtype() != expected.tensor().dtype()) return "type";
  return actual.tensor().shape() != expected.tensor().shape() ? "shape" : "values";
}

}  // namespace

std::vector<Path> findCases(const std::vector<std::string>& roots) {
  std::vector<Path> cases;
  for (const std::string& root : roots) {
    if (!is_directory(Path(root)))
      fail(Status::BadInput, "file.read", "'{}' {}", root, exists(Path(root)) ? "is not a folder" : "does not exist");
    const std::size_t before = cases.size();
    addCases(root, cases);
    if (cases.size() == before)
      fail(Status::BadInput, "test.data", "'{}' holds no test case: a folder with model.onnx and test_data_set_0",
           root);
  }
  std::ranges::sort(cases, {}, &Path::native);
  cases.erase(std::ranges::unique(cases).begin(), cases.end());
  return cases;
}

CaseFolder::CaseFolder(const Path& folder)
    : folder_(folder), model_(modelIn(folder).value_or(folder / "model.onnx")), dataSets_(dataSetsIn(folder)) {
  if (const Path file = folder / CaseNote::kFile; exists(file)) note_ = CaseNote::parse(file, readFile(file));
  if (dataSets_.empty() && note_.isInvalid) dataSets_.push_back(folder);
  if (dataSets_.empty()) fail(Status::BadInput, "test.data", "'{}' holds no test_data_set_N folder", folder.string());
}

Index CaseFolder::size() const {
  std::uintmax_t bytes = file_size(model_);
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(dataSets_.front())) {
    if (entry.path().filename().string().starts_with("input_")) bytes += entry.file_size();
  }
  return static_cast<Index>(bytes);
}

std::string digestOfCase(const Path& folder) try {
  std::vector<std::string> hashes;
  for (const std::filesystem::directory_entry& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) hashes.push_back(entry.path().filename().string() + hashOfFile(entry));
  }
  std::ranges::sort(hashes);
  return hashOf(Tensor::view(DType::String, {std::ssize(hashes)}, hashes.data())).substr(0, 16);
} catch (const std::runtime_error&) {
  return "";
}

std::optional<Wrong> CaseFolder::judge(const Path& dataSet, std::span<const ValueInfo> outputs,
                                       const std::vector<Value>& actual, bool needsBits) const {
  const bool isGenerated = !note_.tolerances.empty();
  const std::vector<NamedValue> expected = readDataSet(dataSet, "output", outputs);
  if (expected.size() != outputs.size() || (isGenerated && note_.tolerances.size() != outputs.size())) {
    fail(Status::BadInput, "test.data", "'{}' holds {} expected outputs, but the model has {}", dataSet.string(),
         expected.size(), outputs.size());
  }
  if (actual.size() != outputs.size())
    return Wrong{"count", fmt::format("there are {} outputs, expected {}", actual.size(), outputs.size())};
  for (const auto& [name, value] : expected) {
    const ValueInfo* const output = findNamed(outputs, name);
    if (output == nullptr) {
      fail(Status::BadInput, "test.data", "'{}' expects an output '{}', but the model's are {}", dataSet.string(), name,
           namesOf(outputs));
    }
    const Value& got = actual[output - outputs.data()];
    const std::string_view kind = kindOfDifference(got, value);
    std::optional<std::string> difference =
        differenceOf(got, value, isGenerated ? Tolerance{0, 0} : toleranceIn(folder_));
    if (difference && isGenerated && !needsBits && kind == "values" && got.isTensor() && value.isTensor()) {
      const Tolerances& tolerances = note_.tolerances[output - outputs.data()];
      if (tolerances != Tolerances{0} && value.tensor().dtype() != DType::String)
        difference = excessOf(got.tensor(), value.tensor(), tolerances);
    }
    if (difference)
      return Wrong{std::string(kind),
                   fmt::format("{}: output '{}' {}", dataSet.filename().string(), name, *difference)};
  }
  return std::nullopt;
}

}  // namespace goldref
