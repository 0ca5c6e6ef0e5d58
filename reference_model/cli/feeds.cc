#include "cli/feeds.h"

#include <algorithm>
#include <map>

#include "core/fail.h"
#include "core/names.h"
#include "io/file_names.h"
#include "io/random_values.h"
#include "io/value_store.h"

namespace goldref::cli {
namespace {

bool isFed(const std::vector<NamedValue>& feeds, const std::string& name) {
  return std::ranges::contains(feeds, name, &NamedValue::name);
}

// The input that NAME=FILE names, or null for a plain path. Both names and paths may hold "=".
const ValueInfo* inputNamedBy(const std::string& argument, const std::vector<ValueInfo>& inputs) {
  for (std::size_t equals = argument.find('='); equals != std::string::npos; equals = argument.find('=', equals + 1)) {
    if (const ValueInfo* const input = findNamed(inputs, std::string_view(argument).substr(0, equals))) return input;
  }
  if (const std::size_t equals = argument.find('='); equals != std::string::npos && !exists(Path(argument))) {
    failForUnknownInput(argument.substr(0, equals), inputs);
  }
  return nullptr;
}

class FeedReader {
 public:
  FeedReader(const Arguments& arguments, const std::vector<ValueInfo>& inputs, const InputShapes& shapes)
      : arguments_(arguments), inputs_(inputs), shapes_(shapes) {}

  // What is named comes first, so that it can stand in for a part of an earlier run.
  GivenInputs read() && {
    std::vector<std::string> others;
    for (const std::string& argument : arguments_.inputs) {
      const ValueInfo* const input = inputNamedBy(argument, inputs_);
      input != nullptr ? addFrom(argument.substr(input->name.size() + 1), *input) : others.push_back(argument);
    }
    std::vector<std::string> unnamed;
    for (const std::string& path : others) {
      const bool holdsMany = is_directory(Path(path)) || path.ends_with(".npz") || path.ends_with(".json");
      if (!holdsMany || !addByName(path)) unnamed.push_back(path);
    }
    for (const std::string& path : unnamed) addByPosition(path);
    return std::move(feeds_);
  }

 private:
  [[nodiscard]] Description descriptionOf(const StoredValue& stored, const ValueInfo& input) const {
    Description description{input.dtype, std::nullopt, arguments_.encoding.value_or(Encoding())};
    if (const auto given = shapes_.find(input.name); given != shapes_.end()) {
      description.shape = given->second;
    } else if (input.shape &&
               std::ranges::all_of(*input.shape, [](const Dimension& d) { return d.size.has_value(); })) {
      description.shape.emplace();
      for (const Dimension& dimension : *input.shape) description.shape->push_back(dimension.size.value_or(0));
    } else if (stored.isBare()) {
      fail(Status::BadInput, "usage.shape", "'{}' has no manifest to give the shape of input '{}' ({}): give --shape",
           stored.file.string(), input.name, input.typeText());
    }
    return description;
  }

  // A file that is named on its own may have been edited on purpose.
  void add(const StoredValue& stored, const ValueInfo& input, bool mayBeEdited) {
    if (!stored.isSaved()) {
      fail(Status::BadInput, "input.missing", "the earlier run did not save its input '{}': --dump would have",
           stored.name);
    }
    std::vector<Diagnostic> faults;
    feeds_.values.push_back({input.name, stored.read(input, descriptionOf(stored, input), faults)});
    if (stored.isBare()) feeds_.bareFormat = std::max(feeds_.bareFormat, formatOfFile(stored.file));
    if (!faults.empty() && (!mayBeEdited || arguments_.options.strict)) throw Error(std::move(faults));
    for (Diagnostic& fault : faults) fault.tolerated = true;
    report(faults);
  }

  void addFrom(const Path& path, const ValueInfo& input) {
    if (!isMemoryImage(formatOfFile(path)) && path.extension() != ".npz" && !is_directory(path))
      return add({.name = input.name, .file = path}, input, true);
    const ValueStore store(path);
    const bool isSingle = store.values().size() == 1 && !is_directory(path);
    const StoredValue* const stored = isSingle ? store.values().data() : store.find(input.name);
    if (stored == nullptr) fail(Status::BadInput, "input.missing", "'{}' holds no '{}'", path.string(), input.name);
    add(*stored, input, isSingle);
  }

  // Returns false for an archive that names no input.
  bool addByName(const Path& path) {
    if (is_directory(path) && !exists(path / kManifestFile) && addDataSet(path)) return true;
    const ValueStore store(path);
    bool namesAny = false;
    for (const ValueInfo& input : inputs_) {
      const StoredValue* const stored = store.find(input.name);
      if (stored == nullptr) continue;
      // A test case may have been the target of a run too.
      if (!namesAny && !stored->isSaved() && addDataSet(path)) return true;
      namesAny = true;
      if (!isFed(feeds_.values, input.name)) add(*stored, input, false);
    }
    if (namesAny || store.kind() == ValueStore::Kind::Archive) return namesAny;
    if (!addDataSet(path) && !std::ranges::all_of(inputs_, &ValueInfo::hasDefault)) {
      fail(Status::BadInput, "input.missing", "'{}' holds no input_0.pb, and no tensor named as an input: {}",
           path.string(), namesOf(inputs_));
    }
    return true;
  }

  bool addDataSet(const Path& folder) {
    const std::vector<NamedValue> set = readDataSet(folder, "input", inputs_);
    feeds_.values.insert(feeds_.values.end(), set.begin(), set.end());
    return !set.empty();
  }

  [[nodiscard]] ValueInfo nextInput(const Path& path) const {
    for (const ValueInfo& input : inBindingOrder(inputs_)) {
      if (!isFed(feeds_.values, input.name)) return input;
    }
    fail(Status::BadInput, "input.count", "'{}' is one file too many: the model's inputs are {}", path.string(),
         namesOf(inputs_));
  }

  void addByPosition(const Path& path) {
    if (path.extension() != ".npz") return addFrom(path, nextInput(path));
    const ValueStore archive(path);
    for (const StoredValue& array : archive.values()) {
      // NumPy gives such names to the arrays that it is given without any.
      if (archive.values().size() > 1 && !array.name.starts_with("arr_")) failForUnknownInput(array.name, inputs_);
      add(array, nextInput(path), false);
    }
  }

  const Arguments& arguments_;
  const std::vector<ValueInfo>& inputs_;
  const InputShapes& shapes_;
  GivenInputs feeds_;
};

// Makes up the inputs that are not fed. A symbol keeps the size that a feed or --shape gives it anywhere.
void addRandomFeeds(std::vector<NamedValue>& feeds, const std::vector<ValueInfo>& inputs, InputShapes shapes,
                    std::uint64_t seed) {
  for (const auto& [name, value] : feeds) {
    if (value.isTensor()) shapes[name] = value.tensor().shape();
  }
  std::map<std::string, Index> symbols;
  for (const auto& [name, shape] : shapes) {
    const ValueInfo* const input = findNamed(inputs, name);
    if (input == nullptr) failForUnknownInput(name, inputs);
    for (std::size_t axis = 0; input->shape && axis < std::min(shape.size(), input->shape->size()); ++axis) {
      symbols[(*input->shape)[axis].symbol] = shape[axis];
    }
  }
  symbols.erase("");

  for (std::uint64_t position = 0; position < inputs.size(); ++position) {
    const ValueInfo& input = inputs[position];
    if (input.hasDefault || isFed(feeds, input.name)) continue;
    if (input.keyType != DType::Undefined)
      fail(Status::BadInput, "input.missing", "input '{}' is a map, which cannot be made up: give it with -i",
           input.name);
    const auto [entry, isOpen] = shapes.try_emplace(input.name);
    if (isOpen && !input.shape)
      fail(Status::BadInput, "usage.shape", "input '{}' has no declared rank: give --shape", input.name);
    for (const auto& [size, symbol] : isOpen&& input.shape ? *input.shape : std::vector<Dimension>()) {
      entry->second.push_back(size.value_or(symbols.contains(symbol) ? symbols[symbol] : 1));
    }
    Value value = randomTensor(input.dtype, entry->second, seed, position);
    for (const Container container : input.containers) {
      if (container == Container::Sequence) value = Value::Sequence{value};
    }
    feeds.push_back({input.name, value});
  }
}

}  // namespace

GivenInputs feedsOf(const Arguments& arguments, const std::vector<ValueInfo>& inputs) {
  const InputShapes shapes = parseShapes(arguments.shapes);
  for (const auto& [name, shape] : shapes) {
    if (findNamed(inputs, name) == nullptr) failForUnknownInput(name, inputs);
  }
  GivenInputs feeds = FeedReader(arguments, inputs, shapes).read();
  for (const auto& [name, value] : feeds.values) {
    const auto given = shapes.find(name);
    if (given == shapes.end() || !value.isTensor() || value.tensor().shape() == given->second) continue;
    fail(Status::BadInput, "usage.shape", "--shape gives '{}' the shape {}, but its file has {}", name,
         toText(given->second), toText(value.tensor().shape()));
  }
  if (arguments.seed) addRandomFeeds(feeds.values, inputs, shapes, *arguments.seed);
  return feeds;
}

std::vector<Arguments> samplesOf(const Arguments& arguments, const std::vector<ValueInfo>& inputs) {
  constexpr std::uint64_t kMostSamples = 100'000;
  if (arguments.samples == 0 || arguments.samples > kMostSamples)
    fail(Status::BadInput, "usage.samples", "--samples must be from 1 to {}", kMostSamples);
  const auto needed = std::ranges::count(inputs, false, &ValueInfo::hasDefault);
  const auto isWhole = [&](const std::string& path) {
    if (!is_directory(Path(path)) && !path.ends_with(".npz")) return needed == 1 && is_regular_file(Path(path));
    return std::ssize(ValueStore(path).values()) >= needed;
  };
  std::vector<std::string> sources;
  for (const std::string& path : arguments.inputs) {
    const std::size_t before = sources.size();
    for (int i = 0; is_directory(Path(path) / fmt::format("test_data_set_{}", i)); ++i)
      sources.push_back(Path(path) / fmt::format("test_data_set_{}", i));
    if (sources.size() == before) sources.push_back(path);
  }
  Arguments one = arguments;
  one.inputs = sources;
  std::vector<Arguments> samples;
  if (sources.size() > 1 && std::ranges::all_of(sources, isWhole)) {
    for (const std::string& source : sources) {
      one.inputs = {source};
      samples.push_back(one);
    }
    return samples;
  }
  for (std::uint64_t i = 0; i < arguments.samples; ++i) {
    if (arguments.seed) one.seed = *arguments.seed + i;
    samples.push_back(one);
  }
  return samples;
}

}  // namespace goldref::cli
