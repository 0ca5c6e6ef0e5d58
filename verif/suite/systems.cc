#include "verif/suite/systems.h"

#include "graph/executor.h"
#include "io/json.h"
#include "io/value_files.h"
#include "load/load.h"
#include "verif/dump.h"
#include "verif/suite/child.h"

namespace goldref {
namespace {

using enum Answer::Kind;

constexpr std::string_view kBackendWorker =
#include "backend_worker.inc"
    ;

constexpr std::size_t kLongestMessage = 600;
constexpr double kSecondsToImport = 600;

class Goldref final : public System {
 public:
  explicit Goldref(Options options) : options_(std::move(options)) {}

  Answer run(const CaseFolder& testCase, const Path& dataSet, FunctionRef<void()> tick) override {
    Options options = options_;
    options.strict = options.strict || testCase.note().isInvalid;
    try {
      const Executor executor(loadRunnableModel(testCase.model(), options).graph, options.threads);
      const auto progress = [&](const Origin&, std::size_t, std::size_t) { tick(); };
      RunResult result = executor.run(readDataSet(dataSet, "input", executor.inputs()), {.progress = progress});
      Answer answer{Outputs, result.unpredictable.empty() ? "" : result.unpredictable.front().text(),
                    executor.outputs()};
      for (NamedValue& output : result.outputs) answer.outputs.push_back(std::move(output.value));
      return answer;
    } catch (const Error& error) {
      if (error.status() != Status::Invalid && error.status() != Status::Unsupported) throw;
      return {error.status() == Status::Invalid ? Invalid : Unsupported, error.what()};
    }
  }

 private:
  Options options_;
};

// Runs in other processes, and leaves its outputs in a folder.
class External : public System {
 public:
  explicit External(Subject subject) : subject_(std::move(subject)) {
    std::string pattern = (std::filesystem::temp_directory_path() / "goldref-XXXXXX").string();
    if (mkdtemp(pattern.data()) == nullptr)
      fail(Status::BadInput, "test.start", "cannot make '{}': {}", pattern, std::generic_category().message(errno));
    scratch_ = absolute(Path(pattern));
  }
  External(const External&) = delete;
  External& operator=(const External&) = delete;
  ~External() override {
    std::error_code ignored;
    remove_all(scratch_, ignored);
  }

  Answer run(const CaseFolder& testCase, const Path& dataSet, FunctionRef<void()> tick) final {
    const Path folder = scratch_ / "outputs";
    remove_all(folder);
    create_directory(folder);
    writeFile(log(), {});
    Answer answer = ask({absolute(testCase.model()), absolute(dataSet), folder}, tick);
    if (answer.kind != Outputs || testCase.note().isInvalid) return answer;
    for (const GraphOutput& output : loadModel(testCase.model(), subject_.options).graph.outputs)
      answer.declared.push_back(output.info);
    try {
      answer.outputs = outputsIn(folder, answer.declared);
    } catch (const Error& error) {
      return {Garbled, error.diagnostics().front().message};
    }
    return answer;
  }

 protected:
  // The paths are of the model, the inputs and the outputs.
  virtual Answer ask(const std::vector<std::string>& paths, FunctionRef<void()> tick) = 0;

  [[nodiscard]] const Subject& subject() const { return subject_; }
  [[nodiscard]] const Path& scratch() const { return scratch_; }
  [[nodiscard]] Path log() const { return scratch_ / "log"; }

  [[nodiscard]] std::string lastWords() const {
    const MappedFile file = mapFile(log());
    const std::string_view text = file.bytes.substr(0, file.bytes.find_last_not_of(" \r\n") + 1);
    return std::string(text.substr(text.size() - std::min(text.size(), kLongestMessage)));
  }

  [[nodiscard]] Answer answerTo(const Child::Event& end, Answer::Kind forExit) const {
    if (end.kind == Child::Event::Kind::Timeout) return {TimedOut, fmt::format("no answer in {} s", subject_.timeout)};
    const bool isExit = end.kind == Child::Event::Kind::Exit;
    const std::string words = lastWords();
    return {isExit ? forExit : Crashed,
            fmt::format("{} {}{}{}", isExit ? "exit status" : "signal", end.number, words.empty() ? "" : ": ", words)};
  }

 private:
  static std::vector<Value> outputsIn(const Path& folder, const std::vector<ValueInfo>& declared) {
    std::vector<Value> values;
    if (!is_directory(folder) || is_empty(folder)) return values;
    for (std::size_t i = 0; i < declared.size() && !exists(folder / "manifest.json"); ++i) {
      Path file = folder / fmt::format("output_{}.pb", i);
      if (!exists(file) && !exists(file.replace_extension(".npy"))) break;
      values.push_back(readValueFile(file, declared[i]).value);
    }
    if (!values.empty()) return values;
    const Dump dump = dumpAt(folder);
    for (const ValueInfo& output : declared) {
      if (const std::optional<std::string> name = dump.find(output.name))
        values.push_back(dump.read(*name, TensorInfo::of(output)));
    }
    return values;
  }

  Subject subject_;
  Path scratch_;
};

class Command final : public External {
 public:
  using External::External;

 private:
  // A name that the shell could take for code stays out of the command, and a link stands in for it.
  [[nodiscard]] std::string plainPath(const Path& path, const std::string& role) const {
    const auto isPlain = [](const std::string& text) {
      return std::ranges::all_of(
          text, [](unsigned char c) { return std::isalnum(c) != 0 || std::string_view("/._-+@").contains(c); });
    };
    if (isPlain(path)) return path;
    if (!isPlain(scratch()))
      fail(Status::BadInput, "test.start", "set TMPDIR to a folder with a plainer name than '{}'", scratch().string());
    // Weights may lie beside a model.
    const Path link = scratch() / role;
    remove_all(link);
    create_directory_symlink(is_directory(path) ? path : path.parent_path(), link);
    if (is_directory(path)) return link;
    if (!isPlain(path.filename()))
      fail(Status::BadInput, "test.data", "a command cannot be given a model named '{}'", path.filename().string());
    return link / path.filename();
  }

  [[nodiscard]] std::string scriptFor(const std::vector<std::string>& paths) const {
    std::string script = subject().command;
    std::string all;
    for (int i = 0; const std::string role : {"model", "inputs", "outputs"}) {
      const std::string path = plainPath(paths[i++], role);
      for (std::size_t at = 0; (at = script.find('{' + role + '}')) != std::string::npos;)
        script.replace(at, role.size() + 2, path);
      all += ' ' + path;
    }
    return script == subject().command ? script + all : script;
  }

  Answer ask(const std::vector<std::string>& paths, FunctionRef<void()> tick) override {
    // The outer shell holds the channel open for as long as the command runs.
    Child child({"/bin/sh", "-c", R"(sh -c "$1" 3>&-; exit)", "sh", scriptFor(paths)}, log());
    const Child::Event end = child.await(subject().timeout, tick);
    if (end.kind != Child::Event::Kind::Exit) return answerTo(end, Failed);
    // These are the shell's statuses for a program that it cannot run, and for one that a signal ended.
    if (end.number == 126 || end.number == 127) {
      if (lastWords().starts_with("sh: "))
        fail(Status::BadInput, "test.start", "cannot run the command: {}", lastWords());
      return answerTo(end, Crashed);
    }
    if (end.number > 128 && end.number <= 128 + 64)
      return answerTo({Child::Event::Kind::Signal, end.number - 128}, Failed);
    const auto status = static_cast<Status>(end.number);
    if (status == Status::Ok || (status == Status::Unpredictable && exists(Path(paths[2]) / "manifest.json")))
      return {Outputs};
    return answerTo(end, status == Status::Invalid ? Invalid : status == Status::Unsupported ? Unsupported : Failed);
  }
};

// One process serves case after case, until it dies or hangs.
class Backend final : public External {
 public:
  using External::External;

 private:
  Answer ask(const std::vector<std::string>& paths, FunctionRef<void()> tick) override {
    std::unique_ptr<Child> worker = worker_ ? std::move(worker_) : start(tick);
    std::string request;
    for (const std::string& path : paths) request += path + '\0';
    worker->send(request);
    const Child::Event event = worker->await(subject().timeout, tick);
    if (event.kind != Child::Event::Kind::Line) return answerTo(event, Crashed);
    worker_ = std::move(worker);
    const Json reply = Json::parse(event.line);
    const Answer::Kind kind = reply[0] == "outputs" ? Outputs : reply[0] == "garbled" ? Garbled : Refused;
    return {kind, reply[1].get<std::string>().substr(0, kLongestMessage)};
  }

  std::unique_ptr<Child> start(FunctionRef<void()> tick) {
    auto worker = std::make_unique<Child>(
        std::vector<std::string>{subject().python, "-c", std::string(kBackendWorker), subject().backend}, log());
    if (worker->await(kSecondsToImport, tick).kind != Child::Event::Kind::Line)
      fail(Status::BadInput, "test.start", "'{}' cannot load the backend '{}': {}", subject().python, subject().backend,
           lastWords());
    return worker;
  }

  std::unique_ptr<Child> worker_;
};

}  // namespace

std::string Subject::name() const { return isGoldref() ? "goldref" : command + backend; }

std::unique_ptr<System> systemFor(const Subject& subject) {
  if (subject.isGoldref()) return std::make_unique<Goldref>(subject.options);
  if (subject.backend.empty()) return std::make_unique<Command>(subject);
  return std::make_unique<Backend>(subject);
}

}  // namespace goldref
