#include "verif/gen/sketch.h"

#include <algorithm>
#include <array>

#include "core/names.h"
#include "io/proto_files.h"
#include "io/tensor_proto.h"
#include "numeric/convert.h"

namespace goldref::gen {
namespace {

void declare(onnx::ValueInfoProto& info, const Slot& slot) {
  info.set_name(slot.name);
  onnx::TypeProto::Tensor& tensor = encodeType(*info.mutable_type(), slot.type.containers, slot.type.keyType);
  tensor.set_elem_type(codeOf(slot.type.dtype));
  if (!slot.shape) return;
  onnx::TensorShapeProto& shape = *tensor.mutable_shape();
  for (const Dim size : *slot.shape) {
    onnx::TensorShapeProto::Dimension& dimension = *shape.add_dim();
    if (size.isKnown()) dimension.set_dim_value(*size);
  }
}

void encodeSparse(onnx::SparseTensorProto& proto, const Tensor& dense) {
  Shape positions;
  for (Index i = 0; i < dense.size(); ++i) {
    if (widened(Source::of(dense), i) != 0) positions.push_back(i);
  }
  Tensor values(dense.dtype(), {std::ssize(positions)});
  copyElements({dense.dtype(), dense.data(), 1, positions.data()}, Sink::of(values));
  *proto.mutable_values() = encodeTensor("values", values);
  *proto.mutable_indices() = encodeTensor("indices", Tensor::view(DType::Int64, values.shape(), positions.data()));
  for (const Index size : dense.shape()) proto.add_dims(size);
}

void encode(onnx::NodeProto& proto, const Node& node);

void encode(onnx::AttributeProto& proto, const Attribute& attribute) {
  proto.set_name(attribute.name);
  proto.set_type(static_cast<onnx::AttributeProto::AttributeType>(attribute.kind));
  const Source items = Source::of(attribute.value);
  const auto real = [&](Index i) { return static_cast<float>(widened(items, i)); };
  switch (attribute.kind) {
    case AttributeKind::Float: return proto.set_f(real(0));
    case AttributeKind::Int: return proto.set_i(items.at<Index>(0));
    case AttributeKind::String: return proto.set_s(items.at<std::string>(0));
    case AttributeKind::Tensor: *proto.mutable_t() = encodeTensor(attribute.name, attribute.value); return;
    case AttributeKind::SparseTensor: return encodeSparse(*proto.mutable_sparse_tensor(), attribute.value);
    case AttributeKind::Type:
      return encodeType(*proto.mutable_tp(), attribute.type.containers, attribute.type.keyType)
          .set_elem_type(codeOf(attribute.type.dtype));
    case AttributeKind::Graph:
      proto.mutable_g()->set_name(attribute.name);
      for (const Slot& input : attribute.body->inputs) declare(*proto.mutable_g()->add_input(), input);
      for (const Node& node : attribute.body->nodes) encode(*proto.mutable_g()->add_node(), node);
      for (const Slot& output : attribute.body->outputs) declare(*proto.mutable_g()->add_output(), output);
      return;
    default:
      for (Index i = 0; i < attribute.value.size(); ++i) {
        if (attribute.kind == AttributeKind::Floats) proto.add_floats(real(i));
        if (attribute.kind == AttributeKind::Ints) proto.add_ints(items.at<Index>(i));
        if (attribute.kind == AttributeKind::Strings) proto.add_strings(items.at<std::string>(i));
      }
  }
}

void encode(onnx::NodeProto& proto, const Node& node) {
  proto.set_op_type(node.op);
  for (const std::string& input : node.inputs) proto.add_input(input);
  for (const std::string& output : node.outputs) proto.add_output(output);
  for (const Attribute& attribute : node.attributes) encode(*proto.add_attribute(), attribute);
}

}  // namespace

int irVersionFor(int opset) {
  constexpr std::array kFirstOpsets{10, 11, 12, 15, 19, 21, 23, 24, 25, 28};  // of versions 5, 6 and so on
  return 4 + static_cast<int>(std::ranges::upper_bound(kFirstOpsets, opset) - kFirstOpsets.begin());
}

const Operand* Sketch::operandAt(std::size_t position) const {
  if (position >= node.inputs.size()) return nullptr;
  const auto found = std::ranges::find(operands, node.inputs[position], &Operand::name);
  return found == operands.end() ? nullptr : &*found;
}

std::vector<NamedValue> Sketch::feeds() const {
  std::vector<NamedValue> fed;
  for (const Operand& operand : operands) {
    if (!operand.isConstant) fed.push_back({operand.name, operand.value});
  }
  return fed;
}

std::string Sketch::serialized() const {
  onnx::ModelProto model;
  model.set_ir_version(irVersionFor(opset));
  model.set_producer_name("goldref gen");
  model.add_opset_import()->set_version(opset);
  onnx::GraphProto& graph = *model.mutable_graph();
  graph.set_name(node.op);
  for (const Node& other : before) encode(*graph.add_node(), other);
  onnx::NodeProto& subject = *graph.add_node();
  encode(subject, node);
  if (signature->domain != kDefaultDomain) {
    subject.set_domain(signature->domain);
    onnx::OperatorSetIdProto& import = *model.add_opset_import();
    import.set_domain(signature->domain);
    import.set_version(signature->version);
  }
  const auto declared = [&](Slot slot) {
    if (hasOpenSizes && slot.shape) slot.shape = Dims(slot.shape->size());
    return slot;
  };
  for (const auto& [name, type, value, isConstant] : operands) {
    if (isConstant) {
      *graph.add_initializer() = encodeTensor(name, value.tensor());
    } else {
      declare(*graph.add_input(), declared({name, type, TensorInfo::like(value).shape}));
    }
  }
  for (const Slot& output : outputs) declare(*graph.add_output(), declared(output));
  return model.SerializeAsString();
}

}  // namespace goldref::gen
