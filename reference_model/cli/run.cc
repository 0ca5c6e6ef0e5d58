#include "cli/commands.h"
#include "cli/dump_patterns.h"
#include "cli/feeds.h"
#include "cli/interruption.h"
#include "cli/progress.h"
#include "core/fail.h"
#include "io/results.h"

namespace goldref::cli {
namespace {

void requireUseFor(const Encoding& encoding, FileFormat written, std::optional<FileFormat> read) {
  if (encoding.wordBits != 0 && written != FileFormat::Hex && read != FileFormat::Hex)
    fail(Status::BadInput, "usage.format", "--word-bits needs --format hex, or a hex input without a manifest");
  if (!isMemoryImage(written) && !read) {
    fail(Status::BadInput, "usage.format",
         "--pack and --layout need --format raw or hex, or such an input without a manifest");
  }
}

bool isRange(const std::string& name, const Value& value) {
  return name.ends_with(kRangeSuffix) && value.isTensor() && value.tensor().dtype() == DType::Int64 &&
         value.tensor().size() == 3;
}

bool belongsToAccumulator(const std::string& name) {
  return name.ends_with(kAccumulatorSuffix) || name.ends_with(kMultiplierSuffix) || name.ends_with(kShiftSuffix);
}

}  // namespace

Status runCommand(const Arguments& arguments) {
  const Session session(arguments.model, arguments.options);
  report(session.warnings());
  GivenInputs feeds = feedsOf(arguments, session.inputs());
  if (arguments.encoding) requireUseFor(*arguments.encoding, arguments.format, feeds.bareFormat);
  RunRecord record{.model = arguments.model,
                   .externalData = session.externalData(),
                   .plugins = arguments.plugins,
                   .numerics = session.numerics(),
                   .inputs = std::move(feeds.values),
                   .seed = arguments.seed,
                   .result = {}};

  const Interruption interruption;
  ResultWriter writer(arguments.output, arguments.format, arguments.encoding.value_or(Encoding()));
  DumpPatterns patterns(arguments.dumps, session.valueNames());
  Progress progress;
  RunOptions options;
  options.progress = [&](const Origin&, std::size_t done, std::size_t total) {
    Interruption::check();
    progress.show("node", done, total);
  };
  const bool showsAccumulators = arguments.options.accumulators;
  if (!arguments.dumps.empty() || showsAccumulators) {
    options.observe = [&](const Origin&, const std::string& name, const Value& value) {
      Interruption::check();
      if (showsAccumulators && isRange(name, value)) {
        return writer.noteRange(name.substr(0, name.size() - kRangeSuffix.size()), value.tensor().elements<Index>());
      }
      if (patterns.match(name) || (showsAccumulators && belongsToAccumulator(name))) writer.dump(name, value);
    };
  }
  record.result = session.run(record.inputs, options);
  progress.clear();
  patterns.requireAllMatched();
  Interruption::check();
  writer.publish(record);
  report(record.result.overflows);
  report(record.result.unpredictable);
  return statusOf(record.result.unpredictable);
}

}  // namespace goldref::cli
