#include "cli/commands.h"
#include "cli/interruption.h"
#include "cli/progress.h"
#include "io/json.h"

namespace goldref::cli {

Status genCommand(const Arguments& arguments) {
  gen::SuiteOptions options = arguments.suite;
  options.threads = arguments.options.threads;
  const Interruption interruption;
  Progress progress;
  const Json suite = gen::writeSuite(arguments.output, options, [&](Index done, Index total) {
    Interruption::check();
    progress.show("operator", done, total);
  });
  progress.clear();
  fmt::print("{}", arguments.json ? textOf(suite) : gen::coverageText(suite));
  return Status::Ok;
}

}  // namespace goldref::cli
