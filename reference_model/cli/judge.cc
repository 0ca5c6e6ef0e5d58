// The commands `check` and `diff`.
#include <algorithm>

#include "cli/commands.h"
#include "cli/feeds.h"
#include "cli/progress.h"
#include "core/fail.h"
#include "graph/feeds.h"
#include "load/load.h"
#include "verif/diff/diff.h"
#include "verif/report/report.h"

namespace goldref::cli {
namespace {

// Both models are validated, even if the first has faults.
std::vector<Graph> loadAll(const std::vector<std::string>& paths, const std::vector<Options>& options, Report& report) {
  std::vector<Graph> graphs;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    LoadedModel model = loadModel(paths[i], options[i]);
    for (Diagnostic& diagnostic : model.diagnostics) {
      if (paths.size() > 1) diagnostic.message = fmt::format("in '{}': {}", paths[i], diagnostic.message);
      report.diagnostics.push_back(std::move(diagnostic));
    }
    graphs.push_back(std::move(model.graph));
  }
  if (!std::ranges::all_of(report.diagnostics, &Diagnostic::tolerated)) graphs.clear();
  return graphs;
}

Status publish(const Arguments& arguments, Report findings, FunctionRef<void(Report&, const ProgressCallback&)> find) {
  try {
    Progress progress;
    find(findings, [&](const Origin&, std::size_t done, std::size_t total) { progress.show("node", done, total); });
  } catch (const Error& error) {
    findings.findings = {};
    findings.diagnostics.insert(findings.diagnostics.end(), error.diagnostics().begin(), error.diagnostics().end());
  }
  report(findings.diagnostics);
  const Json json = findings.json();
  const bool isJudged = json["verdict"] != "error";
  if (isJudged && !arguments.page.empty()) replaceFile(arguments.page, pageOf(json));
  if (arguments.json || isJudged) fmt::print("{}", arguments.json ? textOf(json) : tableOf(json));
  return findings.status();
}

}  // namespace

Status checkCommand(const Arguments& arguments) {
  std::vector<std::string> subjects = arguments.against;
  subjects.insert(subjects.begin(), arguments.model);
  return publish(arguments, {Report::Command::Check, subjects}, [&](Report& report, const ProgressCallback& progress) {
    std::vector<Graph> graphs = loadAll({arguments.model}, {arguments.options}, report);
    if (graphs.empty()) return;
    const Checker checker(std::move(graphs[0]), Overrides(arguments.allowed), arguments.options.threads);
    const InputList inputs(checker.graph());
    std::vector<Arguments> samples = samplesOf(arguments, inputs.infos());
    const bool takesInputsFromDumps = arguments.inputs.empty() && !arguments.seed;
    if (takesInputsFromDumps) samples.resize(arguments.against.size(), arguments);
    if (samples.size() != arguments.against.size()) {
      fail(Status::BadInput, "usage.samples", "there are {} samples of inputs, but --against is given {} times",
           samples.size(), arguments.against.size());
    }
    for (std::size_t i = 0; i < samples.size(); ++i) {
      const Dump dump = dumpAt(arguments.against[i], arguments.encoding.value_or(Encoding()));
      if (takesInputsFromDumps) samples[i].inputs = {arguments.against[i]};
      report.findings.add(checker.check(feedsOf(samples[i], inputs.infos()).values, dump, progress));
    }
  });
}

Status diffCommand(const Arguments& arguments) {
  const std::vector paths{arguments.model, arguments.secondModel};
  return publish(arguments, {Report::Command::Diff, paths}, [&](Report& report, const ProgressCallback& progress) {
    std::vector<Graph> graphs = loadAll(paths, {arguments.options, arguments.options}, report);
    if (graphs.empty()) return;
    const Differ differ(std::move(graphs[0]), std::move(graphs[1]), Overrides(arguments.allowed),
                        arguments.options.threads);
    const InputList inputs(differ.first());
    for (const Arguments& sample : samplesOf(arguments, inputs.infos()))
      report.findings.add(differ.diff(feedsOf(sample, inputs.infos()).values, progress));
  });
}

}  // namespace goldref::cli
