#include <doctest/doctest.h>

#include <cfenv>
#include <limits>
#include <thread>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "goldref/custom_op.hpp"
#include "goldref/goldref.h"
#include "io/files.h"
#include "io/hash.h"
#include "io/random_values.h"

namespace goldref {
namespace {

constexpr auto kDigits = GOLDREF_SOURCE_DIR "/examples/digits/model.onnx";
constexpr auto kMixed = GOLDREF_SOURCE_DIR "/tests/unit/mixed.onnxtxt";
constexpr auto kScaled = GOLDREF_SOURCE_DIR "/examples/plugins/scale.onnxtxt";

std::string hashesOf(const RunResult& result) {
  std::string hashes;
  for (const NamedValue& output : result.outputs) hashes += hashOf(output.value.tensor());
  return hashes;
}

std::vector<NamedValue> mixedFeeds(Index rows) {
  return {{"x", randomTensor(DType::Float32, {rows, 64}, 1, 0)}, {"w", randomTensor(DType::Float32, {64, 64}, 1, 1)}};
}

template <class Action>
std::string ruleBrokenBy(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.diagnostics().front().rule;
  }
  return "none";
}

TEST_CASE("a model loads from a file or from memory, and describes itself") {
  const std::string bytes = readFile(kDigits);
  for (const Session& session : {Session(kDigits), Session(ModelSource::memory(bytes.data(), bytes.size()))}) {
    CHECK(session.inputs().at(0).typeText() == "float32[batch, 1, 12, 12]");
    CHECK(session.outputs().at(0).name == "probabilities");
  }
}

TEST_CASE("diagnostics are data") {
  CHECK(validate(kDigits, {{"image", {5, 1, 12, 12}}}).empty());
  const std::vector<Diagnostic> faults = validate(kScaled);
  REQUIRE(faults.size() == 1);
  CHECK(faults[0].status == Status::Unsupported);
  CHECK(faults[0].origin.domain == "com.example");
  CHECK(ruleBrokenBy([] { Session("absent.onnx"); }) == "file.read");
  CHECK(ruleBrokenBy([] { std::ignore = Tensor(DType::Float32, {2}).reshaped({3}); }) == "tensor.reshape");
  CHECK(ruleBrokenBy([] { Tensor(DType::Float32, {Index{1} << 60U}); }) == "limit.memory");
}

TEST_CASE("an observer sees each tensor that a run can return") {
  const Session session(kDigits);
  const std::vector<NamedValue> feeds{{"image", randomTensor(DType::Float32, {2, 1, 12, 12}, 1, 0)}};
  RunResult seen;
  RunOptions asked;
  std::ignore = session.run(feeds, {.observe = [&](const Origin& node, const std::string& name, const Value& value) {
                              if (name == "pooled") CHECK(node.op == "MaxPool");
                              seen.outputs.push_back({name, value});
                              asked.outputs.push_back(name);
                            }});
  CHECK(asked.outputs.size() == session.valueNames().size());
  CHECK(hashesOf(session.run(feeds, asked)) == hashesOf(seen));
}

TEST_CASE("writing to a returned weight does not change the model") {
  const Session session(kDigits);
  RunResult first = session.run({{"image", randomTensor(DType::Float32, {1, 1, 12, 12}, 1, 0)}}, {.outputs = {"bias"}});
  const std::string before = hashesOf(first);
  first.outputs[0].value.tensor().elements<float>()[0] = 7;
  CHECK(hashesOf(session.run({{"image", randomTensor(DType::Float32, {1, 1, 12, 12}, 1, 0)}}, {.outputs = {"bias"}})) ==
        before);
}

TEST_CASE("eight threads share one session and get the bits of one") {
  constexpr int kShapes = 20;  // more than there are cached plans
  std::vector<std::string> expected;
  for (int i = 0; i < kShapes; ++i)
    expected.push_back(hashesOf(Session(kMixed, {.threads = 1}).run(mixedFeeds(100 + i))));

  const Session session(kMixed, {.threads = 3});
  std::array<int, 8> agreements{};
  {
    std::vector<std::jthread> threads;
    for (std::size_t t = 0; t < agreements.size(); ++t) {
      threads.emplace_back([&, t] {
        for (std::size_t i = 0; i < kShapes; ++i) {
          const std::size_t shape = (i + 3 * t) % kShapes;
          agreements[t] += hashesOf(session.run(mixedFeeds(100 + static_cast<Index>(shape)))) == expected[shape];
        }
      });
    }
  }
  for (const int count : agreements) CHECK(count == kShapes);
}

void setFlushToZero([[maybe_unused]] bool on) {
#ifdef __x86_64__
  constexpr unsigned kBothWays = 0x8040;
  _mm_setcsr(on ? _mm_getcsr() | kBothWays : _mm_getcsr() & ~kBothWays);
#endif
}

bool flushesToZero() {
  const volatile float tiny = std::numeric_limits<float>::denorm_min();
  return tiny * 2 == 0;
}

TEST_CASE("the host's floating-point modes change no bit, and come back") {
  const std::vector<NamedValue> feeds = mixedFeeds(300);
  const std::string expected = hashesOf(Session(kMixed).run(feeds));
  for (const int rounding : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
    const auto setModes = [&](auto&&...) {
      std::fesetround(rounding);
      setFlushToZero(true);
    };
    setModes();
    const bool flushes = flushesToZero();
    std::feclearexcept(FE_ALL_EXCEPT);
    std::feraiseexcept(FE_DIVBYZERO);
    const Session session(kMixed, {.threads = 2});
    const RunResult plain = session.run(feeds);
    const RunResult disturbed = session.run(feeds, {.observe = setModes, .progress = setModes});
    const int flags = std::fetestexcept(FE_ALL_EXCEPT);
    const bool modesAreBack = std::fegetround() == rounding && flushesToZero() == flushes;
    std::fesetenv(FE_DFL_ENV);
    CHECK(hashesOf(plain) == expected);
    CHECK(hashesOf(disturbed) == expected);
    CHECK(flags == FE_DIVBYZERO);
    CHECK(modesAreBack);
  }
}

// Keeps the elements that are above the factor, so its shape depends on its data.
std::vector<custom::OutputType> countAbove(const custom::Call& call) {
  const auto isAbove = [&](float x) { return x > call.scalar<float>("factor"); };
  return {{GOLDREF_FLOAT32, {std::ranges::count_if(custom::elementsOf<const float>(call.inputs()[0]), isAbove)}}};
}

void copyAbove(const custom::Call& call, std::span<const goldref_tensor> outputs) {
  std::ranges::copy_if(custom::elementsOf<const float>(call.inputs()[0]), custom::elementsOf<float>(outputs[0]).begin(),
                       [&](float x) { return x > call.scalar<float>("factor"); });
}

TEST_CASE("an operator defined in the program runs, and may size its output by its data") {
  const goldref_custom_op op = custom::op<countAbove, copyAbove>("com.example", "Scale");
  const Session session(kScaled, {.plugins = {Plugin({GOLDREF_CUSTOM_OP_ABI, 1, &op})}});
  const std::array<float, 4> x{1, 3, 2, 4};
  const RunResult result = session.run({{"x", Tensor::view(DType::Float32, {4}, x.data())}});
  CHECK(std::ranges::equal(result.outputs[0].value.tensor().elements<float>(), std::array{3, 4}));
}

}  // namespace
}  // namespace goldref
