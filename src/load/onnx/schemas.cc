#include "load/onnx/schemas.h"

#include <algorithm>
#include <array>
#include <mutex>

#include "core/fail.h"
#include "io/tensor_proto.h"
#include "load/onnx/microsoft_schemas.h"

namespace onnx {
#define GOLDREF_ONNX_SCHEMA(domain, version, name)                  \
  class ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME(domain, version, name); \
  template <>                                                       \
  OpSchema GetOpSchema<ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME(domain, version, name)>();
#include <onnx/schema_index.inc>
#undef GOLDREF_ONNX_SCHEMA
}  // namespace onnx

namespace goldref {
namespace {

enum Family : std::uint8_t { kOnnx, kOnnxML, kOnnxPreview };

struct Entry {
  Family family;
  int version;
  std::string_view name;
  onnx::OpSchema (*make)();
};

constexpr auto kEntries = std::to_array<Entry>({
#define GOLDREF_ONNX_SCHEMA(domain, version, name) \
  {k##domain, version, #name, onnx::GetOpSchema<onnx::ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME(domain, version, name)>},
#include <onnx/schema_index.inc>
#undef GOLDREF_ONNX_SCHEMA
});

std::string_view domainOf(const Entry& entry) {
  if (entry.family != kOnnxPreview) return entry.family == kOnnx ? kOnnxDomain : onnx::AI_ONNX_ML_DOMAIN;
  return entry.name == "FlexAttention" ? onnx::AI_ONNX_PREVIEW_DOMAIN : onnx::AI_ONNX_PREVIEW_TRAINING_DOMAIN;
}

template <class TensorType>
void describeTensor(const TensorType& type, std::string_view owner, ValueInfo& info) {
  if (type.elem_type() != 0) info.dtype = dtypeOfOnnx(type.elem_type(), owner);
  if (!type.has_shape()) return;
  info.shape.emplace();
  for (const auto& dim : type.shape().dim()) {
    // Exporters write "?" for a size they do not know, which binds nothing.
    const bool isNamed =
        dim.dim_param() != "?" && dim.dim_param() != "*" && dim.dim_param() != "-1" && dim.dim_param() != "None";
    info.shape->push_back(
        {dim.has_dim_value() ? std::optional(dim.dim_value()) : std::nullopt, isNamed ? dim.dim_param() : ""});
  }
}

using MakeSchema = onnx::OpSchema (*)();

MakeSchema findMaker(std::string_view domain, std::string_view op, int opset) {
  const auto& operators = schemaIndex().at(domain);
  const auto versions = operators.find(op);
  if (versions != operators.end() && versions->second.begin()->first <= opset)
    return std::prev(versions->second.upper_bound(opset))->second;
  static const auto strays = straySchemas();
  return domain == kOnnxDomain && strays.contains(op) ? strays.at(op) : nullptr;
}

}  // namespace

Schema::Schema(onnx::OpSchema described) : op(std::move(described)) {
  op.Finalize();
  for (const auto* ports : {&op.inputs(), &op.outputs()}) {
    for (const onnx::OpSchema::FormalParameter& port : *ports) {
      const auto [entry, isNew] = constraints.try_emplace(port.GetTypeStr());
      TypeConstraint& constraint = entry->second;
      constraint.isShared = constraint.isShared && port.GetIsHomogeneous();
      if (!isNew) continue;
      for (const onnx::DataType type : port.GetTypes()) {
        const ValueInfo info = valueInfoOf(onnx::Utils::DataTypeUtils::ToTypeProto(type), op.Name());
        constraint.allowed.push_back({info.dtype, info.containers, info.keyType});
      }
      std::ranges::sort(constraint.allowed, {},
                        [](const ValueType& type) { return std::tie(type.containers, type.keyType, type.dtype); });
    }
  }
}

const TypeConstraint* Schema::constraintOf(const std::vector<onnx::OpSchema::FormalParameter>& ports,
                                           std::size_t i) const {
  return &constraints.at(ports[std::min(i, ports.size() - 1)].GetTypeStr());
}

const SchemaIndex& schemaIndex() {
  static const SchemaIndex index = [] {
    SchemaIndex all;
    for (const Entry& entry : kEntries) all[domainOf(entry)][entry.name][entry.version] = entry.make;
    for (const auto& [name, make] : microsoftSchemas()) all[kMicrosoftDomain][name][kMicrosoftOpset] = make;
    return all;
  }();
  return index;
}

std::optional<int> newestOpset(std::string_view domain) {
  if (domain == kMicrosoftDomain) return kMicrosoftOpset;
  const auto& ranges = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map();
  const auto found = ranges.find(domain == kOnnxDomain ? "" : std::string(domain));
  return found == ranges.end() || !schemaIndex().contains(domain) ? std::nullopt : std::optional(found->second.second);
}

bool isUnknownVendorOperator(std::string_view domain, std::string_view op) {
  return domain == kMicrosoftDomain && !schemaIndex().at(domain).contains(op);
}

const Schema* findSchema(std::string_view domain, std::string_view op, int opset) {
  const MakeSchema make = findMaker(domain, op, opset);
  if (make == nullptr) return nullptr;

  static std::mutex mutex;
  static auto& made = *new std::map<MakeSchema, Schema>;  // never destroyed: sessions may outlive other statics
  const std::scoped_lock lock(mutex);
  auto found = made.find(make);
  if (found == made.end()) found = made.emplace(make, make()).first;
  return &found->second;
}

ValueInfo valueInfoOf(const onnx::TypeProto& type, std::string_view owner) {
  ValueInfo info;
  const onnx::TypeProto* inner = &type;
  for (;;) {
    if (inner->has_sequence_type()) {
      info.containers.push_back(Container::Sequence);
      inner = &inner->sequence_type().elem_type();
    } else if (inner->has_optional_type()) {
      info.containers.push_back(Container::Optional);
      inner = &inner->optional_type().elem_type();
    } else if (inner->has_map_type()) {
      info.containers.push_back(Container::Map);
      info.keyType = dtypeOfOnnx(inner->map_type().key_type(), owner);
      inner = &inner->map_type().value_type();
    } else if (inner->has_sparse_tensor_type()) {
      info.containers.push_back(Container::Sparse);
      describeTensor(inner->sparse_tensor_type(), owner, info);
      return info;
    } else {
      describeTensor(inner->tensor_type(), owner, info);
      return info;
    }
  }
}

}  // namespace goldref
