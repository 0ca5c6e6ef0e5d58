// The functions that testbench.sv imports. DPI-C passes an array of fixed size as a pointer to its first element.
#include <goldref/c_api.h>

#include <array>
#include <cstdint>
#include <cstring>

namespace {

constexpr std::int64_t kDepth = 16;
constexpr std::int64_t kChannels = 4;
constexpr std::array kWanted{"y", "y:accumulator", "y:multiplier", "y:shift", "x_zero", "y_zero"};

struct Golden {
  goldref_session* session = nullptr;
  goldref_result* result = nullptr;
};

}  // namespace

// Null if it fails, and goldref_message() then says why.
extern "C" void* openGolden(const char* model, const char* profile) {
  goldref_options* options = nullptr;
  goldref_session* session = nullptr;
  goldref_status status = goldref_options_create(&options);
  if (status == GOLDREF_OK) status = goldref_options_set_numerics(options, profile);
  if (status == GOLDREF_OK) status = goldref_options_set_accumulators(options, 1);
  if (status == GOLDREF_OK) status = goldref_session_from_file(model, options, &session);
  goldref_options_free(options);
  return status == GOLDREF_OK ? new Golden{session} : nullptr;
}

extern "C" void closeGolden(void* handle) {
  const auto* const golden = static_cast<Golden*>(handle);
  goldref_result_free(golden->result);
  goldref_session_free(golden->session);
  delete golden;
}

// Runs the model on one pixel, and returns goldref's status.
extern "C" int runGolden(void* handle, const char* x, const char* w, const int* bias) {
  Golden& golden = *static_cast<Golden*>(handle);
  constexpr std::array<std::int64_t, 4> kShapeOfX{1, kDepth, 1, 1};
  constexpr std::array<std::int64_t, 4> kShapeOfW{kChannels, kDepth, 1, 1};
  const std::array feeds{goldref_named_tensor{"x", {GOLDREF_INT8, 4, kShapeOfX.data(), const_cast<char*>(x)}},
                         goldref_named_tensor{"w", {GOLDREF_INT8, 4, kShapeOfW.data(), const_cast<char*>(w)}},
                         goldref_named_tensor{"bias", {GOLDREF_INT32, 1, &kChannels, const_cast<int*>(bias)}}};
  const goldref_run_options options{kWanted.data(), kWanted.size(), nullptr, nullptr};
  goldref_result_free(golden.result);
  golden.result = nullptr;
  return goldref_run(golden.session, feeds.data(), feeds.size(), &options, &golden.result);
}

// An element of one of the last run's tensors, which are int8 or int32. It is INT32_MIN if there is no such element.
extern "C" int goldenValue(void* handle, const char* name, int index) {
  for (std::size_t i = 0; const auto* const value = goldref_result_at(static_cast<Golden*>(handle)->result, i); ++i) {
    const goldref_tensor& tensor = value->tensor;
    if (std::strcmp(value->name, name) != 0 || index < 0 || index >= goldref_element_count(&tensor)) continue;
    if (tensor.dtype == GOLDREF_INT8) return static_cast<const std::int8_t*>(tensor.data)[index];
    if (tensor.dtype == GOLDREF_INT32) return static_cast<const std::int32_t*>(tensor.data)[index];
  }
  return INT32_MIN;
}
