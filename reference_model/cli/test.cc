#include "cli/commands.h"
#include "cli/interruption.h"
#include "cli/progress.h"
#include "verif/suite/results_file.h"
#include "verif/suite/runner.h"
#include "verif/suite/summary.h"

namespace goldref::cli {
namespace {

// Where pip has installed the command, the environment's own lies beside it.
std::string usualPython() {
  const Path beside = std::filesystem::read_symlink("/proc/self/exe").replace_filename("python3");
  return exists(beside) ? beside.string() : "python3";
}

Results runCases(const Arguments& arguments) {
  const TestOptions& test = arguments.test;
  Subject subject = test.subject;
  subject.options = arguments.options;
  if (subject.python.empty() && !subject.backend.empty()) subject.python = usualPython();
  const Shard shard = Shard::parse(test.shard);
  const std::vector<Path> all = findCases(arguments.paths);
  std::vector<Path> cases = shard.partOf(all);
  const std::size_t total = cases.size();

  const std::string settings =
      fmt::format("numerics {}{}{}", subject.options.numerics, subject.options.strict ? ", strict" : "",
                  test.subject.python.empty() ? "" : ", python " + test.subject.python);
  Results results{{subject.name(), settings, shard, std::ssize(all), test.results.empty() ? "" : digestOfSuite(all)},
                  {}};
  if (test.resumes) results.cases = resumableResults(test.results, results.header, cases);
  std::set<std::string> done;
  for (const CaseResult& result : results.cases) done.insert(result.path);
  std::erase_if(cases, [&](const Path& path) { return done.contains(path); });
  std::optional<ResultsFile> file;
  if (!test.results.empty()) file.emplace(test.results, results);

  const Interruption interruption;
  Progress progress;
  const auto take = [&](CaseResult& result) {
    if (file) {
      result.digest = digestOfCase(result.path);
      file->add(result);
    }
    progress.show("case", results.cases.size(), total);
    results.cases.push_back(std::move(result));
  };
  Runner(subject, test.jobs == 0 ? arguments.options.threads : test.jobs).run(cases, take, [] {
    Interruption::check();
  });
  return results;
}

}  // namespace

Status testCommand(const Arguments& arguments) {
  const TestOptions& test = arguments.test;
  const KnownFailures known = test.knownFailures.empty() ? KnownFailures() : KnownFailures(test.knownFailures);
  // A long run is not to be lost to a misspelt folder.
  for (const Path file : {test.junit, test.savedFailures, arguments.page}) {
    if (file.has_parent_path() && !is_directory(file.parent_path()))
      fail(Status::BadInput, "file.write", "cannot write '{}': its folder does not exist", file.string());
  }
  Results results = test.merges ? mergedResults(arguments.paths) : runCases(arguments);
  if (test.merges && !test.results.empty()) std::ignore = ResultsFile(test.results, results);
  const Summary summary(results.header.subject, std::move(results.cases), known);
  fmt::print("{}", arguments.json ? textOf(summary.json()) : summary.text());
  if (!test.junit.empty()) replaceFile(test.junit, summary.junit());
  if (!test.savedFailures.empty()) replaceFile(test.savedFailures, summary.failureList());
  if (!arguments.page.empty()) replaceFile(arguments.page, summary.page());
  return summary.status();
}

}  // namespace goldref::cli
