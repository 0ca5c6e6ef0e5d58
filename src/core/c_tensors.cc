#include "core/c_tensors.h"

#include "core/dtypes.h"

namespace goldref {

goldref_tensor CTensors::viewOf(Tensor tensor) {
  Tensor& kept = tensors_.emplace_back(std::move(tensor));
  goldref_tensor view{codeOf(kept.dtype()), kept.rank(), kept.shape().data(), kept.data()};
  if (kept.dtype() == DType::String) {
    std::vector<goldref_string>& strings = strings_.emplace_back();
    for (const std::string& text : kept.elements<std::string>()) strings.push_back({text.c_str(), text.size()});
    view.data = strings.data();
  }
  return view;
}

goldref_tensor CTensors::viewOf(DType dtype, Shape shape) {
  const Shape& kept = shapes_.emplace_back(std::move(shape));
  return {codeOf(dtype), static_cast<std::int32_t>(kept.size()), kept.data(), nullptr};
}

}  // namespace goldref
