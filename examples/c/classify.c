/* Reads a 1 with the digits model. */
#include <goldref/c_api.h>
#include <stdio.h>

int main(int argc, char** argv) {
  float pixels[12][12] = {{0}};
  for (int row = 2; row < 9; ++row) pixels[row][5] = 1;
  pixels[3][4] = pixels[8][4] = pixels[8][6] = 1;
  const int64_t shape[] = {1, 1, 12, 12};
  const goldref_named_tensor image = {"image", {GOLDREF_FLOAT32, 4, shape, pixels}};

  goldref_session* session = NULL;
  goldref_result* result = NULL;
  goldref_status status = goldref_session_from_file(argc > 1 ? argv[1] : "examples/digits/model.onnx", NULL, &session);
  if (status == GOLDREF_OK) status = goldref_run(session, &image, 1, NULL, &result);
  if (status == GOLDREF_OK) {
    const float* probabilities = goldref_result_at(result, 0)->tensor.data;
    int best = 0;
    for (int digit = 1; digit < 10; ++digit) best = probabilities[digit] > probabilities[best] ? digit : best;
    printf("digit %d\n", best);
  } else {
    (void)fprintf(stderr, "%s\n", goldref_message());
  }
  goldref_result_free(result);
  goldref_session_free(session);
  return status;
}
