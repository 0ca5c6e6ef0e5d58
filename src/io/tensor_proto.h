// The one codec for ONNX's TensorProto, in models and in tensor files.
#pragma once

#include <onnx/onnx_pb.h>

#include <map>
#include <optional>

#include "goldref/tensor.h"
#include "io/files.h"

namespace goldref {

// From TensorProto.DataType. `owner` is what has the type, for the message.
DType dtypeOfOnnx(std::int64_t code, std::string_view owner);

// The files beside a model that hold its weights, each mapped once.
class ExternalData {
 public:
  // A model in memory has no path, and so no external data.
  explicit ExternalData(std::optional<Path> model = std::nullopt) : model_(std::move(model)) {}

  const MappedFile& open(const std::string& location, std::string_view owner);
  [[nodiscard]] std::vector<std::string> locations() const;

 private:
  std::optional<Path> model_;
  std::map<std::string, MappedFile> files_;
};

// These take the proto's data, so that weights are never held twice.
Tensor decodeTensor(onnx::TensorProto& proto, ExternalData& external);
Tensor decodeTensor(onnx::SparseTensorProto& proto, ExternalData& external);

onnx::TensorProto encodeTensor(const std::string& name, const Tensor& tensor);
void writeTensorProto(const Path& path, const std::string& name, const Tensor& tensor);

}  // namespace goldref
