// Runs one image model through the shared library's C++ and C APIs, for run.py to time.
#include <optional>

#include "goldref/c_api.h"
#include "goldref/goldref.h"

namespace {

std::optional<goldref::Session> cppSession;
goldref::Tensor cppImage;
goldref_session* cSession = nullptr;
goldref_named_tensor cImage;

}  // namespace

extern "C" {

GOLDREF_API void runFromCpp() {
  if (cppSession) std::ignore = cppSession->run({{"image", cppImage}});
}

GOLDREF_API int runFromC() {
  goldref_result* result = nullptr;
  const goldref_status status = goldref_run(cSession, &cImage, 1, nullptr, &result);
  goldref_result_free(result);
  return status;
}

GOLDREF_API int prepare(const char* model, float* image, const std::int64_t* shape) {
  cppSession.emplace(model, goldref::Options{.threads = 1});
  cppImage = goldref::Tensor::view(goldref::DType::Float32, {shape, shape + 4}, image);

  goldref_options* options = nullptr;
  goldref_options_create(&options);
  goldref_options_set_threads(options, 1);
  goldref_session_from_file(model, options, &cSession);
  goldref_options_free(options);
  cImage = {"image", {GOLDREF_FLOAT32, 4, cppImage.shape().data(), image}};
  return runFromC();
}
}
