#include "io/tensor_proto.h"

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <limits>

#include "core/dtypes.h"
#include "core/fail.h"
#include "core/strided.h"
#include "io/hash.h"
#include "io/raw.h"

namespace goldref {
namespace {

using enum DType;

bool isInside(const Path& file, const Path& folder) { return std::ranges::mismatch(folder, file).in1 == folder.end(); }

class Decoder {
 public:
  explicit Decoder(onnx::TensorProto& proto)
      : proto_(proto),
        owner_(proto.name().empty() ? "a tensor" : fmt::format("tensor '{}'", proto.name())),
        dtype_(dtypeOfOnnx(proto.data_type(), owner_)),
        shape_(proto.dims().begin(), proto.dims().end()) {
    require(std::ranges::none_of(shape_, [](Index size) { return size < 0; }), "tensor.shape",
            "{} has a negative dimension in {}", owner_, toText(shape_));
    if (proto.has_segment()) fail(Status::Unsupported, "support.feature", "{} is stored in segments", owner_);
  }

  Tensor decode(ExternalData& external) {
    const Index listed = proto_.float_data_size() + proto_.int32_data_size() + proto_.string_data_size() +
                         Index{proto_.int64_data_size()} + proto_.double_data_size() + proto_.uint64_data_size();
    const bool isExternal = proto_.data_location() == onnx::TensorProto::EXTERNAL;
    const bool isRaw = !proto_.raw_data().empty();
    require((listed > 0) + isExternal + isRaw <= 1, "tensor.field", "{} holds its data in more than one place", owner_);
    require(dtype_ != String || !(isExternal || isRaw), "tensor.field", "{} holds strings as raw data", owner_);
    if (isExternal) return fromFile(external);
    if (isRaw) {
      const std::shared_ptr<std::string> bytes(proto_.release_raw_data());
      return fromBytes(*bytes, bytes);
    }
    switch (dtype_) {
      case String: return fromField<std::string>(*proto_.mutable_string_data(), "string_data", listed);
      case DType::Float32:
      case Complex64: return fromField<float>(*proto_.mutable_float_data(), "float_data", listed);
      case Float64:
      case Complex128: return fromField<double>(*proto_.mutable_double_data(), "double_data", listed);
      case Int64: return fromField<std::int64_t>(*proto_.mutable_int64_data(), "int64_data", listed);
      case UInt32: return fromField<std::uint32_t>(*proto_.mutable_uint64_data(), "uint64_data", listed);
      case UInt64: return fromField<std::uint64_t>(*proto_.mutable_uint64_data(), "uint64_data", listed);
      case Int32: return fromField<std::int32_t>(*proto_.mutable_int32_data(), "int32_data", listed);
      default:
        return bytesOf(dtype_) == 2 ? fromField<std::uint16_t>(*proto_.mutable_int32_data(), "int32_data", listed)
                                    : fromField<std::uint8_t>(*proto_.mutable_int32_data(), "int32_data", listed);
    }
  }

 private:
  // Each entry of the field gives one Word of the packed data, but for the 6-bit types, which are not packed there.
  template <class Word, class Field>
  Tensor fromField(Field& field, std::string_view name, Index listed) {
    require(field.size() == listed, "tensor.field", "{} is {}, so its data belongs in {}", owner_, dtype_, name);
    const int bits = bitWidth(dtype_) == 6 ? 8 : bitWidth(dtype_);
    const Index needed = packedSize(elementCount(shape_), bits) / Index{sizeof(Word)};
    require(listed == needed, "tensor.size", "{} is {}{}, which takes {} entries of {}, but it has {}", owner_, dtype_,
            toText(shape_), needed, name, listed);
    Field taken;
    taken.Swap(&field);
    const auto words = std::make_shared<std::vector<Word>>(taken.begin(), taken.end());
    if (dtype_ == String) return Tensor::view(dtype_, shape_, words->data(), words);
    return unpack(dtype_, shape_, bits, {reinterpret_cast<const char*>(words->data()), needed * sizeof(Word)}, words);
  }

  [[nodiscard]] Index rawSize() const { return packedSize(elementCount(shape_), bitWidth(dtype_)); }

  [[nodiscard]] Tensor fromBytes(std::string_view bytes, const std::shared_ptr<const void>& keeper) const {
    require(std::ssize(bytes) == rawSize(), "tensor.size", "{} is {}{}, which takes {} bytes, but it has {}", owner_,
            dtype_, toText(shape_), rawSize(), bytes.size());
    return unpack(dtype_, shape_, bitWidth(dtype_), bytes, keeper);
  }

  Tensor fromFile(ExternalData& external) const {
    std::string location;
    Index offset = 0;
    Index length = rawSize();
    for (const onnx::StringStringEntryProto& entry : proto_.external_data()) {
      const std::string& text = entry.value();
      if (entry.key() == "location") location = text;
      if (entry.key() != "offset" && entry.key() != "length") continue;
      Index& number = entry.key() == "offset" ? offset : length;
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
      require(error == std::errc() && end == text.data() + text.size() && number >= 0, "external.range",
              "{} has the external {} '{}', which is no size", owner_, entry.key(), text);
    }
    const MappedFile& file = external.open(location, owner_);
    const Index size = std::ssize(file.bytes);
    if (const std::string_view kind = kindOfFile(file.bytes); kind.starts_with("a Git LFS")) {
      fail(Status::BadInput, "file.format", "'{}', which should hold {}, is {}", location, owner_, kind);
    }
    require(offset <= size && length <= size - offset, "external.range",
            "{} takes {} bytes from offset {} of '{}', which has only {}", owner_, length, offset, location, size);
    return fromBytes(file.bytes.substr(offset, length), file.owner);
  }

  onnx::TensorProto& proto_;
  std::string owner_;
  DType dtype_;
  Shape shape_;
};

onnx::TensorProto withoutElements(const std::string& name, const Tensor& tensor) {
  onnx::TensorProto proto;
  proto.set_name(name);
  proto.set_data_type(codeOf(tensor.dtype()));
  proto.mutable_dims()->Add(tensor.shape().begin(), tensor.shape().end());
  return proto;
}

}  // namespace

DType dtypeOfOnnx(std::int64_t code, std::string_view owner) {
  require(dtypeOfCode(code) != Undefined, "tensor.dtype", "{} has the element type {}, which ONNX does not define",
          owner, code);
  return dtypeOfCode(code);
}

const MappedFile& ExternalData::open(const std::string& location, std::string_view owner) {
  if (const auto found = files_.find(location); found != files_.end()) return found->second;
  require(!location.empty(), "external.location", "{} is external, but names no location", owner);
  if (!model_) {
    fail(Status::BadInput, "file.read", "{} is stored in '{}': load the model by its path, so that this can be found",
         owner, location);
  }
  const Path relative = Path(location).lexically_normal();
  const Path folder = absolute(*model_).parent_path();
  const auto requireInside = [&](bool isInsideFolder) {
    require(isInsideFolder, "external.location", "{} is stored in '{}', outside the model's folder", owner, location);
  };
  requireInside(relative.is_relative() && *relative.begin() != ".." && !location.contains('\0'));
  std::error_code error;
  const Path file = canonical(folder / relative, error);
  if (error)
    fail(Status::BadInput, "file.read", "cannot read '{}', which holds {}: {}", (folder / relative).string(), owner,
         error.message());
  // Download caches link a model and its data into one folder of blobs.
  requireInside(isInside(file, canonical(folder)) || isInside(file, canonical(*model_).parent_path()));
  return files_[location] = mapFile(file);
}

std::vector<std::string> ExternalData::locations() const {
  std::vector<std::string> names;
  for (const auto& [location, file] : files_) names.push_back(location);
  return names;
}

Tensor decodeTensor(onnx::TensorProto& proto, ExternalData& external) { return Decoder(proto).decode(external); }

Tensor decodeTensor(onnx::SparseTensorProto& proto, ExternalData& external) {
  const std::string name = proto.values().name();
  const Tensor values = decodeTensor(*proto.mutable_values(), external);
  Tensor dense(values.dtype(), {proto.dims().begin(), proto.dims().end()});
  clear(dense);
  if (values.size() == 0) return dense;

  const Tensor indices = decodeTensor(*proto.mutable_indices(), external);
  const Shape extents = indices.rank() == 1 ? Shape{dense.size()} : dense.shape();
  const bool fits = indices.shape() == Shape{values.size()} || indices.shape() == Shape{values.size(), dense.rank()};
  require(indices.dtype() == Int64 && values.rank() == 1 && fits, "tensor.sparse",
          "sparse tensor '{}' has values {} and indices {}{}, which do not match", name, toText(values.shape()),
          indices.dtype(), toText(indices.shape()));
  const Index* next = indices.elements<Index>().data();
  for (Index i = 0, previous = -1; i < values.size(); ++i) {
    Index position = 0;
    for (const Index extent : extents) {
      require(*next >= 0 && *next < extent, "tensor.sparse",
              "sparse tensor '{}' has the index {}, outside its shape {}", name, *next, toText(dense.shape()));
      position = position * extent + *next++;
    }
    require(position > std::exchange(previous, position), "tensor.sparse",
            "the indices of sparse tensor '{}' must ascend", name);
    visitWidth(dense.dtype(),
               [&]<class E>(std::type_identity<E>) { dense.elements<E>()[position] = values.elements<E>()[i]; });
  }
  return dense;
}

onnx::TensorProto encodeTensor(const std::string& name, const Tensor& tensor) {
  onnx::TensorProto proto = withoutElements(name, tensor);
  if (tensor.dtype() == String) {
    for (const std::string& text : tensor.elements<std::string>()) proto.add_string_data(text);
  } else {
    proto.set_raw_data(pack(tensor));
  }
  return proto;
}

void writeTensorProto(const Path& path, const std::string& name, const Tensor& tensor) {
  // Elements that are stored as they lie in memory follow the other fields without being copied.
  const bool isPlain = tensor.dtype() != String && bitWidth(tensor.dtype()) >= 8;
  const onnx::TensorProto proto = isPlain ? withoutElements(name, tensor) : encodeTensor(name, tensor);
  const std::string_view elements = isPlain ? bytesIn(tensor) : "";
  std::string fieldStart;
  if (isPlain) {
    using google::protobuf::internal::WireFormatLite;
    google::protobuf::io::StringOutputStream text(&fieldStart);
    google::protobuf::io::CodedOutputStream stream(&text);
    WireFormatLite::WriteTag(onnx::TensorProto::kRawDataFieldNumber, WireFormatLite::WIRETYPE_LENGTH_DELIMITED,
                             &stream);
    stream.WriteVarint64(elements.size());
  }
  if (proto.ByteSizeLong() + fieldStart.size() + elements.size() > std::numeric_limits<int>::max()) {
    fail(Status::Unsupported, "limit.size", "'{}' is above the 2 GB that a .pb file holds: use --format npy", name);
  }
  writeFile(path, {proto.SerializeAsString(), fieldStart, elements});
}

}  // namespace goldref
