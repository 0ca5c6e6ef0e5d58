#include "load/onnx/function_bodies.h"

#include <algorithm>
#include <mutex>

#include "core/fail.h"
#include "graph/subgraph.h"
#include "load/onnx/graph_builder.h"
#include "load/onnx/schemas.h"
#include "ops/control/nodes.h"

namespace goldref {
namespace {

constexpr auto kBodyDomain = "body";
constexpr std::size_t kCachedBodies = 16;
constexpr int kFlexAttentionOpset = 26;  // its body lacks an import of ai.onnx; ONNX's tests give it this one

// The last version up to the opset. A body that ONNX added later serves too, as it brings its own imports.
int versionFor(const std::vector<int>& versions, int opset) {
  const auto later = std::ranges::upper_bound(versions, opset);
  return later == versions.begin() ? *later : *std::prev(later);
}

// A body may depend on the types and shapes of the inputs, so each is made when it is first needed.
class Bodies {
 public:
  Bodies(onnx::NodeProto node, const onnx::OpSchema& schema, const Site& site)
      : node_(std::move(node)), schema_(schema), origin_(site.origin), datapath_(site.datapath) {
    for (const auto& [name, attribute] : schema.attributes()) {
      const bool isGiven = std::ranges::contains(node_.attribute(), name, &onnx::AttributeProto::name);
      if (!isGiven && attribute.default_value.has_type()) *node_.add_attribute() = attribute.default_value;
    }
  }

  std::shared_ptr<const Subgraph> find(const std::vector<TensorInfo>& inputs) {
    Inputs key;
    for (const TensorInfo& input : inputs) key.emplace_back(input.dtype, *input.knownShape());
    const std::scoped_lock lock(mutex_);
    if (made_.size() > kCachedBodies) made_.clear();
    std::shared_ptr<const Subgraph>& body = made_[key];
    if (body) return body;
    onnx::ModelProto model = modelFor(key);
    Profile profile;
    profile.model = {datapath_, {true, true, true}, true};
    LoadedModel loaded = buildOnnxGraph(model, std::nullopt, {}, profile);
    std::erase_if(loaded.diagnostics, [](const Diagnostic& diagnostic) { return diagnostic.tolerated; });
    if (!loaded.diagnostics.empty()) throw Error(std::move(loaded.diagnostics));
    return body = std::make_shared<Subgraph>("body", std::move(loaded.graph), std::vector<int>());
  }

 private:
  using Inputs = std::vector<std::pair<DType, Shape>>;

  [[nodiscard]] onnx::FunctionProto functionFor(const std::vector<onnx::TypeProto>& types) const {
    if (!schema_.HasContextDependentFunction())
      return *schema_.GetFunction(versionFor(schema_.function_opset_versions(), origin_.opset));
    onnx::FunctionProto function;
    const int version = versionFor(schema_.context_dependent_function_opset_versions(), origin_.opset);
    if (!schema_.BuildContextDependentFunction(onnx::FunctionBodyBuildContextImpl(node_, types), function, version))
      fail(Status::BadInput, "numerics.body", "ONNX has no function body for these attributes and types");
    if (schema_.Name() == "FlexAttention") function.add_opset_import()->set_version(kFlexAttentionOpset);
    return function;
  }

  // A model of one call.
  [[nodiscard]] onnx::ModelProto modelFor(const Inputs& inputs) const {
    onnx::ModelProto model;
    model.set_ir_version(onnx::IR_VERSION);
    onnx::GraphProto& graph = *model.mutable_graph();
    onnx::NodeProto& call = *graph.add_node() = node_;
    call.set_name(origin_.node);
    call.set_domain(kBodyDomain);
    std::vector<onnx::TypeProto> types(call.input_size());
    for (int i = 0; i < call.input_size(); ++i) {
      if (call.input(i).empty()) continue;
      call.set_input(i, fmt::format("input_{}", i));
      const auto& [dtype, shape] = inputs[graph.input_size()];
      types[i].mutable_tensor_type()->set_elem_type(codeOf(dtype));
      onnx::TensorShapeProto& dims = *types[i].mutable_tensor_type()->mutable_shape();
      for (const Index size : shape) dims.add_dim()->set_dim_value(size);
      onnx::ValueInfoProto& input = *graph.add_input();
      input.set_name(call.input(i));
      *input.mutable_type() = types[i];
    }
    for (int i = 0; i < call.output_size(); ++i) {
      if (call.output(i).empty()) continue;
      call.set_output(i, fmt::format("output_{}", i));
      graph.add_output()->set_name(call.output(i));
    }

    onnx::FunctionProto& function = *model.add_functions() = functionFor(types);
    function.set_name(call.op_type());
    function.set_domain(kBodyDomain);
    function.clear_attribute();
    // A body does not compute the outputs that its call leaves out.
    for (int i = call.output_size(); i-- > 0;) {
      if (!call.output(i).empty()) continue;
      call.mutable_output()->DeleteSubrange(i, 1);
      function.mutable_output()->DeleteSubrange(i, 1);
    }
    for (const auto& attribute : schema_.attributes()) function.add_attribute(attribute.first);
    onnx::OperatorSetIdProto& import = *model.add_opset_import();
    import.set_domain(kBodyDomain);
    import.set_version(1);
    return model;
  }

  onnx::NodeProto node_;
  const onnx::OpSchema& schema_;
  Origin origin_;
  Datapath datapath_;
  std::mutex mutex_;
  std::map<Inputs, std::shared_ptr<const Subgraph>> made_;
};

}  // namespace

bool useFunctionBody(const onnx::NodeProto& node, Site& site) {
  const onnx::OpSchema& schema = findSchema(site.origin.domain, site.origin.op, site.origin.opset)->op;
  const bool hasSubgraphs = std::ranges::any_of(node.attribute(), &onnx::AttributeProto::has_g);
  if (hasSubgraphs || (!schema.HasFunction() && !schema.HasContextDependentFunction())) return false;
  if (const Numerics numerics = site.node->table().numerics;
      numerics == Numerics::Copied || numerics == Numerics::Exact)
    return true;

  auto expanded = std::make_shared<ExpandedNode>();
  expanded->rules = site.node;
  for (int i = 0; i < node.input_size(); ++i) {
    if (!node.input(i).empty()) expanded->ports.push_back(i);
  }
  expanded->bodyFor = std::bind_front(&Bodies::find, std::make_shared<Bodies>(node, schema, site));
  site.node = std::move(expanded);
  return true;
}

}  // namespace goldref
