#include "io/value_files.h"

#include <onnx/onnx_pb.h>
// The generated header needs what the one above defines.
#include <onnx/onnx-data.pb.h>

#include <algorithm>
#include <limits>

#include "core/fail.h"
#include "core/names.h"
#include "io/npy.h"
#include "io/tensor_proto.h"

namespace goldref {
namespace {

// NOLINTBEGIN(misc-no-recursion): protobuf limits the depth
Value decodeSequence(onnx::SequenceProto& proto, ExternalData& external) {
  Value::Sequence items;
  for (onnx::TensorProto& item : *proto.mutable_tensor_values()) items.emplace_back(decodeTensor(item, external));
  for (onnx::SequenceProto& item : *proto.mutable_sequence_values()) items.push_back(decodeSequence(item, external));
  return items;
}
// NOLINTEND(misc-no-recursion)

[[noreturn]] void failForContent(std::string_view bytes, std::string_view message) {
  const std::string_view kind = kindOfFile(bytes);
  fail(Status::BadInput, "file.format", "expected an .npy file or an ONNX {}, but it is {}", message,
       kind.empty() ? "something else, or truncated" : kind);
}

NamedValue parseValue(const Path& path, std::string bytes, const ValueInfo& expected) {
  if (bytes.starts_with(kNpyMagic)) return {"", parseNpy(std::move(bytes), expected.dtype)};
  ExternalData external(path);
  if (expected.containers.empty()) {
    onnx::TensorProto proto;
    if (!proto.ParseFromString(bytes) || !proto.has_data_type()) failForContent(bytes, "TensorProto");
    return {proto.name(), decodeTensor(proto, external)};
  }
  if (expected.containers.front() == Container::Sequence) {
    onnx::SequenceProto proto;
    if (!proto.ParseFromString(bytes)) failForContent(bytes, "SequenceProto");
    return {proto.name(), decodeSequence(proto, external)};
  }
  onnx::OptionalProto proto;
  if (!proto.ParseFromString(bytes)) failForContent(bytes, "OptionalProto");
  if (proto.has_tensor_value()) return {proto.name(), decodeTensor(*proto.mutable_tensor_value(), external)};
  return {proto.name(),
          proto.has_sequence_value() ? decodeSequence(*proto.mutable_sequence_value(), external) : Value()};
}

}  // namespace

NamedValue readValueFile(const Path& path, const ValueInfo& expected) {
  std::string bytes = readFile(path);
  try {
    return parseValue(path, std::move(bytes), expected);
  } catch (const Error& error) {
    fail(Status::BadInput, "file.format", "cannot read '{}': {}", path.string(), error.diagnostics().front().message);
  }
}

void writeTensorFile(const Path& path, FileFormat format, const std::string& name, const Tensor& tensor) {
  if (format == FileFormat::Npy) return writeNpy(path, tensor);
  const onnx::TensorProto proto = encodeTensor(name, tensor);
  if (proto.ByteSizeLong() > std::numeric_limits<int>::max()) {
    fail(Status::Unsupported, "limit.size", "'{}' is above the 2 GB that a .pb file holds: use --format npy", name);
  }
  writeFile(path, {proto.SerializeAsString()});
}

std::vector<ValueInfo> inBindingOrder(std::span<const ValueInfo> infos) {
  std::vector<ValueInfo> ordered(infos.begin(), infos.end());
  std::ranges::stable_sort(ordered, {}, &ValueInfo::hasDefault);
  return ordered;
}

std::vector<NamedValue> readDataSet(const Path& folder, std::string_view prefix, std::span<const ValueInfo> infos) {
  const std::vector<ValueInfo> ordered = inBindingOrder(infos);
  std::vector<NamedValue> values;
  for (std::size_t i = 0;; ++i) {
    Path file = folder / fmt::format("{}_{}.pb", prefix, i);
    if (!exists(file) && !exists(file.replace_extension(".npy"))) break;
    if (i == ordered.size()) {
      fail(Status::BadInput, "input.count", "'{}' is one file too many: the model has {} {}s", file.string(), i,
           prefix);
    }
    values.push_back(readValueFile(file, ordered[i]));
  }
  const bool byName =
      std::ranges::any_of(values, [&](const NamedValue& v) { return findNamed(infos, v.name) != nullptr; });
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!byName || values[i].name.empty()) values[i].name = ordered[i].name;
  }
  return values;
}

}  // namespace goldref
