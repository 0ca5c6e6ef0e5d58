// What another implementation computed from one sample.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "graph/tensor_info.h"
#include "io/files.h"
#include "io/memory_image.h"

namespace goldref {

struct Dump {
  std::vector<std::string> names;

  // The name under which it has a tensor, if it does.
  std::function<std::optional<std::string>(const std::string& tensor)> find;

  // `expected` says what goldref has in its place, for files that do not describe themselves.
  std::function<Value(const std::string& name, const TensorInfo& expected)> read;
};

// Without a shape, so that a tensor of another one can be read and found wrong.
ValueInfo declarationOf(const std::string& name, const ValueType& type);

// No file is read before its tensor is asked for. `encoding` is that of raw and hex files without a manifest.
Dump dumpAt(const Path& path, const Encoding& encoding = {});

}  // namespace goldref
