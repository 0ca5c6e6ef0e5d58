#include "python/judges.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <set>

#include "graph/feeds.h"
#include "load/load.h"
#include "python/calls.h"
#include "verif/diff/diff.h"
#include "verif/report/report.h"

namespace goldref::python {
namespace {

using Texts = std::vector<std::string>;

Graph graphOf(nb::handle model, const Options& options) {
  LoadedModel loaded = withModel(model, [&](const ModelSource& source) { return loadRunnableModel(source, options); });
  warn(loaded.diagnostics, "ModelWarning");
  return std::move(loaded.graph);
}

// A path, or a dict of arrays. That and `keep` must outlive the dump.
Dump dumpOf(nb::handle tensors, std::vector<nb::object>& keep) {
  if (!nb::isinstance<nb::dict>(tensors)) return dumpAt(nb::cast<std::filesystem::path>(tensors));
  Dump dump;
  for (const auto& [name, array] : nb::borrow<nb::dict>(tensors)) dump.names.push_back(textOf(name));
  dump.find = [names = std::set(dump.names.begin(), dump.names.end())](const std::string& name) {
    return names.contains(name) ? std::optional(name) : std::nullopt;
  };
  dump.read = [tensors, &keep](const std::string& name, const TensorInfo& expected) {
    const nb::gil_scoped_acquire lock;
    return valueOf(tensors[toPython(name)], declarationOf(name, expected), keep);
  };
  return dump;
}

std::string check(nb::handle model, const nb::iterable& samples, const Texts& subjects, const Texts& allow,
                  std::optional<int> threads, nb::handle numerics, const nb::iterable& plugins) {
  const Options options = optionsOf(threads, false, plugins, numerics);
  const Checker checker(graphOf(model, options), Overrides(allow), options.threads);
  const InputList inputs(checker.graph());
  Report report{Report::Command::Check, subjects};
  for (const nb::handle sample : samples) {
    std::vector<nb::object> keep{sample[0], sample[1]};
    const Dump dump = dumpOf(keep[1], keep);
    const std::vector<NamedValue> feeds = feedsOf(keep[0], inputs.infos(), keep);
    const nb::gil_scoped_release unlock;
    report.findings.add(checker.check(feeds, dump, SignalCheck()));
  }
  return goldref::textOf(report.json());
}

std::string diff(nb::handle first, nb::handle second, const nb::iterable& samples, const Texts& subjects,
                 const Texts& allow, std::optional<int> threads, const nb::iterable& plugins) {
  const Options options = optionsOf(threads, false, plugins, nb::none());
  Graph a = graphOf(first, options);
  const Differ differ(std::move(a), graphOf(second, options), Overrides(allow), options.threads);
  const InputList inputs(differ.first());
  Report report{Report::Command::Diff, subjects};
  for (const nb::handle sample : samples) {
    std::vector<nb::object> keep;
    const std::vector<NamedValue> feeds = feedsOf(sample, inputs.infos(), keep);
    const nb::gil_scoped_release unlock;
    report.findings.add(differ.diff(feeds, SignalCheck()));
  }
  return goldref::textOf(report.json());
}

}  // namespace

void defineJudges(nb::module_& module) {
  const auto any = nb::arg().none();
  module.def("check", check, any, any, any, any, any, any, any);
  module.def("diff", diff, any, any, any, any, any, any, any);
  module.def("table_of", [](const std::string& report) { return tableOf(Json::parse(report)); });
  module.def("page_of", [](const std::string& report) { return pageOf(Json::parse(report)); });
}

}  // namespace goldref::python
