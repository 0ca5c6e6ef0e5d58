#include "load/onnx/node_reader.h"

#include <algorithm>
#include <array>
#include <limits>

#include "core/dtypes.h"

namespace goldref {
namespace {

using Attribute = onnx::AttributeProto;
using Ports = std::vector<onnx::OpSchema::FormalParameter>;

void checkPorts(const google::protobuf::RepeatedPtrField<std::string>& names, const Ports& ports, int least, int most,
                std::string_view role) {
  const std::string_view rule = role == "input" ? "node.inputs" : "node.outputs";
  require(names.size() >= least, rule, "the operator needs {} {}s, but the node has {}", least, role, names.size());
  require(names.size() <= most, rule, "the operator has at most {} {}s, but the node has {}", most, role, names.size());
  for (std::size_t i = 0; const std::string& name : names) {
    const auto& port = ports[std::min(i++, ports.size() - 1)];
    require(!name.empty() || port.GetOption() != onnx::OpSchema::Single, rule,
            "{} {} ({}) is required, but has no name", role, i - 1, port.GetName());
  }
}

// Whether a field other than that of the attribute's type is set.
bool hasStrayValue(const Attribute& a) {
  const std::array<std::pair<bool, Attribute::AttributeType>, 10> fields{{{a.has_f(), Attribute::FLOAT},
                                                                          {a.has_i(), Attribute::INT},
                                                                          {a.has_s(), Attribute::STRING},
                                                                          {a.has_t(), Attribute::TENSOR},
                                                                          {a.has_g(), Attribute::GRAPH},
                                                                          {a.floats_size() > 0, Attribute::FLOATS},
                                                                          {a.ints_size() > 0, Attribute::INTS},
                                                                          {a.strings_size() > 0, Attribute::STRINGS},
                                                                          {a.tensors_size() > 0, Attribute::TENSORS},
                                                                          {a.graphs_size() > 0, Attribute::GRAPHS}}};
  return std::ranges::any_of(fields, [&](const auto& field) { return field.first && field.second != a.type(); });
}

template <DType T, class List>
Tensor listOf(const List& list) {
  Tensor tensor(T, {std::ssize(list)});
  std::copy(list.begin(), list.end(), tensor.elements<Storage<T>>().begin());
  return tensor;
}

}  // namespace

Tensor tensorOf(Attribute& attribute, ExternalData& external) {
  switch (attribute.type()) {
    case Attribute::FLOAT: return listOf<DType::Float32>(std::array{attribute.f()}).reshaped({});
    case Attribute::INT: return listOf<DType::Int64>(std::array{attribute.i()}).reshaped({});
    case Attribute::STRING: return listOf<DType::String>(std::array{attribute.s()}).reshaped({});
    case Attribute::FLOATS: return listOf<DType::Float32>(attribute.floats());
    case Attribute::INTS: return listOf<DType::Int64>(attribute.ints());
    case Attribute::STRINGS: return listOf<DType::String>(attribute.strings());
    case Attribute::TENSOR: return decodeTensor(*attribute.mutable_t(), external);
    case Attribute::SPARSE_TENSOR: return decodeTensor(*attribute.mutable_sparse_tensor(), external);
    default:
      fail(Status::Unsupported, "support.feature", "attribute '{}' has the type {}", attribute.name(),
           Attribute::AttributeType_Name(attribute.type()));
  }
}

NodeReader::NodeReader(onnx::NodeProto& node, const Schema& schema, ExternalData& external, Surroundings& surroundings)
    : node_(node), schema_(schema), external_(external), surroundings_(surroundings) {
  const onnx::OpSchema& op = schema.op;
  checkPorts(node.input(), op.inputs(), op.min_input(), op.max_input(), "input");
  checkPorts(node.output(), op.outputs(), op.min_output(), op.max_output(), "output");
  for (Attribute& attribute : *node.mutable_attribute()) {
    const std::string& name = attribute.name();
    if (name.starts_with("__")) continue;  // ONNX leaves these to tools
    const auto known = op.attributes().find(name);
    require(known != op.attributes().end(), "attribute.unknown", "the operator has no attribute '{}' in this opset",
            name);
    given_.emplace(name, &attribute);
    require(attribute.type() == known->second.type, "attribute.type", "attribute '{}' is {}, but must be {}", name,
            Attribute::AttributeType_Name(attribute.type()), Attribute::AttributeType_Name(known->second.type));
    require(!hasStrayValue(attribute) && attribute.ref_attr_name().empty(), "attribute.type",
            "attribute '{}' holds something other than its type says", name);
  }
  for (const auto& [name, attribute] : op.attributes()) {
    require(!attribute.required || given_.contains(name), "attribute.missing", "attribute '{}' is required", name);
  }
  ignore("consumed_inputs");  // a memory hint of the first opsets
}

const Attribute* NodeReader::find(const std::string& name) {
  read_.insert(name);
  if (const auto given = given_.find(name); given != given_.end()) return given->second;
  const auto known = schema_.op.attributes().find(name);
  const bool hasDefault = known != schema_.op.attributes().end() && known->second.default_value.has_type();
  return hasDefault ? &known->second.default_value : nullptr;
}

std::optional<Index> NodeReader::integer(const std::string& name) {
  const Attribute* const attribute = find(name);
  return attribute != nullptr ? std::optional(attribute->i()) : std::nullopt;
}

std::optional<double> NodeReader::real(const std::string& name) {
  const Attribute* const attribute = find(name);
  return attribute != nullptr ? std::optional(attribute->f()) : std::nullopt;
}

std::optional<std::string> NodeReader::text(const std::string& name) {
  const Attribute* const attribute = find(name);
  return attribute != nullptr ? std::optional(attribute->s()) : std::nullopt;
}

std::optional<Shape> NodeReader::integers(const std::string& name) {
  const Attribute* const attribute = find(name);
  if (attribute == nullptr) return std::nullopt;
  return Shape(attribute->ints().begin(), attribute->ints().end());
}

std::optional<Tensor> NodeReader::tensor(const std::string& name) {
  read_.insert(name);
  const auto given = given_.find(name);
  return given != given_.end() ? std::optional(tensorOf(*given->second, external_)) : std::nullopt;
}

std::optional<ValueInfo> NodeReader::type(const std::string& name) {
  const Attribute* const attribute = find(name);
  if (attribute == nullptr) return std::nullopt;
  return valueInfoOf(attribute->tp(), fmt::format("attribute '{}'", name));
}

std::shared_ptr<const Subgraph> NodeReader::subgraph(const std::string& name) {
  read_.insert(name);
  const auto given = given_.find(name);
  return given != given_.end() ? surroundings_.lowerSubgraph(*given->second) : nullptr;
}

std::vector<int> NodeReader::namedValues(const std::string& name) {
  std::vector<int> inputs;
  if (const std::optional<Tensor> names = tensor(name)) {
    for (const std::string& value : names->elements<std::string>()) inputs.push_back(surroundings_.inputFor(value));
  }
  return inputs;
}

void NodeReader::moveToInput(const std::string& name, int input) {
  std::optional<Tensor> value = tensor(name);
  if (!value) return;
  require(!hasInput(input), "attribute.value", "'{}' is given both as an attribute and as an input", name);
  movedInputs_.emplace(input, std::move(*value));
}

std::map<int, Tensor> NodeReader::finish() {
  for (const auto& [name, attribute] : given_) {
    if (!read_.contains(name))
      fail(Status::Unsupported, "support.feature", "goldref does not read attribute '{}'", name);
  }
  return std::move(movedInputs_);
}

}  // namespace goldref
