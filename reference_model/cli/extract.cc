#include "verif/extract.h"

#include "cli/commands.h"
#include "cli/feeds.h"
#include "cli/interruption.h"
#include "cli/progress.h"
#include "graph/feeds.h"
#include "load/load.h"

namespace goldref::cli {
namespace {

void list(const Extraction& extraction) {
  std::vector<std::array<std::string, 3>> rows;
  std::size_t width = 0;
  const auto add = [&](const char* role, const std::vector<CaseValue>& values) {
    for (const CaseValue& value : values) {
      const std::string shape = value.value.isTensor() ? toText(value.value.tensor().shape()) : "";
      const char* const source = extraction.dumped.contains(value.name) ? "  dumped" : "";
      const std::string quoted = fmt::format("{:?}", value.name);
      rows.push_back({role, quoted.substr(1, quoted.size() - 2), value.type.text() + shape + source});
      width = std::max(width, rows.back()[1].size());
    }
  };
  add("input", extraction.values.inputs);
  add("weight", extraction.values.weights);
  add("output", extraction.values.outputs);
  for (const auto& [role, name, type] : rows) fmt::print("{:<6}  {:<{}}  {}\n", role, name, width, type);
}

}  // namespace

Status extractCommand(const Arguments& arguments) {
  const LoadedModel model = loadRunnableModel(arguments.model, arguments.options);
  report(model.diagnostics);
  const NodeCase node(arguments.model, arguments.node);
  std::optional<Dump> dump;
  if (!arguments.against.empty()) dump = dumpAt(arguments.against.front(), arguments.encoding.value_or(Encoding()));
  Arguments sample = arguments;
  if (sample.inputs.empty() && !sample.seed) sample.inputs = arguments.against;

  Progress progress;
  const Extraction extraction =
      extract(model.graph, node, feedsOf(sample, InputList(model.graph).infos()).values, dump ? &*dump : nullptr,
              Workers(arguments.options.threads),
              [&](const Origin&, std::size_t done, std::size_t total) { progress.show("node", done, total); });
  progress.clear();
  const Interruption interruption;
  node.write(arguments.output, extraction.values, [] { Interruption::check(); });
  list(extraction);
  report(extraction.unpredictable);
  return statusOf(extraction.unpredictable);
}

}  // namespace goldref::cli
