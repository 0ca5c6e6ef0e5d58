#include "io/proto_files.h"

#include <limits>

#include "core/dtypes.h"
#include "io/hash.h"
#include "io/raw.h"

namespace goldref {

void writeMessage(const Path& path, const google::protobuf::MessageLite& message) {
  if (message.ByteSizeLong() > std::numeric_limits<int>::max()) {
    fail(Status::Unsupported, "limit.size", "'{}' would be above the 2 GB of a protobuf message",
         path.filename().string());
  }
  writeFile(path, {message.SerializeAsString()});
}

onnx::TypeProto::Tensor& encodeType(onnx::TypeProto& proto, std::span<const Container> containers, DType keyType) {
  onnx::TypeProto* type = &proto;
  for (const Container container : containers) {
    if (container == Container::Sequence) type = type->mutable_sequence_type()->mutable_elem_type();
    if (container == Container::Optional) type = type->mutable_optional_type()->mutable_elem_type();
    if (container == Container::Map) {
      type->mutable_map_type()->set_key_type(codeOf(keyType));
      type = type->mutable_map_type()->mutable_value_type();
    }
  }
  return *type->mutable_tensor_type();
}

onnx::TensorProto writeExternalTensor(const Path& path, const std::string& name, const Tensor& tensor) {
  bitWidth(tensor.dtype()) >= 8 ? writeFile(path, {bytesIn(tensor)}) : writeFile(path, {pack(tensor)});
  onnx::TensorProto proto;
  proto.set_name(name);
  proto.set_data_type(codeOf(tensor.dtype()));
  proto.mutable_dims()->Add(tensor.shape().begin(), tensor.shape().end());
  proto.set_data_location(onnx::TensorProto::EXTERNAL);
  onnx::StringStringEntryProto& entry = *proto.add_external_data();
  entry.set_key("location");
  entry.set_value(path.filename().string());
  return proto;
}

}  // namespace goldref
