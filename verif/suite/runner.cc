#include "verif/suite/runner.h"

#include <mutex>

#include "core/workers.h"
#include "verif/jobs.h"

namespace goldref {
namespace {

Outcome outcomeOf(Answer::Kind kind, bool expectsRefusal) {
  switch (kind) {
    case Answer::Kind::Outputs: return expectsRefusal ? Outcome::InvalidAccepted : Outcome::Pass;
    case Answer::Kind::Garbled: return expectsRefusal ? Outcome::InvalidAccepted : Outcome::WrongResult;
    case Answer::Kind::Invalid: return expectsRefusal ? Outcome::Pass : Outcome::WrongResult;
    case Answer::Kind::Unsupported: return Outcome::Unsupported;
    case Answer::Kind::Refused: return expectsRefusal ? Outcome::Pass : Outcome::Unsupported;
    case Answer::Kind::Failed: return expectsRefusal ? Outcome::Pass : Outcome::Crash;
    case Answer::Kind::Crashed: return Outcome::Crash;
    case Answer::Kind::TimedOut: return Outcome::Timeout;
  }
  std::unreachable();
}

}  // namespace

Runner::Runner(Subject subject, int jobs) : subject_(std::move(subject)), systems_(Workers(jobs).threads()) {}

CaseResult Runner::resultOf(System& system, const Path& folder, FunctionRef<void()> tick) const {
  CaseResult result{folder.lexically_normal().string(), folder.string()};
  try {
    const CaseFolder testCase(folder);
    const CaseNote& note = testCase.note();
    result = {note.name.empty() ? result.name : note.name,
              result.path,
              {},
              note.op,
              note.dtype,
              note.rule,
              note.isInvalid,
              note.traits,
              testCase.size()};
    // What goldref generated on any machine, it must give bit for bit.
    const bool needsBits = subject_.isGoldref() && subject_.options.numerics == "exact";
    for (const Path& dataSet : testCase.dataSets()) {
      const Answer answer = system.run(testCase, dataSet, tick);
      result.outcome = outcomeOf(answer.kind, note.isInvalid);
      if (result.outcome == Outcome::WrongResult)
        result.kind = answer.kind == Answer::Kind::Invalid ? "refusal" : "files";
      if (result.outcome != Outcome::Pass) {
        result.message = result.outcome == Outcome::InvalidAccepted ? note.reason : answer.message;
        break;
      }
      if (note.isInvalid) continue;
      if (const std::optional<Wrong> wrong = testCase.judge(dataSet, answer.declared, answer.outputs, needsBits)) {
        result.outcome = Outcome::WrongResult;
        result.kind = wrong->kind;
        result.message = fmt::format("{} [{}]{}{}", wrong->message, "test.output", answer.message.empty() ? "" : "\n",
                                     answer.message);
        break;
      }
    }
  } catch (const Error& error) {
    const std::string& rule = error.diagnostics().front().rule;
    if (error.status() == Status::Interrupted || rule == "test.start" || rule == "file.write") throw;
    result.outcome = Outcome::Unreadable;
    result.message = error.what();
  }
  return result;
}

void Runner::run(const std::vector<Path>& cases, FunctionRef<void(CaseResult&)> take, FunctionRef<void()> tick) {
  Subject subject = subject_;
  if (cases.size() > 1 && systems_.size() > 1) subject.options.threads = 1;
  std::mutex mutex;
  const auto runCase = [&](int job, Index task, const std::stop_token& stop) {
    if (!systems_[job]) systems_[job] = systemFor(subject);
    CaseResult result = resultOf(*systems_[job], cases[task], [&] {
      if (stop.stop_requested()) fail(Status::Interrupted, "run.interrupted", "the run has ended");
    });
    const std::scoped_lock lock(mutex);
    take(result);
  };
  forEachTask(static_cast<int>(systems_.size()), std::ssize(cases), runCase, tick);
}

}  // namespace goldref
