#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "cli/commands.h"
#include "core/fail.h"
#include "numeric/simd/targets.h"

namespace goldref::cli {
namespace {

constexpr auto kExitStatuses =
    "Exit status: 0 fine, 1 results differ, 2 bad usage or unreadable file, 3 invalid, 4 unsupported, 5 unpredictable.";

std::uint64_t parseSeed(const std::string& text) {
  std::uint64_t seed = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seed);
  if (error != std::errc() || end != text.data() + text.size()) {
    throw CLI::ValidationError("--random-inputs",
                               "the seed must be a whole number from 0 to 2^64 - 1, not '" + text + "'");
  }
  return seed;
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", fmt::format("goldref {}", version()));
    app_.footer(kExitStatuses);
    app_.require_subcommand(0, 1);

    CLI::App& validate =
        command("validate", "Check a model against the specification, and list every fault", validateCommand);
    addModel(validate);
    validate.add_flag("--json", arguments_.json, "Print the verdict and the faults as JSON");

    CLI::App& run = command("run", "Evaluate a model, and write its outputs and a manifest", runCommand);
    addModel(run);
    CLI::Option* const inputs =
        run.add_option("-i,--input", arguments_.inputs,
                       "An .npy or .pb file, bound by NAME or else in graph order; or a test_data_set_N folder")
            ->type_name("[NAME=]FILE|DIR");
    run.add_option_function<std::string>(
           "--random-inputs", [this](const std::string& text) { arguments_.seed = parseSeed(text); },
           "Make up the inputs that -i does not give. Open dimensions are 1, unless --shape sets them")
        ->type_name("SEED");
    inputs->take_all();
    run.add_option("-o,--output", arguments_.output, "The folder for the outputs and manifest.json")
        ->type_name("DIR")
        ->required();
    run.add_option_function<std::string>(
           "--format",
           [this](const std::string& name) { arguments_.format = name == "pb" ? FileFormat::Pb : FileFormat::Npy; },
           "The format of the tensor files (default: npy)")
        ->check(CLI::IsMember({"npy", "pb"}));

    CLI::App& test =
        command("test", "Run ONNX test cases, and compare the outputs with the expected ones", testCommand);
    test.add_option("PATH", arguments_.paths, "A folder with model.onnx and test_data_set_N, or any folder above such")
        ->required();

    CLI::App& ops = command("ops", "List the operators that goldref evaluates", opsCommand);
    ops.add_flag("--json", arguments_.json, "List every ONNX operator as JSON, the unsupported ones too");
  }

  int execute(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : static_cast<int>(Status::BadInput);
    }
    for (const std::string& library : arguments_.plugins) arguments_.options.plugins.emplace_back(library);
    if (chosen_ != nullptr) return static_cast<int>(chosen_(arguments_));
    fmt::print(stderr, "{}", app_.help());
    return static_cast<int>(Status::BadInput);
  }

 private:
  using Command = Status (*)(const Arguments&);

  CLI::App& command(const std::string& name, const std::string& description, Command action) {
    CLI::App& added = *app_.add_subcommand(name, description)->callback([this, action] { chosen_ = action; });
    const auto common = [](CLI::Option* option) { return option->group("Common options"); };
    common(added.add_option("--threads", arguments_.options.threads,
                            "How many threads to use (default: one per CPU). No result depends on it"))
        ->type_name("N");
    common(added.add_flag("--strict", arguments_.options.strict,
                          "Refuse even the violations whose meaning is not in doubt"));
    common(added.add_option("--plugin", arguments_.plugins, "A shared library of custom operators"))
        ->type_name("LIB")
        ->allow_extra_args(false);
    common(added.add_option_function<std::string>("--simd", simd::useTarget,
                                                  "Use this instruction set, such as AVX2. No result depends on it"))
        ->type_name("TARGET");
    return added;
  }

  void addModel(CLI::App& command) {
    command.add_option("MODEL", arguments_.model, "An ONNX model: binary, or text in an .onnxtxt file")->required();
    command.add_option("--shape", arguments_.shapes, "The shape of an input that the model leaves open")
        ->type_name("NAME=1x3x224x224")
        ->allow_extra_args(false);
  }

  CLI::App app_{"A reference interpreter for neural-network graphs, with correctly rounded results.", "goldref"};
  Arguments arguments_;
  Command chosen_ = nullptr;
};

}  // namespace

void report(const std::vector<Diagnostic>& diagnostics) {
  for (const Diagnostic& diagnostic : diagnostics) fmt::print(stderr, "{}\n", diagnostic.text());
}

}  // namespace goldref::cli

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only if standard error is closed
  using goldref::Status;
  std::vector<goldref::Diagnostic> faults;
  try {
    const int status = goldref::cli::CommandLine().execute(argc, argv);
    if (std::fflush(stdout) != 0) goldref::fail(Status::BadInput, "file.write", "cannot write to standard output");
    return status;
  } catch (const goldref::Error& error) {
    faults = error.diagnostics();
  } catch (const std::bad_alloc&) {
    faults = {{Status::Unsupported, "limit.memory", "out of memory"}};
  } catch (const std::exception& error) {
    faults = {{Status::BadInput, "system", error.what()}};
  }
  goldref::cli::report(faults);
  return static_cast<int>(statusOf(faults));
}
