#include "goldref/c_api.h"

#include <doctest/doctest.h>

#include <array>
#include <string>
#include <vector>

#include "io/files.h"

namespace {

constexpr auto kDigits = GOLDREF_SOURCE_DIR "/examples/digits/model.onnx";

std::string firstRule() { return goldref_diagnostic_at(0) != nullptr ? goldref_diagnostic_at(0)->rule : "none"; }

struct Digits {
  Digits() {
    const std::string bytes = goldref::readFile(kDigits);
    REQUIRE(goldref_session_from_memory(bytes.data(), bytes.size(), nullptr, &session) == GOLDREF_OK);
  }
  ~Digits() {
    goldref_result_free(result);
    goldref_session_free(session);
  }

  goldref_session* session = nullptr;
  goldref_result* result = nullptr;
  std::array<std::int64_t, 4> shape{1, 1, 12, 12};
  std::array<float, 144> pixels{};
  goldref_named_tensor image{"image", {GOLDREF_FLOAT32, 4, shape.data(), pixels.data()}};
};

TEST_CASE_FIXTURE(Digits, "C: a session describes its inputs and outputs") {
  const goldref_value_info* const input = goldref_session_input(session, 0);
  CHECK(std::vector(input->shape, input->shape + input->rank) == std::vector<std::int64_t>{-1, 1, 12, 12});
  CHECK(std::string(input->symbols[0]) == "batch");
  CHECK(goldref_session_input(session, 1) == nullptr);
  CHECK(goldref_session_output(session, 0)->dtype == GOLDREF_FLOAT32);
}

TEST_CASE_FIXTURE(Digits, "C: a run returns the tensors that are asked for, and shows each to an observer") {
  const std::array names{"pooled", "scores"};
  int seen = 0;
  const auto count = [](void* counter, const char*, const goldref_named_tensor*) {
    return ++*static_cast<int*>(counter) * 0;
  };
  const goldref_run_options options{names.data(), names.size(), count, &seen};
  REQUIRE(goldref_run(session, &image, 1, &options, &result) == GOLDREF_OK);
  CHECK(goldref_element_count(&goldref_result_at(result, 0)->tensor) == 24);
  CHECK(std::string(goldref_result_at(result, 1)->name) == "scores");
  CHECK(goldref_result_at(result, 2) == nullptr);
  CHECK(seen == 11);
}

TEST_CASE_FIXTURE(Digits, "C: an observer can end a run") {
  const goldref_run_options options{nullptr, 0, [](void*, const char*, const goldref_named_tensor*) { return 1; },
                                    nullptr};
  CHECK(goldref_run(session, &image, 1, &options, &result) == GOLDREF_INTERRUPTED);
  CHECK(firstRule() == "run.interrupted");
  CHECK(result == nullptr);
}

TEST_CASE_FIXTURE(Digits, "C: faults come as a status and diagnostics") {
  shape[3] = 11;
  CHECK(goldref_run(session, &image, 1, nullptr, &result) == GOLDREF_INVALID);
  CHECK(std::string(goldref_message()).contains("float32[1, 1, 12, 11]"));
  CHECK(goldref_validate_file(kDigits, &image, 1, nullptr) == GOLDREF_INVALID);
  CHECK(goldref_validate_file(kDigits, nullptr, 0, nullptr) == GOLDREF_OK);
  CHECK(firstRule() == "none");
  CHECK(goldref_validate_memory("PK\3\4", 4, nullptr, 0, nullptr) == GOLDREF_BAD_INPUT);

  image.tensor.data = nullptr;
  CHECK(goldref_run(session, &image, 1, nullptr, &result) == GOLDREF_BAD_INPUT);
  CHECK(goldref_run(nullptr, nullptr, 0, nullptr, &result) == GOLDREF_BAD_INPUT);
  CHECK(firstRule() == "usage.argument");
}

TEST_CASE("C: options refuse a plugin that cannot serve") {
  goldref_options* options = nullptr;
  REQUIRE(goldref_options_create(&options) == GOLDREF_OK);
  const goldref_plugin future{GOLDREF_CUSTOM_OP_ABI + 1, 0, nullptr};
  CHECK(goldref_options_add_plugin(options, &future) == GOLDREF_BAD_INPUT);
  CHECK(firstRule() == "plugin.abi");
  CHECK(goldref_options_load_plugin(options, "absent.so") == GOLDREF_BAD_INPUT);
  goldref_options_free(options);
}

}  // namespace
