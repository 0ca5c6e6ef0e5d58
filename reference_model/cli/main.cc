#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "cli/commands.h"
#include "core/fail.h"
#include "io/profile.h"
#include "numeric/simd/targets.h"

namespace goldref::cli {
namespace {

constexpr auto kExitStatuses =
    "Exit status: 0 fine, 1 results differ, 2 bad usage or unreadable file, 3 invalid, 4 unsupported, 5 unpredictable.";

// CLI11 would wrap a negative number around.
std::uint64_t parseWholeNumber(const std::string& option, const std::string& text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size())
    throw CLI::ValidationError(option, "it must be a whole number from 0 to 2^64 - 1, not '" + text + "'");
  return number;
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
    addInputs(run);
    run.add_option("-o,--output", arguments_.output, "The folder for the outputs and manifest.json")
        ->type_name("DIR")
        ->required();
    addOutputOptions(run);
    run.add_flag(
        "--accumulators", arguments_.options.accumulators,
        "Also write the sums, multipliers and shifts of each quantized product, and note the bits that it needs");

    addCompareOptions(command("compare", "Compare two tensors, or two folders of them, bit for bit", compareCommand));

    CLI::App& check =
        command("check", "Judge another implementation's tensors, and name the nodes that are wrong", checkCommand);
    addModel(check);
    check
        .add_option("--against", arguments_.against,
                    "Its tensors, for each sample: a run, an .npz file, or a folder of NAME.npy")
        ->type_name("DIR")
        ->required();
    addJudging(check);
    addEncoding(check, "Raw and hex files without a manifest");

    CLI::App& diff = command(
        "diff", "Tell whether the second model is a faithful conversion of the first, and where not", diffCommand);
    addModel(diff);
    diff.add_option("CONVERTED", arguments_.secondModel, "The model to judge")->required();
    addJudging(diff);
    diff.remove_option(diff.get_option("--numerics"));

    addExtractOptions(
        command("extract", "Write one node, with its inputs and outputs, as an ONNX test case", extractCommand));

    addGenOptions(command("gen", "Write a conformance suite for ONNX", genCommand));
    addTestOptions(command("test", "Run ONNX test cases on goldref, a command or a Python backend", testCommand));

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

  void addNumerics(CLI::App& command) {
    command
        .add_option("--numerics", arguments_.options.numerics,
                    "How sums are rounded: a JSON profile, or one of " + presetNames())
        ->type_name("PRESET|FILE");
  }

  void addModel(CLI::App& command) {
    command.add_option("MODEL", arguments_.model, "An ONNX model: binary, or text in an .onnxtxt file")->required();
    command.add_option("--shape", arguments_.shapes, "The shape of an input that the model leaves open")
        ->type_name("NAME=1x3x224x224")
        ->allow_extra_args(false);
    addNumerics(command);
  }

  void addInputs(CLI::App& command) {
    CLI::Option* const inputs =
        command
            .add_option(
                "-i,--input", arguments_.inputs,
                "A tensor file, bound by NAME or else in graph order; or an .npz file, the folder of an earlier "
                "run, or a test_data_set_N folder")
            ->type_name("[NAME=]FILE|DIR");
    command
        .add_option_function<std::string>(
            "--random-inputs",
            [this](const std::string& text) { arguments_.seed = parseWholeNumber("--random-inputs", text); },
            "Make up the inputs that -i does not give. Open dimensions are 1, unless --shape sets them")
        ->type_name("SEED");
    inputs->take_all();
  }

  void addJudging(CLI::App& command) {
    addInputs(command);
    command
        .add_option_function<std::string>(
            "--samples", [this](const std::string& text) { arguments_.samples = parseWholeNumber("--samples", text); },
            "How many samples of random inputs, with seeds from SEED on. Each -i DIR or .npz that has all inputs is "
            "one too")
        ->type_name("N")
        ->needs("--random-inputs");
    command
        .add_option("--allow", arguments_.allowed,
                    "In place of the derived bound: bits, or such as Conv=4ulp or 1e-3rel+1e-6abs")
        ->type_name("[OP=]TOLERANCE")
        ->allow_extra_args(false);
    command.add_flag("--json", arguments_.json, "Print the report as JSON");
    command.add_option("--html", arguments_.page, "Also write the report as a web page")->type_name("FILE");
  }

  void addExtractOptions(CLI::App& extract) {
    addModel(extract);
    extract.add_option("--node", arguments_.node, "Its name, or # and its position")->type_name("NAME")->required();
    addInputs(extract);
    extract.add_option("-o,--output", arguments_.output, "The folder for the case")->type_name("DIR")->required();
    extract.add_option("--against", arguments_.against, "Take the node's inputs from this dump, where it has them")
        ->type_name("DIR")
        ->expected(1);
    addEncoding(extract, "Raw and hex files without a manifest");
  }

  void addGenOptions(CLI::App& gen) {
    gen::SuiteOptions& suite = arguments_.suite;
    gen.add_option("-o,--output", arguments_.output, "The folder for the suite")->type_name("DIR")->required();
    gen.add_option("--op", suite.operators, "Only these operators")->type_name("NAME")->delimiter(',');
    gen.add_option("--dtype", suite.dtypes, "Only the cases that are for these types, such as float16")
        ->type_name("NAME")
        ->delimiter(',');
    const auto setOpsets = [&](const std::string& text) {
      const std::size_t dash = text.find('-');
      const auto opset = [](const std::string& part) {
        return static_cast<int>(std::min<std::uint64_t>(parseWholeNumber("--opset", part), INT32_MAX));
      };
      suite.firstOpset = opset(text.substr(0, dash));
      suite.lastOpset = opset(text.substr(dash + 1));
      if (suite.firstOpset > suite.lastOpset) throw CLI::ValidationError("--opset", "the range ends before it starts");
    };
    gen.add_option_function<std::string>("--opset", setOpsets, "Only models of this opset of ai.onnx, or of a range")
        ->type_name("N|A-B");
    const auto setSize = [&](const std::string& name) {
      suite.size = name == "smoke" ? gen::Size::Smoke : name == "standard" ? gen::Size::Standard : gen::Size::Full;
    };
    gen.add_option_function<std::string>("--size", setSize,
                                         "Each operator; each version, type and rule; or all (the default)")
        ->check(CLI::IsMember({"smoke", "standard", "full"}));
    gen.add_option_function<std::string>(
           "--seed", [&](const std::string& text) { suite.seed = parseWholeNumber("--seed", text); },
           "The same seed gives the same bytes (default: 0)")
        ->type_name("N");
    gen.add_flag("--disputed", suite.withDisputed,
                 "Also cases that are unpredictable, deprecated, or rest on one of several readings");
    gen.add_flag("--json", arguments_.json, "Print the coverage as JSON");
  }

  void addTestOptions(CLI::App& test) {
    TestOptions& options = arguments_.test;
    const auto addText = [&](const std::string& name, std::string& text, const std::string& kind,
                             const std::string& description) {
      return test.add_option(name, text, description)->type_name(kind)->check([](const std::string& given) {
        return given.empty() ? "it is empty" : "";
      });
    };
    test.add_option("PATH", arguments_.paths, "A folder with model.onnx and test_data_set_N, or any folder above such")
        ->required();
    addText("--command", options.subject.command, "CMD",
            "Test this shell command, which gets {model}, {inputs} and {outputs}, or else those paths at its end");
    addText("--backend", options.subject.backend, "MODULE",
            "Test onnxruntime, onnx.reference, or any module that is an onnx.backend")
        ->excludes("--command");
    addText("--python", options.subject.python, "PROGRAM",
            "The interpreter for the backend (default: the python3 beside goldref, or on the PATH)")
        ->needs("--backend");
    test.add_option("--timeout", options.subject.timeout, "For each case of a command or backend (default: 60)")
        ->type_name("SECONDS")
        ->check(CLI::PositiveNumber);
    test.add_option("-j,--jobs", options.jobs, "How many cases run at once (default: as --threads)")->type_name("N");
    addText("--shard", options.shard, "I/N", "Run only the Ith of N parts");
    addText("--results", options.results, "FILE", "Write each result to this file as it comes");
    test.add_flag("--resume", options.resumes, "Skip the cases that --results has already")->needs("--results");
    test.add_flag("--merge", options.merges, "Run nothing: each PATH is the --results of a shard")
        ->excludes("--command", "--backend", "--shard", "--resume");
    addText("--known-failures", options.knownFailures, "FILE",
            "Names or globs of the cases that may fail, one on each line");
    addText("--save-failures", options.savedFailures, "FILE", "Write such a file for this run");
    addText("--junit", options.junit, "FILE", "Also write the results as JUnit XML");
    addText("--html", arguments_.page, "FILE", "Also write a matrix of operators and types as a web page");
    test.add_flag("--json", arguments_.json, "Print every result and group as JSON");
    addNumerics(test);
  }

  void addOutputOptions(CLI::App& run) {
    run.add_option("--dump", arguments_.dumps, "Also write these tensors: inputs, weights or the results of any node")
        ->type_name("all|GLOB")
        ->allow_extra_args(false);
    run.add_option_function<std::string>(
           "--format",
           [this](const std::string& name) { arguments_.format = formatOfFile("x." + name).value_or(FileFormat::Npy); },
           "The format of the tensor files (default: npy)")
        ->check(CLI::IsMember({"npy", "pb", "raw", "hex"}));
    addEncoding(run, "Raw and hex files that are written, or read without a manifest");
  }

  Encoding& encoding() { return arguments_.encoding ? *arguments_.encoding : arguments_.encoding.emplace(); }

  void addEncoding(CLI::App& command, const std::string& group) {
    const auto setWordBits = [this](int bits) {
      if (!isWordWidth(bits))
        throw CLI::ValidationError("--word-bits", fmt::format("it must be a multiple of 8, up to {}", kMaxWordBits));
      encoding().wordBits = bits;
    };
    command.add_option_function<int>("--word-bits", setWordBits, "The bits in a line of hex (default: one element)")
        ->type_name("N")
        ->group(group);
    command.add_flag_callback(
               "--pack", [this] { encoding().isPacked = true; }, "Types below a byte share bytes")
        ->group(group);
    command
        .add_option_function<std::string>(
            "--layout", [this](const std::string& name) { encoding().isChannelsLast = name == "nhwc"; },
            "The order of the axes of tensors of rank 4 (default: nchw, the model's)")
        ->check(CLI::IsMember({"nchw", "nhwc"}))
        ->group(group);
  }

  void addCompareOptions(CLI::App& compare) {
    ComparisonOptions& options = arguments_.comparison;
    compare.add_option("PATH", arguments_.paths, "A, then B: each a tensor file, an .npz file, a run or a folder")
        ->expected(2)
        ->required();
    compare
        .add_option_function<std::string>(
            "--ulp", [&](const std::string& text) { options.allowance.units = parseWholeNumber("--ulp", text); },
            "Allow this distance, in ULP for floats and LSB for integers")
        ->type_name("N");
    const auto addTolerance = [&](const std::string& name, double Tolerance::* part, const std::string& description) {
      const auto set = [&tolerance = options.allowance.tolerance, name, part](double value) {
        if (!(value >= 0)) throw CLI::ValidationError(name, "it must be a number that is not negative");
        Tolerance changed = tolerance.value_or(Tolerance{0, 0});
        changed.*part = value;
        tolerance = changed;
      };
      compare.add_option_function<double>(name, set, description)->type_name("X");
    };
    addTolerance("--rtol", &Tolerance::relative, "Allow |A - B| up to atol + rtol |B| (default: 0)");
    addTolerance("--atol", &Tolerance::absolute, "See --rtol (default: 0)");
    compare.add_flag("--allow-missing", options.allowsMissing, "A tensor that one side lacks is listed, but passes");
    compare.add_flag("--json", arguments_.json, "Print every tensor's verdict as JSON");

    const std::string group = "Raw and hex files without a manifest (default: as the other side)";
    const auto setDType = [&](const std::string& name) {
      options.dtype = dtypeNamed(name).value_or(DType::Undefined);
      if (options.dtype == DType::Undefined) throw CLI::ValidationError("--dtype", "there is no type '" + name + "'");
    };
    compare.add_option_function<std::string>("--dtype", setDType, "The element type, such as int8 or bfloat16")
        ->group(group);
    compare
        .add_option_function<std::string>(
            "--shape", [&](const std::string& text) { options.shape = parseShape(text); }, "The shape, as in the model")
        ->type_name("1x3x224x224")
        ->group(group);
    addEncoding(compare, group);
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
