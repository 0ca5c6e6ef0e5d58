// Files that hold one value each, and the folders of them that ONNX's test data comes in.
#pragma once

#include <span>
#include <vector>

#include "goldref/value.h"
#include "io/memory_image.h"

namespace goldref {

// For .npy and .pb, which are told from the content. `expected` says which message a .pb file holds, and what void
// elements are. The name is the one in the file, if any.
NamedValue readValueFile(const Path& path, const ValueInfo& expected);

void writeTensorFile(const Path& path, FileFormat format, const Encoding& encoding, const std::string& name,
                     const Tensor& tensor);

// The message that ONNX's test data has for a value in these containers, the outermost first.
void writeValueProto(const Path& path, const NamedValue& value, std::span<const Container> containers);

// Those that need a value, then those that have a default: the order in which unnamed files are bound.
std::vector<ValueInfo> inBindingOrder(std::span<const ValueInfo> infos);

// Reads PREFIX_0.pb, PREFIX_1.pb and so on (or .npy), and names each value after one of `infos`: by the names in the
// files if any of them is among those, else by position.
std::vector<NamedValue> readDataSet(const Path& folder, std::string_view prefix, std::span<const ValueInfo> infos);

}  // namespace goldref
