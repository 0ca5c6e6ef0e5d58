// Checks functions of one variable on every input of a float type. docs/evidence.md tells how.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <bit>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <optional>

#include "formulas.h"
#include "goldref/goldref.h"
#include "numeric/simd/targets.h"

namespace sweep {
namespace {

// With a formula's magnification of 2^10, this lets each call of libm be wrong by 4 units in the last place.
constexpr double kMargin = 0x1p-40;
constexpr std::uint64_t kBlock = 1U << 15U;  // magnitudes in one run, each with both signs
constexpr std::uint64_t kBlocksPerSave = 256;

struct Single {
  using Code = std::uint32_t;
  static constexpr Code kNan = 0x7fc00000;
  static double valueOf(Code code) { return std::bit_cast<float>(code); }
  static Code nearest(double y) { return std::bit_cast<Code>(static_cast<float>(y)); }
};

template <int MantissaBits>
struct Half {
  using Code = std::uint16_t;
  static constexpr int kUnit = 1 << MantissaBits;
  static constexpr int kInfinity = 0x8000 - kUnit;
  static constexpr int kLowestExponent = 2 - (0x4000 / kUnit);
  static constexpr Code kNan = kInfinity + kUnit / 2;

  static double valueOf(Code code) {
    const int magnitude = code % 0x8000;
    const int binade = std::max(magnitude / kUnit - 1, 0);
    double size = std::ldexp(magnitude - binade * kUnit, binade + kLowestExponent - MantissaBits);
    if (magnitude >= kInfinity) size = magnitude == kInfinity ? HUGE_VAL : NAN;
    return code == magnitude ? size : -size;
  }

  static Code nearest(double y) {
    const double size = std::min(std::abs(y), 0x1p200);
    const int exponent = std::max(std::ilogb(size), kLowestExponent);
    const int steps = static_cast<int>(std::rint(std::ldexp(size, MantissaBits - exponent)));
    return std::min((exponent - kLowestExponent) * kUnit + steps, kInfinity) + (std::signbit(y) ? 0x8000 : 0);
  }
};

// A double that rounds into any narrower float as y does.
double roundedToOdd(const Real& y) {
  const double truncated = mpfr_get_d(y.get(), MPFR_RNDZ);
  const bool isInexact = mpfr_cmp_d(y.get(), truncated) != 0;
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(truncated) | std::uint64_t{isInexact});
}

// Raises the precision until no step rounds, or until all values within 2^32 last places round alike.
template <class Format>
Format::Code nearestByMpfr(const Formula& formula, double x) {
  for (int bits = 128; bits <= 1024; bits *= 2) {
    mpfr_set_default_prec(bits);
    mpfr_clear_flags();
    const Real y = formula.precise(x);
    const Real margin = mpfr_inexflag_p() != 0 ? y * std::ldexp(1, 32 - bits) : 0;
    const auto code = Format::nearest(roundedToOdd(y - margin));
    if (code == Format::nearest(roundedToOdd(y + margin))) return code;
  }
  throw std::runtime_error(fmt::format("MPFR does not decide how the value at {:a} rounds", x));
}

struct Arguments {
  std::vector<std::string> functions;
  std::string type = "float32";
  std::filesystem::path folder;
  std::uint64_t blocks = UINT64_MAX;
  std::optional<std::uint32_t> planted;
};

// What a sweep's file holds.
struct Progress {
  std::uint64_t magnitudes = 0;
  std::uint64_t byMpfr = 0;
};

template <class Format>
class Sweep {
 public:
  Sweep(const Arguments& arguments, const std::string& function, goldref::DType dtype)
      : arguments_(arguments),
        formula_(formulas().at(function)),
        name_(function + "." + arguments.type),
        session_(writeModel(function), {.threads = 1}),
        inputs_(dtype, {2 * kBlock}) {}

  // Goes on from where the last call stopped, and stops at the first block that holds a wrong result.
  bool run() {
    if (std::ifstream file(arguments_.folder / name_); file && !(file >> progress_.magnitudes >> progress_.byMpfr)) {
      throw std::runtime_error("cannot read the progress of " + name_);
    }
    for (std::uint64_t done = 1; done <= arguments_.blocks && progress_.magnitudes < kSignBit; ++done) {
      if (!checkBlock()) return false;
      progress_.magnitudes += kBlock;
      if (done % kBlocksPerSave == 0) save();
    }
    save();
    fmt::print("{}: {} of {} results are right; MPFR judged {}\n", name_, 2 * progress_.magnitudes, 2 * kSignBit,
               progress_.byMpfr);
    return true;
  }

 private:
  using Code = Format::Code;
  static constexpr std::uint64_t kSignBit = std::uint64_t{1} << (8 * sizeof(Code) - 1);

  [[nodiscard]] std::filesystem::path writeModel(const std::string& function) const {
    const std::filesystem::path file = arguments_.folder / (name_ + ".onnxtxt");
    std::ofstream(file) << fmt::format(
        R"(<ir_version: 11, opset_import: ["": 29]> g ({0}[N] x) => ({0}[N] y) {{ y = {1}(x) }})",
        arguments_.type == "float32" ? "float" : arguments_.type,
        function == "Gelu-tanh" ? R"(Gelu<approximate = "tanh">)" : function);
    return file;
  }

  void save() const {
    const std::filesystem::path draft = arguments_.folder / (name_ + ".draft");
    std::ofstream(draft) << progress_.magnitudes << ' ' << progress_.byMpfr << '\n';
    std::filesystem::rename(draft, arguments_.folder / name_);
  }

  Code expectedAt(Code x, double estimate) {
    if (std::isnan(estimate)) return Format::kNan;
    const Code code = Format::nearest(estimate * (1 - kMargin));
    if (code == Format::nearest(estimate * (1 + kMargin))) return code;
    ++progress_.byMpfr;
    return nearestByMpfr<Format>(formula_, Format::valueOf(x));
  }

  bool checkBlock() {
    const std::span<Code> xs = inputs_.elements<Code>();
    for (std::uint64_t i = 0; i < kBlock; ++i) {
      xs[i] = static_cast<Code>(progress_.magnitudes + i);
      xs[kBlock + i] = static_cast<Code>(xs[i] + kSignBit);
    }
    goldref::Tensor outputs = session_.run({{"x", inputs_}}).outputs.at(0).value.tensor();
    const std::span<Code> ys = outputs.elements<Code>();
    if (arguments_.planted) {
      for (std::uint64_t i = 0; i < xs.size(); ++i) ys[i] ^= Code{xs[i] == *arguments_.planted};
    }

    int wrong = 0;
    const auto judge = [&](std::uint64_t i, double estimate) {
      const Code expected = expectedAt(xs[i], estimate);
      if (ys[i] != expected && ++wrong <= 10) report(xs[i], ys[i], expected);
    };
    const auto mirror = static_cast<double>(formula_.symmetry);
    for (std::uint64_t i = 0; i < kBlock; ++i) {
      const double x = Format::valueOf(xs[i]);
      const double estimate = formula_.estimate(x);
      judge(i, estimate);
      judge(kBlock + i, mirror != 0 ? mirror * estimate : formula_.estimate(-x));
    }
    return wrong == 0;
  }

  void report(Code x, Code actual, Code expected) const {
    fmt::print("{}: {:#x} ({}) gives {:#x}, not {:#x}\n", name_, x, Format::valueOf(x), actual, expected);
  }

  const Arguments& arguments_;
  const Formula& formula_;
  std::string name_;
  goldref::Session session_;
  goldref::Tensor inputs_;
  Progress progress_;
};

bool check(const Arguments& arguments, const std::string& function) {
  if (arguments.type == "float16") return Sweep<Half<10>>(arguments, function, goldref::DType::Float16).run();
  if (arguments.type == "bfloat16") return Sweep<Half<7>>(arguments, function, goldref::DType::BFloat16).run();
  return Sweep<Single>(arguments, function, goldref::DType::Float32).run();
}

int execute(int argc, char** argv) {
  Arguments arguments;
  CLI::App app("Checks functions of one variable on every input of a float type");
  app.add_option("FOLDER", arguments.folder, "Keeps the progress, so that a sweep can be resumed")->required();
  app.add_option("FUNCTION", arguments.functions)->required()->check(CLI::IsMember(formulas()));
  app.add_option("--type", arguments.type)->check(CLI::IsMember({"float32", "float16", "bfloat16"}));
  app.add_option("--blocks", arguments.blocks, "Stop after so many blocks of 65,536 inputs");
  app.add_option("--plant", arguments.planted, "Flip the last bit of the result for the input with this encoding");
  app.add_option_function<std::string>("--simd", goldref::simd::useTarget, "Use this instruction set");
  CLI11_PARSE(app, argc, argv);

  std::filesystem::create_directories(arguments.folder);
  bool allAreRight = true;
  for (const std::string& function : arguments.functions) allAreRight &= check(arguments, function);
  return allAreRight ? 0 : 1;
}

}  // namespace
}  // namespace sweep

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only if standard error is closed
  try {
    return sweep::execute(argc, argv);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}
