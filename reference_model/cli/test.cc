#include <map>

#include "cli/commands.h"
#include "cli/progress.h"
#include "verif/suite.h"

namespace goldref::cli {

Status testCommand(const Arguments& arguments) {
  std::vector<Path> cases;
  for (const std::string& path : arguments.paths) std::ranges::copy(findCases(path), std::back_inserter(cases));

  std::map<std::string_view, int> counts;
  std::vector<Diagnostic> all;
  Progress progress;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    progress.show("case", i, cases.size());
    const std::vector<Diagnostic> findings = runCase(cases[i], arguments.options);
    const Status status = statusOf(findings);
    std::string_view verdict = status == Status::Ok ? "passed" : "failed";
    if (status == Status::Unsupported) verdict = "unsupported";
    ++counts[verdict];
    progress.clear();
    fmt::print("{:<11} {}\n", verdict, cases[i].string());
    for (const Diagnostic& finding : findings) fmt::print("    {}\n", finding.text());
    all.insert(all.end(), findings.begin(), findings.end());
  }
  fmt::print("{} passed, {} failed, {} unsupported\n", counts["passed"], counts["failed"], counts["unsupported"]);
  return statusOf(all);
}

}  // namespace goldref::cli
