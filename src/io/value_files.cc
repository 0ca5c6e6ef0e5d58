#include "io/value_files.h"

#include <onnx/onnx_pb.h>
// The generated header needs what the one above defines.
#include <onnx/onnx-data.pb.h>

#include <algorithm>

#include "core/fail.h"
#include "core/names.h"
#include "io/npy.h"
#include "io/proto_files.h"
#include "io/tensor_proto.h"
#include "numeric/convert.h"

namespace goldref {
namespace {

Tensor decodeKeys(const onnx::MapProto& proto) {
  const DType dtype = dtypeOfOnnx(proto.key_type(), "a map");
  require(dtype == DType::String || kIntegerTypes.contains(dtype), "file.format", "a map cannot have keys of {}",
          dtype);
  Tensor keys(dtype, {dtype == DType::String ? proto.string_keys_size() : proto.keys_size()});
  if (dtype == DType::String) {
    std::ranges::copy(proto.string_keys(), keys.elements<std::string>().begin());
  } else {
    convert({DType::Int64, proto.keys().data()}, Sink::of(keys));
  }
  return keys;
}

Value decodeMap(onnx::MapProto& proto, const ValueInfo& expected, ExternalData& external) {
  std::vector<Tensor> scalars;
  for (onnx::TensorProto& item : *proto.mutable_values()->mutable_tensor_values())
    scalars.push_back(decodeTensor(item, external));
  Tensor values(scalars.empty() ? expected.dtype : scalars.front().dtype(), {std::ssize(scalars)});
  for (Index i = 0; const Tensor& scalar : scalars) {
    require(scalar.size() == 1 && scalar.dtype() == values.dtype(), "file.format",
            "value {} of a map is {}{}, not one {}", i, scalar.dtype(), toText(scalar.shape()), values.dtype());
    copyElements(Source::of(scalar), Sink::of(values).part({i++, 1}));
  }
  return Value::Map{decodeKeys(proto), values};
}

Value decodeOptional(onnx::OptionalProto& proto, const ValueInfo& expected, ExternalData& external);

Value decodeSequence(onnx::SequenceProto& proto, const ValueInfo& expected, ExternalData& external) {
  Value::Sequence items;
  for (auto& item : *proto.mutable_tensor_values()) items.emplace_back(decodeTensor(item, external));
  for (auto& item : *proto.mutable_sequence_values()) items.push_back(decodeSequence(item, expected, external));
  for (auto& item : *proto.mutable_map_values()) items.push_back(decodeMap(item, expected, external));
  for (auto& item : *proto.mutable_optional_values()) items.push_back(decodeOptional(item, expected, external));
  return items;
}

Value decodeOptional(onnx::OptionalProto& proto, const ValueInfo& expected, ExternalData& external) {
  if (proto.has_tensor_value()) return decodeTensor(*proto.mutable_tensor_value(), external);
  if (proto.has_sequence_value()) return decodeSequence(*proto.mutable_sequence_value(), expected, external);
  if (proto.has_map_value()) return decodeMap(*proto.mutable_map_value(), expected, external);
  return proto.has_optional_value() ? decodeOptional(*proto.mutable_optional_value(), expected, external) : Value();
}

onnx::MapProto encodeMap(const Value::Map& map) {
  onnx::MapProto proto;
  proto.set_key_type(codeOf(map.keys.dtype()));
  if (map.keys.dtype() == DType::String) {
    for (const std::string& key : map.keys.elements<std::string>()) proto.add_string_keys(key);
  } else {
    Tensor keys(DType::Int64, map.keys.shape());
    convert(Source::of(map.keys), Sink::of(keys));
    for (const Index key : keys.elements<Index>()) proto.add_keys(key);
  }
  proto.mutable_values()->set_elem_type(onnx::SequenceProto::TENSOR);
  Tensor scalar(map.values.dtype(), {});
  for (Index i = 0; i < map.values.size(); ++i) {
    copyElements(Source::of(map.values, i), Sink::of(scalar));
    *proto.mutable_values()->add_tensor_values() = encodeTensor("", scalar);
  }
  return proto;
}

// SequenceProto and OptionalProto each have these names for what they hold.
template <class Proto>
auto kindOf(std::span<const Container> containers) {
  if (containers.empty()) return Proto::TENSOR;
  if (containers.front() == Container::Sequence) return Proto::SEQUENCE;
  return containers.front() == Container::Map ? Proto::MAP : Proto::OPTIONAL;
}

onnx::OptionalProto encodeOptional(const Value& value, std::span<const Container> inner);

onnx::SequenceProto encodeSequence(const Value& value, std::span<const Container> inner) {
  onnx::SequenceProto proto;
  proto.set_elem_type(kindOf<onnx::SequenceProto>(inner));
  for (const Value& item : value.sequence()) {
    switch (proto.elem_type()) {
      case onnx::SequenceProto::TENSOR: *proto.add_tensor_values() = encodeTensor("", item.tensor()); break;
      case onnx::SequenceProto::SEQUENCE: *proto.add_sequence_values() = encodeSequence(item, inner.subspan(1)); break;
      case onnx::SequenceProto::MAP: *proto.add_map_values() = encodeMap(item.map()); break;
      default: *proto.add_optional_values() = encodeOptional(item, inner.subspan(1));
    }
  }
  return proto;
}

onnx::OptionalProto encodeOptional(const Value& value, std::span<const Container> inner) {
  onnx::OptionalProto proto;
  // ONNX's reader knows an empty one by its lack of a kind.
  proto.set_elem_type(value.isNone() ? onnx::OptionalProto::UNDEFINED : kindOf<onnx::OptionalProto>(inner));
  switch (proto.elem_type()) {
    case onnx::OptionalProto::UNDEFINED: break;
    case onnx::OptionalProto::TENSOR: *proto.mutable_tensor_value() = encodeTensor("", value.tensor()); break;
    case onnx::OptionalProto::SEQUENCE:
      *proto.mutable_sequence_value() = encodeSequence(value, inner.subspan(1));
      break;
    case onnx::OptionalProto::MAP: *proto.mutable_map_value() = encodeMap(value.map()); break;
    default: *proto.mutable_optional_value() = encodeOptional(value, inner.subspan(1));
  }
  return proto;
}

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
  // Any message parses as any other, but for the fields that the other lacks.
  const auto parse = [&](auto proto, std::string_view message, auto decode) -> NamedValue {
    if (!proto.ParseFromString(bytes) || !proto.unknown_fields().empty()) failForContent(bytes, message);
    return {proto.name(), decode(proto, expected, external)};
  };
  switch (expected.containers.front()) {
    case Container::Sequence: return parse(onnx::SequenceProto(), "SequenceProto", decodeSequence);
    case Container::Map: return parse(onnx::MapProto(), "MapProto", decodeMap);
    default: return parse(onnx::OptionalProto(), "OptionalProto", decodeOptional);
  }
}

}  // namespace

NamedValue readValueFile(const Path& path, const ValueInfo& expected) {
  std::string bytes = readFile(path);
  return reading(path, [&] { return parseValue(path, std::move(bytes), expected); });
}

void writeTensorFile(const Path& path, FileFormat format, const Encoding& encoding, const std::string& name,
                     const Tensor& tensor) {
  if (isMemoryImage(format)) return writeImage(path, format, tensor, encoding);
  format == FileFormat::Npy ? writeNpy(path, tensor) : writeTensorProto(path, name, tensor);
}

void writeValueProto(const Path& path, const NamedValue& value, std::span<const Container> containers) {
  if (containers.empty()) return writeTensorProto(path, value.name, value.value.tensor());
  const auto write = [&](auto proto) {
    proto.set_name(value.name);
    writeMessage(path, proto);
  };
  switch (containers.front()) {
    case Container::Sequence: return write(encodeSequence(value.value, containers.subspan(1)));
    case Container::Map: return write(encodeMap(value.value.map()));
    default: return write(encodeOptional(value.value, containers.subspan(1)));
  }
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
