#include "load/onnx/graph_builder.h"

#include <algorithm>
#include <array>
#include <limits>
#include <set>
#include <unordered_map>

#include "core/function_ref.h"
#include "load/onnx/custom_lowering.h"
#include "load/onnx/lowerings.h"
#include "ops/boundary/nodes.h"

namespace goldref {
namespace {

// Part of the first opsets, until ONNX withdrew them along with their schemas.
constexpr std::array kExperimentalOperators{"ATen",
                                            "Affine",
                                            "ConstantFill",
                                            "Crop",
                                            "DynamicSlice",
                                            "GRUUnit",
                                            "GivenTensorFill",
                                            "ImageScaler",
                                            "ParametricSoftplus",
                                            "Scale",
                                            "ScaledTanh"};

std::string canonicalDomain(const std::string& domain) { return domain.empty() ? std::string(kOnnxDomain) : domain; }

class GraphBuilder {
 public:
  GraphBuilder(onnx::ModelProto& model, const std::optional<Path>& path, std::span<const Plugin> plugins)
      : model_(model), external_(path), plugins_(plugins) {}

  LoadedModel build() && {
    onnx::GraphProto& proto = *model_.mutable_graph();
    readImports();
    for (const onnx::ValueInfoProto& input : proto.input()) noteFaults({}, [&] { addInput(input); });
    for (onnx::TensorProto& tensor : *proto.mutable_initializer()) addInitializer(tensor.name(), tensor);
    for (onnx::SparseTensorProto& tensor : *proto.mutable_sparse_initializer())
      addInitializer(tensor.values().name(), tensor);

    // Every output is defined first, so that a node out of order is told from an undefined name.
    std::vector<Site> sites;
    for (const onnx::NodeProto& node : proto.node()) sites.push_back(declareNode(node, sites.size()));
    for (int i = 0; i < proto.node_size(); ++i) addNode(*proto.mutable_node(i), std::move(sites[i]));

    for (const onnx::ValueInfoProto& info : proto.value_info()) noteFaults({}, [&] { addDeclaration(info); });
    for (const onnx::ValueInfoProto& output : proto.output()) noteFaults({}, [&] { addOutput(output); });
    return {std::move(graph_), std::move(diagnostics_), external_.locations()};
  }

 private:
  bool noteFaults(const Origin& origin, FunctionRef<void()> action) {
    try {
      action();
      return true;
    } catch (const Error& error) {
      record(error, origin, diagnostics_);
      return false;
    }
  }

  void readImports() {
    if (model_.ir_version() < 3 && model_.opset_import().empty()) opsets_.emplace(kOnnxDomain, 1);
    for (const onnx::OperatorSetIdProto& import : model_.opset_import()) {
      const std::string domain = canonicalDomain(import.domain());
      const auto version = static_cast<int>(std::clamp<Index>(import.version(), 0, std::numeric_limits<int>::max()));
      // ONNX binds a node to the highest version that is imported.
      opsets_[domain] = std::max(opsets_[domain], version);
    }
    for (const onnx::FunctionProto& function : model_.functions())
      functions_.emplace(canonicalDomain(function.domain()), function.name());
  }

  ValueId define(const std::string& name) {
    require(!name.empty(), "graph.name", "a graph input or initializer has no name");
    require(!ids_.contains(name), "graph.redefined", "'{}' is defined more than once", name);
    return ids_[name] = graph_.addValue(name);
  }

  ValueInfo declarationOf(const onnx::ValueInfoProto& proto) {
    ValueInfo info = valueInfoOf(proto.type(), fmt::format("'{}'", proto.name()));
    info.name = proto.name();
    for (Dimension& dimension : info.shape ? std::span(*info.shape) : std::span<Dimension>()) {
      if (dimension.size.value_or(0) >= 0) continue;
      diagnostics_.push_back({.rule = "declared.negative",
                              .message = fmt::format("'{}' has the dimension {}; an unknown one should have no value",
                                                     info.name, *dimension.size),
                              .tolerated = dimension.size == -1});
      dimension.size.reset();
    }
    return info;
  }

  void addInput(const onnx::ValueInfoProto& proto) {
    const ValueId id = define(proto.name());
    auto node = std::make_shared<PlaceholderNode>();
    node->declared = declarationOf(proto);
    const ValueInfo& info = node->declared;
    const auto isUnsupported = [](Container container) {
      return container == Container::Map || container == Container::Sparse;
    };
    if (proto.type().has_opaque_type() || std::ranges::any_of(info.containers, isUnsupported)) {
      fail(Status::Unsupported, "support.feature", "input '{}' is a map, a sparse tensor or an opaque value",
           info.name);
    }
    require(info.dtype != DType::Undefined, "graph.input-type", "input '{}' has no element type", info.name);
    inputsByName_.emplace(info.name, graph_.inputs.size());
    graph_.inputs.push_back(
        {.info = info, .feed = graph_.addValue(), .fallback = {}, .expectsFallback = model_.ir_version() < 4});
    graph_.sites.push_back({{}, node, {{graph_.inputs.back().feed}}, {{id}}});
  }

  void addConstant(ValueId id, Tensor value) {
    auto node = std::make_shared<ConstNode>();
    node->value = std::move(value);
    graph_.sites.push_back({{}, node, {}, {{id}}});
  }

  template <class Proto>
  void addInitializer(const std::string& name, Proto& proto) {
    noteFaults({}, [&] {
      const auto found = inputsByName_.find(name);
      if (found == inputsByName_.end() || graph_.inputs[found->second].info.hasDefault) {
        const ValueId id = define(name);
        return addConstant(id, decodeTensor(proto, external_));
      }
      GraphInput& input = graph_.inputs[found->second];
      const Tensor& value = input.fallback.emplace(decodeTensor(proto, external_));
      input.info.hasDefault = true;
      require(value.dtype() == input.info.dtype && TensorInfo::of(input.info).mayHaveShape(dimsOf(value.shape())),
              "graph.default", "initializer '{}' is {}{}, but the input of that name is {}", name, value.dtype(),
              toText(value.shape()), input.info.typeText());
    });
  }

  Site declareNode(const onnx::NodeProto& node, std::size_t position) {
    const std::string domain = canonicalDomain(node.domain());
    Site site;
    site.origin = {.node = node.name().empty() ? fmt::format("#{}", position) : node.name(),
                   .op = node.op_type().empty() ? "?" : node.op_type(),
                   .domain = domain,
                   .opset = opsets_.contains(domain) ? opsets_.at(domain) : 0};
    for (const std::string& name : node.output()) {
      Port& port = site.outputs.emplace_back();
      if (!name.empty() && !noteFaults(site.origin, [&] { port.value = define(name); })) port.value = graph_.addValue();
    }
    return site;
  }

  void addNode(onnx::NodeProto& node, Site site) {
    for (const std::string& name : node.input()) {
      Port& port = site.inputs.emplace_back();
      if (name.empty()) continue;
      const auto found = ids_.find(name);
      port.value = found != ids_.end() ? found->second : graph_.addValue();
      noteFaults(site.origin, [&] {
        require(found != ids_.end(), "graph.undefined", "input '{}' is not defined by any node, input or initializer",
                name);
      });
    }
    noteFaults(site.origin, [&] { lower(node, site); });
    graph_.sites.push_back(std::move(site));
  }

  [[nodiscard]] const Schema& schemaOf(const Origin& origin) const {
    const auto& [name, op, domain, opset] = origin;
    if (functions_.contains({domain, op})) {
      fail(Status::Unsupported, "support.feature", "goldref does not evaluate functions that a model defines");
    }
    const std::optional<int> newest = newestOpset(domain);
    if (!newest || isUnknownVendorOperator(domain, op))
      fail(Status::Unsupported, "support.custom",
           "operator {} is of the custom domain '{}'; a plugin can provide it (--plugin)", op, domain);
    if (opset > *newest)
      fail(Status::Unsupported, "support.opset", "the newest opset of {} that goldref knows is {}", domain, *newest);

    const Schema* const schema = findSchema(domain, op, opset);
    if (schema == nullptr && opset < 10 && std::ranges::count(kExperimentalOperators, op) != 0) {
      fail(Status::Unsupported, "support.operator", "ONNX has withdrawn the experimental operator {}", op);
    }
    if (schema != nullptr) return *schema;
    const auto& operators = schemaIndex().at(domain);
    require(operators.contains(op), "graph.operator", "{} has no operator {}", domain, op);
    fail(Status::Invalid, "graph.operator", "{} needs opset {} or later", op, operators.at(op).begin()->first);
  }

  void lower(onnx::NodeProto& node, Site& site) {
    require(site.origin.opset > 0, "graph.import", "the model imports no opset of domain '{}'", site.origin.domain);
    site.node = lowerToPlugin(node, site.origin, plugins_, external_);
    if (site.node) return;

    const Schema& schema = schemaOf(site.origin);
    const Lowering* const lowering = findLowering(site.origin.domain, site.origin.op);
    require(lowering != nullptr || !schema.op.Deprecated(), "graph.operator", "ONNX removed {} in opset {}",
            site.origin.op, schema.op.SinceVersion());
    NodeReader reader(node, schema, external_);
    if (lowering == nullptr)
      fail(Status::Unsupported, "support.operator", "goldref does not evaluate {} yet", site.origin.op);
    std::shared_ptr<const GraphNode> lowered = lowering->lower(reader);

    for (std::size_t i = 0; i < site.inputs.size(); ++i)
      site.inputs[i].constraint = schema.constraintOf(schema.op.inputs(), i);
    for (std::size_t i = 0; i < site.outputs.size(); ++i)
      site.outputs[i].constraint = schema.constraintOf(schema.op.outputs(), i);
    for (auto& [i, value] : reader.finish()) {
      site.inputs.resize(std::max<std::size_t>(site.inputs.size(), i + 1));
      site.inputs[i] = {graph_.addValue()};
      addConstant(site.inputs[i].value, std::move(value));
    }
    site.node = std::move(lowered);
  }

  void addDeclaration(const onnx::ValueInfoProto& proto) {
    if (const auto found = ids_.find(proto.name()); found != ids_.end())
      graph_.values[found->second].declared = declarationOf(proto);
  }

  void addOutput(const onnx::ValueInfoProto& proto) {
    const auto found = ids_.find(proto.name());
    require(found != ids_.end(), "graph.undefined", "output '{}' is not defined by any node, input or initializer",
            proto.name());
    graph_.outputs.push_back({declarationOf(proto), found->second});
    graph_.values[found->second].declared = graph_.outputs.back().info;
  }

  onnx::ModelProto& model_;
  ExternalData external_;
  std::span<const Plugin> plugins_;
  Graph graph_;
  std::vector<Diagnostic> diagnostics_;
  std::map<std::string, int, std::less<>> opsets_;
  std::set<std::pair<std::string, std::string>> functions_;
  std::unordered_map<std::string, ValueId> ids_;
  std::unordered_map<std::string, std::size_t> inputsByName_;
};

}  // namespace

LoadedModel buildOnnxGraph(onnx::ModelProto& model, const std::optional<Path>& path, std::span<const Plugin> plugins) {
  return GraphBuilder(model, path, plugins).build();
}

}  // namespace goldref
