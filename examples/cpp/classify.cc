// Reads a 1 with the digits model, and lists each tensor on the way.
#include <goldref/goldref.h>

#include <algorithm>
#include <array>
#include <iostream>

int main(int argc, char** argv) try {
  const goldref::Session session(argc > 1 ? argv[1] : "examples/digits/model.onnx");

  std::array<std::array<float, 12>, 12> pixels{};
  for (int row = 2; row < 9; ++row) pixels[row][5] = 1;
  pixels[3][4] = pixels[8][4] = pixels[8][6] = 1;
  const auto image = goldref::Tensor::view(goldref::DType::Float32, {1, 1, 12, 12}, pixels.data());

  goldref::RunOptions options;
  options.observe = [](const goldref::Origin&, const std::string& name, const goldref::Value& value) {
    std::cout << name << ": " << value.tensor().size() << " elements\n";
  };
  const goldref::RunResult result = session.run({{"image", image}}, options);

  const auto probabilities = result.outputs[0].value.tensor().elements<float>();
  std::cout << "digit " << std::ranges::max_element(probabilities) - probabilities.begin() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
