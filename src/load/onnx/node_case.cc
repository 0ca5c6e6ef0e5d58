#include "load/onnx/node_case.h"

#include <algorithm>

#include "core/dtypes.h"
#include "io/proto_files.h"
#include "io/staging.h"
#include "io/tensor_proto.h"
#include "io/value_files.h"
#include "load/onnx/functions.h"
#include "load/onnx/model_file.h"
#include "load/onnx/node_search.h"
#include "load/onnx/schemas.h"

namespace goldref {
namespace {

constexpr auto kProducer = "goldref extract";
constexpr auto kModelFile = "model.onnx";
constexpr auto kDataSet = "test_data_set_0";
constexpr std::string_view kWeightFileStart = "model.onnx.data";

// A few larger weights would not fit one protobuf message.
constexpr std::size_t kLargestInlineWeight = std::size_t{1} << 28;

using Names = std::set<std::string>;

Names initializersOf(const onnx::GraphProto& graph) {
  Names names;
  for (const onnx::TensorProto& tensor : graph.initializer()) names.insert(tensor.name());
  for (const onnx::SparseTensorProto& tensor : graph.sparse_initializer()) names.insert(tensor.values().name());
  return names;
}

// Its inputs, then the names that its subgraphs use before they define them.
std::vector<std::string> namesReadBy(const onnx::NodeProto& node) {
  std::vector<std::string> names(node.input().begin(), node.input().end());
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    Names own = initializersOf(attribute.g());
    const auto use = [&](const std::string& name) {
      if (!own.contains(name)) names.push_back(name);
    };
    for (const onnx::ValueInfoProto& input : attribute.g().input()) own.insert(input.name());
    for (const onnx::NodeProto& inner : attribute.g().node()) {
      std::ranges::for_each(namesReadBy(inner), use);
      own.insert(inner.output().begin(), inner.output().end());
    }
    for (const onnx::ValueInfoProto& output : attribute.g().output()) use(output.name());
  }
  return names;
}

void embed(onnx::TensorProto& tensor, ExternalData& external) {
  if (tensor.data_location() != onnx::TensorProto::EXTERNAL) return;
  const Tensor value = decodeTensor(tensor, external);
  tensor = encodeTensor(tensor.name(), value);
}

void embed(onnx::SparseTensorProto& tensor, ExternalData& external) {
  embed(*tensor.mutable_values(), external);
  if (tensor.has_indices()) embed(*tensor.mutable_indices(), external);
}

void embed(onnx::AttributeProto& attribute, ExternalData& external);

void embed(NodeProtos& nodes, ExternalData& external) {
  for (onnx::NodeProto& node : nodes) {
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) embed(attribute, external);
  }
}

// Brings in what lies in the source model's other files.
void embed(onnx::AttributeProto& attribute, ExternalData& external) {
  if (attribute.has_t()) embed(*attribute.mutable_t(), external);
  if (attribute.has_sparse_tensor()) embed(*attribute.mutable_sparse_tensor(), external);
  for (onnx::TensorProto& tensor : *attribute.mutable_tensors()) embed(tensor, external);
  if (!attribute.has_g()) return;
  onnx::GraphProto& graph = *attribute.mutable_g();
  for (onnx::TensorProto& tensor : *graph.mutable_initializer()) embed(tensor, external);
  for (onnx::SparseTensorProto& tensor : *graph.mutable_sparse_initializer()) embed(tensor, external);
  embed(*graph.mutable_node(), external);
}

// Only those that the node needs: a runtime may refuse a model for a domain that it merely imports.
void addFunctionsAndOpsets(const onnx::ModelProto& source, onnx::ModelProto& model) {
  std::vector<Diagnostic> ignored;
  const Functions functions(source, ignored);
  std::set<const onnx::FunctionProto*> called;
  Names domains{std::string(kOnnxDomain)};
  for (std::vector<const NodeProtos*> open{&model.graph().node()}; !open.empty();) {
    const NodeProtos& nodes = *open.back();
    open.pop_back();
    forEachNode(nodes, [&](const onnx::NodeProto& node) {
      domains.insert(canonicalDomain(node.domain()));
      const Function* const function = functions.calledBy(node);
      if (function == nullptr || !called.insert(function->proto).second) return;
      open.push_back(&function->proto->node());
      for (const onnx::AttributeProto& fallback : function->proto->attribute_proto())
        open.push_back(&fallback.g().node());
    });
  }
  for (const onnx::FunctionProto& function : source.functions()) {
    if (called.contains(&function)) *model.add_functions() = function;
  }
  for (const onnx::OperatorSetIdProto& import : source.opset_import()) {
    if (domains.contains(canonicalDomain(import.domain()))) *model.add_opset_import() = import;
  }
}

bool hasSubgraphs(const onnx::ModelProto& model) {
  const auto hasOne = [](const onnx::NodeProto& node) {
    return std::ranges::any_of(node.attribute(), &onnx::AttributeProto::has_g);
  };
  return hasOne(model.graph().node(0)) ||
         std::ranges::any_of(model.functions(), [&](const onnx::FunctionProto& function) {
           return std::ranges::any_of(function.node(), hasOne);
         });
}

// ONNX's checker asks for a shape only of a plain tensor.
void declare(onnx::ValueInfoProto& info, const CaseValue& value, bool withSizes = true) {
  info.set_name(value.name);
  onnx::TypeProto::Tensor& type = encodeType(*info.mutable_type(), value.type.containers, value.type.keyType);
  type.set_elem_type(codeOf(value.type.dtype));
  if (!value.value.isTensor()) return;
  onnx::TensorShapeProto& shape = *type.mutable_shape();
  for (const Index size : value.value.tensor().shape()) {
    onnx::TensorShapeProto::Dimension& dimension = *shape.add_dim();
    if (withSizes) dimension.set_dim_value(size);
  }
}

bool isExtracted(const Path& model) {
  try {
    return readOnnxModel(model).producer_name() == kProducer;
  } catch (const Error&) {
    return false;
  }
}

// The model comes first.
std::vector<std::string> earlierCaseIn(const Path& folder) {
  Names parts;
  for (const Path& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.filename().string();
    if (name == kModelFile || name.starts_with(kWeightFileStart) || name.starts_with("test_data_set_"))
      parts.insert(name);
  }
  const bool isOurs = parts.contains(kModelFile) && isExtracted(folder / kModelFile);
  for (const std::string& part : parts) {
    if (isOurs && (part == kDataSet || !part.starts_with("test_data_set_"))) continue;
    fail(Status::BadInput, "extract.folder", "'{}' holds '{}', which extract did not write; choose another folder",
         folder.string(), part);
  }
  return {parts.begin(), parts.end()};
}

void writeDataSet(const Path& folder, const CaseValues& values) {
  std::error_code error;
  create_directory(folder, error);  // or else writing to it says why not
  const auto write = [&](std::string_view role, const std::vector<CaseValue>& list) {
    for (std::size_t i = 0; i < list.size(); ++i)
      writeValueProto(folder / fmt::format("{}_{}.pb", role, i), list[i], list[i].type.containers);
  };
  write("input", values.inputs);
  write("output", values.outputs);
}

}  // namespace

struct NodeCase::Model {
  onnx::ModelProto proto;
};

NodeCase::NodeCase(const ModelSource& source, const std::string& node) {
  const onnx::ModelProto whole = readOnnxModel(source);
  const onnx::NodeProto& chosen = whole.graph().node(findNode(whole, node));
  if (chosen.op_type() == "Gradient" && chosen.domain() == "ai.onnx.preview.training")
    fail(Status::BadInput, "extract.alone", "node '{}' is a Gradient, which has no meaning without its graph", node);
  std::ranges::remove_copy(chosen.output(), std::back_inserter(writes_), "");
  if (writes_.empty()) fail(Status::BadInput, "extract.alone", "node '{}' has no output to test", node);

  weights_ = initializersOf(whole.graph());
  Names unread = weights_;
  for (const onnx::ValueInfoProto& input : whole.graph().input()) unread.insert(input.name());
  for (const onnx::NodeProto& other : whole.graph().node()) {
    if (&other != &chosen) unread.insert(other.output().begin(), other.output().end());
    if (other.op_type() == "Constant" && canonicalDomain(other.domain()) == kOnnxDomain)
      weights_.insert(other.output().begin(), other.output().end());
  }
  for (const std::string& name : namesReadBy(chosen)) {
    if (!name.empty() && unread.erase(name) != 0) reads_.push_back(name);
  }

  const auto model = std::make_shared<Model>();
  onnx::ModelProto& proto = model->proto;
  proto.set_ir_version(whole.ir_version());
  proto.set_producer_name(kProducer);
  proto.mutable_graph()->set_name(node);
  *proto.mutable_graph()->add_node() = chosen;
  addFunctionsAndOpsets(whole, proto);
  ExternalData external(source.path());
  embed(*proto.mutable_graph()->mutable_node(), external);
  for (onnx::FunctionProto& function : *proto.mutable_functions()) {
    embed(*function.mutable_node(), external);
    for (onnx::AttributeProto& fallback : *function.mutable_attribute_proto()) embed(fallback, external);
  }
  model_ = model;
}

void NodeCase::write(const Path& folder, const CaseValues& values, FunctionRef<void()> beforeReplacing) const {
  Staging staging(folder);
  const std::vector<std::string> earlier = earlierCaseIn(folder);
  onnx::ModelProto model = model_->proto;
  onnx::GraphProto& graph = *model.mutable_graph();
  // A branch that is not taken may be meant for other sizes, and runtimes infer its shapes all the same.
  for (const CaseValue& input : values.inputs) declare(*graph.add_input(), input, !hasSubgraphs(model));
  for (const CaseValue& output : values.outputs) declare(*graph.add_output(), output);
  for (const CaseValue& weight : values.weights) {
    if (model.ir_version() < 4) declare(*graph.add_input(), weight);  // as every initializer had to be
    const Tensor& tensor = weight.value.tensor();
    const bool isInline = tensor.byteSize() <= kLargestInlineWeight || tensor.dtype() == DType::String;
    const std::string file = fmt::format("{}{}", kWeightFileStart, graph.initializer_size());
    *graph.add_initializer() =
        isInline ? encodeTensor(weight.name, tensor) : writeExternalTensor(staging.add(file), weight.name, tensor);
  }
  writeDataSet(staging.add(kDataSet), values);
  writeMessage(staging.add(kModelFile), model);
  beforeReplacing();
  staging.replace(earlier);
}

}  // namespace goldref
