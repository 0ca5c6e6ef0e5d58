#include <algorithm>
#include <map>

#include "cli/commands.h"
#include "cli/progress.h"
#include "core/fail.h"
#include "core/names.h"
#include "io/random_values.h"
#include "io/results.h"

namespace goldref::cli {
namespace {

bool isFed(const std::vector<NamedValue>& feeds, const std::string& name) {
  return std::ranges::count(feeds, name, &NamedValue::name) != 0;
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

std::vector<NamedValue> readFeeds(const std::vector<std::string>& arguments, const std::vector<ValueInfo>& inputs) {
  std::vector<NamedValue> feeds;
  std::vector<std::string> unnamed;
  for (const std::string& argument : arguments) {
    if (const ValueInfo* const input = inputNamedBy(argument, inputs)) {
      feeds.push_back({input->name, readValueFile(argument.substr(input->name.size() + 1), *input).value});
    } else if (is_directory(Path(argument))) {
      const std::vector<NamedValue> set = readDataSet(argument, "input", inputs);
      if (set.empty() && !std::ranges::all_of(inputs, &ValueInfo::hasDefault)) {
        fail(Status::BadInput, "input.missing", "'{}' holds no input_0.pb or input_0.npy", argument);
      }
      feeds.insert(feeds.end(), set.begin(), set.end());
    } else {
      unnamed.push_back(argument);
    }
  }
  const std::vector<ValueInfo> ordered = inBindingOrder(inputs);
  for (const std::string& file : unnamed) {
    const auto next = std::ranges::find_if(ordered, [&](const ValueInfo& input) { return !isFed(feeds, input.name); });
    if (next == ordered.end()) {
      fail(Status::BadInput, "input.count", "'{}' is one file too many: the model's inputs are {}", file,
           namesOf(inputs));
    }
    feeds.push_back({next->name, readValueFile(file, *next).value});
  }
  return feeds;
}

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

Status runCommand(const Arguments& arguments) {
  if (!arguments.shapes.empty() && !arguments.seed)
    fail(Status::BadInput, "usage.shape", "--shape needs --random-inputs");
  const Session session(arguments.model, arguments.options);
  report(session.warnings());
  RunRecord record{.model = arguments.model,
                   .externalData = session.externalData(),
                   .plugins = arguments.plugins,
                   .inputs = readFeeds(arguments.inputs, session.inputs()),
                   .seed = arguments.seed,
                   .result = {}};
  if (arguments.seed) addRandomFeeds(record.inputs, session.inputs(), parseShapes(arguments.shapes), *arguments.seed);

  Progress progress;
  record.result = session.run(record.inputs, {.progress = [&](const Origin&, std::size_t done, std::size_t total) {
                                progress.show("node", done, total);
                              }});
  progress.clear();
  writeResults(arguments.output, arguments.format, record);
  report(record.result.unpredictable);
  return statusOf(record.result.unpredictable);
}

}  // namespace goldref::cli
