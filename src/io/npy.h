// NumPy's .npy format. Types that NumPy lacks are void elements, as ml_dtypes saves them.
#pragma once

#include "goldref/tensor.h"
#include "io/files.h"

namespace goldref {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// `expected` gives void elements their type.
Tensor parseNpy(std::string file, DType expected);

void writeNpy(const Path& path, const Tensor& tensor);

}  // namespace goldref
