// Tensors as the C interfaces see them.
#pragma once

#include <deque>
#include <vector>

#include "goldref/c_types.h"
#include "goldref/tensor.h"

namespace goldref {

// Keeps alive what the views that it makes point to.
class CTensors {
 public:
  goldref_tensor viewOf(Tensor tensor);

  // One without data.
  goldref_tensor viewOf(DType dtype, Shape shape);

 private:
  std::deque<Tensor> tensors_;
  std::deque<Shape> shapes_;
  std::deque<std::vector<goldref_string>> strings_;
};

}  // namespace goldref
