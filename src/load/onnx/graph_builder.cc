#include "load/onnx/graph_builder.h"

#include <algorithm>
#include <set>

#include "core/function_ref.h"
#include "graph/subgraph.h"
#include "load/gradient/rewrite.h"
#include "load/node_numerics.h"
#include "load/onnx/custom_lowering.h"
#include "load/onnx/function_bodies.h"
#include "load/onnx/functions.h"
#include "load/onnx/operators.h"
#include "ops/boundary/nodes.h"
#include "ops/quantize/accumulators.h"

namespace goldref {
namespace {

using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

// Subgraphs and function calls, one inside another. It bounds every recursion over them.
constexpr int kMaxNesting = 64;

// The position among the site's inputs, from `first` on, of a value that it reads. Two branches share one.
int furtherInput(Site& site, int first, ValueId value) {
  const auto found = std::ranges::find(site.inputs.begin() + first, site.inputs.end(), value, &Port::value);
  const auto position = static_cast<int>(found - site.inputs.begin());
  if (found == site.inputs.end()) site.inputs.push_back({value});
  return position;
}

// What a profile says of a call, or of a node with subgraphs, does not reach the nodes inside. So it cannot switch off
// for them what the model's settings switch on.
void refuseExemption(const Settings& model, const Site& site, bool usesBody) {
  if (site.node->table().stages.floatSums) return;  // FlexAttention has sums of its own to exempt
  const Datapath& own = site.datapath;
  if ((model.datapath.floatSums && !own.floatSums) || (model.datapath.integerSums && !own.integerSums) ||
      (model.datapath.requantizer && !own.requantizer) || (model.usesFunctionBodies.value_or(false) && !usesBody)) {
    fail(Status::BadInput, "numerics.stage",
         "the profile makes this node exact, which does not reach the nodes inside it; name those instead");
  }
}

class GraphBuilder {
 public:
  GraphBuilder(onnx::ModelProto& model, const std::optional<Path>& path, const Options& options, const Profile& profile)
      : model_(model),
        external_(path),
        options_(options),
        modelSettings_(profile.model),
        numerics_(profile),
        functions_(model, diagnostics_),
        opsets_(opsetsOf(model.opset_import())) {
    if (model_.ir_version() < 3 && opsets_.empty()) opsets_.emplace(kOnnxDomain, 1);
  }

  LoadedModel build() && {
    Draft draft;
    Scope scope{.draft = draft, .opsets = opsets_};
    for (const onnx::ValueInfoProto& input : model_.graph().input()) noteFaults({}, [&] { addInput(input, scope); });
    addContents(*model_.mutable_graph(), scope, {});
    const auto isKnownOperator = [](const std::string& op) {
      return std::ranges::any_of(schemaIndex(), [&](const auto& domain) { return domain.second.contains(op); });
    };
    numerics_.reportUnmatched(isKnownOperator, diagnostics_);
    return {std::move(draft.graph), std::move(diagnostics_), external_.locations()};
  }

 private:
  struct NodeSurroundings final : Surroundings {
    NodeSurroundings(GraphBuilder& owner, Site& placed, const Scope& around, const BoundAttributes& resolved)
        : builder(owner), site(placed), scope(around), attributes(resolved), ownInputs(std::ssize(site.inputs)) {}

    std::shared_ptr<const Subgraph> lowerSubgraph(onnx::AttributeProto& attribute) override {
      const Scope& home = *attributes.at(attribute.name()).home;
      Draft draft(&scope.draft);
      Scope inner{.draft = draft,
                  .opsets = home.opsets,
                  .outer = &home,
                  .attributes = home.attributes,
                  .path = pathOf(site.origin) + "/" + attribute.name(),
                  .depth = scope.depth + 1};
      builder.addSubgraph(*attribute.mutable_g(), inner, site.origin);
      site.hasSubgraphs = true;
      std::vector<int> ports;
      for (const ValueId captured : draft.captures()) ports.push_back(furtherInput(site, ownInputs, captured));
      return std::make_shared<Subgraph>(attribute.name(), std::move(draft.graph), std::move(ports));
    }

    int inputFor(const std::string& valueName) override {
      return furtherInput(site, static_cast<int>(site.inputs.size()), requireValue(valueName, scope, "tensor"));
    }

    GraphBuilder& builder;
    Site& site;
    const Scope& scope;
    const BoundAttributes& attributes;
    int ownInputs;
  };

  static std::string pathOf(const Origin& origin) {
    return origin.path + (origin.path.empty() ? "" : "/") + origin.node;
  }

  bool noteFaults(const Origin& origin, FunctionRef<void()> action) {
    try {
      action();
      return true;
    } catch (const Error& error) {
      record(error, origin, diagnostics_);
      return false;
    }
  }

  void bind(const std::string& name, ValueId id, Scope& scope, const Origin& origin) {
    require(!name.empty(), "graph.name", "a graph input or initializer has no name");
    const bool isNew = scope.names.emplace(name, Scope::Definition{&scope.draft, id, scope.position}).second;
    require(isNew, "graph.redefined", "'{}' is defined more than once", name);
    if (!scope.wouldShadow(name)) return;
    diagnostics_.push_back({.rule = "graph.shadowed",
                            .message = fmt::format("'{}' hides a value of that name outside its subgraph", name),
                            .origin = origin,
                            .tolerated = true});
  }

  ValueId define(const std::string& name, Scope& scope, const Origin& origin) {
    const ValueId id = scope.draft.graph.addValue(scope.valuePrefix + name);
    bind(name, id, scope, origin);
    return id;
  }

  // kLeftOut for an input that the call of a function leaves out.
  static ValueId findValue(const std::string& name, const Scope& scope, std::string_view role) {
    const Scope::Definition* const found = scope.find(name);
    require(found != nullptr, "graph.undefined", "{} '{}' is not defined by any node, input or initializer", role,
            name);
    return scope.draft.reach(*found->home, found->id);
  }

  static ValueId requireValue(const std::string& name, const Scope& scope, std::string_view role) {
    const ValueId id = findValue(name, scope, role);
    require(id != kLeftOut, "node.inputs", "{} '{}' is an input that the call of the function leaves out", role, name);
    return id;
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

  void addInput(const onnx::ValueInfoProto& proto, Scope& scope) {
    const ValueId id = define(proto.name(), scope, {});
    auto node = std::make_shared<PlaceholderNode>();
    node->declared = declarationOf(proto);
    const ValueInfo& info = node->declared;
    const auto map = std::ranges::find(info.containers, Container::Map);
    const bool isMapOfMore = map != info.containers.end() && map + 1 != info.containers.end();
    if (proto.type().has_opaque_type() || isMapOfMore || std::ranges::contains(info.containers, Container::Sparse)) {
      fail(Status::Unsupported, "support.feature",
           "input '{}' is a map of containers, a sparse tensor or an opaque value", info.name);
    }
    require(info.dtype != DType::Undefined, "graph.input-type", "input '{}' has no element type", info.name);
    require(map == info.containers.end() || info.keyType == DType::String || kIntegerTypes.contains(info.keyType),
            "graph.input-type", "input '{}' is a map with keys of {}", info.name, info.keyType);
    Graph& graph = scope.draft.graph;
    inputsByName_.emplace(info.name, graph.inputs.size());
    graph.inputs.push_back(
        {.info = info, .feed = graph.addValue(), .fallback = {}, .expectsFallback = model_.ir_version() < 4});
    graph.sites.push_back({{}, node, {{graph.inputs.back().feed}}, {{id}}});
  }

  template <class Proto>
  void addInitializer(const std::string& name, Proto& proto, Scope& scope, const Origin& owner) {
    noteFaults(owner, [&] {
      const auto found = scope.depth == 0 ? inputsByName_.find(name) : inputsByName_.end();
      if (found == inputsByName_.end() || scope.draft.graph.inputs[found->second].info.hasDefault) {
        const ValueId id = define(name, scope, owner);
        return scope.draft.addConstant(id, decodeTensor(proto, external_));
      }
      GraphInput& input = scope.draft.graph.inputs[found->second];
      const Tensor& value = input.fallback.emplace(decodeTensor(proto, external_));
      input.info.hasDefault = true;
      require(value.dtype() == input.info.dtype && TensorInfo::of(input.info).mayHaveShape(dimsOf(value.shape())),
              "graph.default", "initializer '{}' is {}{}, but the input of that name is {}", name, value.dtype(),
              toText(value.shape()), input.info.typeText());
    });
  }

  void addSubgraph(onnx::GraphProto& proto, Scope& scope, const Origin& owner) {
    makeRoom(scope, proto.node_size(), proto.node_size());
    // Before IR version 4, every initializer is listed as an input too.
    std::set<std::string> weights;
    for (const onnx::TensorProto& tensor : proto.initializer()) {
      if (model_.ir_version() < 4) weights.insert(tensor.name());
    }
    Graph& graph = scope.draft.graph;
    for (const onnx::ValueInfoProto& declared : proto.input()) {
      if (weights.contains(declared.name())) continue;
      GraphInput& input = graph.inputs.emplace_back();
      input.feed = graph.addValue(declared.name());
      noteFaults(owner, [&] {
        bind(declared.name(), input.feed, scope, owner);
        input.info = declarationOf(declared);
      });
    }
    addContents(proto, scope, owner);
  }

  // All but the inputs. Faults that belong to no node of the graph are those of `owner`.
  void addContents(onnx::GraphProto& proto, Scope& scope, const Origin& owner) {
    for (onnx::TensorProto& tensor : *proto.mutable_initializer()) addInitializer(tensor.name(), tensor, scope, owner);
    for (onnx::SparseTensorProto& tensor : *proto.mutable_sparse_initializer())
      addInitializer(tensor.values().name(), tensor, scope, owner);
    addNodes(*proto.mutable_node(), scope);
    for (const onnx::ValueInfoProto& info : proto.value_info()) noteFaults(owner, [&] { addDeclaration(info, scope); });

    Graph& graph = scope.draft.graph;
    for (const onnx::ValueInfoProto& declared : proto.output()) {
      GraphOutput output{{}, kLeftOut};
      noteFaults(owner, [&] {
        output = {declarationOf(declared), requireValue(declared.name(), scope, "output")};
        graph.values[output.value].declared = output.info;
      });
      if (output.value == kLeftOut) output.value = graph.addValue();
      graph.outputs.push_back(std::move(output));
    }
    sortSites(graph, diagnostics_);
    rewriteGradients(graph, diagnostics_);
  }

  void addDeclaration(const onnx::ValueInfoProto& proto, const Scope& scope) {
    const auto found = scope.names.find(proto.name());
    // A function's inputs are its caller's to declare.
    if (found == scope.names.end() || (found->second.position == Scope::kBeforeNodes && !scope.valuePrefix.empty()))
      return;
    scope.draft.graph.values[found->second.id].declared = declarationOf(proto);
  }

  // Every output is defined first, so that a node out of order is told from an undefined name.
  void addNodes(Nodes& nodes, Scope& scope) {
    std::vector<Site> sites;
    for (scope.position = 0; scope.position < nodes.size(); ++scope.position)
      sites.push_back(declareNode(nodes[scope.position], scope));
    for (scope.position = 0; scope.position < nodes.size(); ++scope.position)
      addNode(nodes[scope.position], std::move(sites[scope.position]), scope);
  }

  Site declareNode(const onnx::NodeProto& node, Scope& scope) {
    const std::string domain = canonicalDomain(node.domain());
    Site site;
    site.origin = {.node = node.name().empty() ? fmt::format("#{}", scope.position) : node.name(),
                   .op = node.op_type().empty() ? "?" : node.op_type(),
                   .domain = domain,
                   .opset = scope.opsets.contains(domain) ? scope.opsets.at(domain) : 0,
                   .path = scope.path};
    for (const std::string& name : node.output()) {
      Port& port = site.outputs.emplace_back();
      if (!name.empty() && !noteFaults(site.origin, [&] { port.value = define(name, scope, site.origin); }))
        port.value = scope.draft.graph.addValue();
    }
    return site;
  }

  void addNode(onnx::NodeProto& node, Site site, const Scope& scope) {
    for (std::string& name : *node.mutable_input()) {
      Port& port = site.inputs.emplace_back();
      if (!name.empty() && !noteFaults(site.origin, [&] { port.value = findValue(name, scope, "input"); }))
        port.value = scope.draft.graph.addValue();
      if (port.value == kLeftOut) name.clear();
    }
    const NodeNumerics::BodyChoice body = numerics_.apply(site);
    noteFaults(site.origin, [&] {
      const bool isOperator = lower(node, site, scope);
      if (site.node && (functions_.calledBy(node) != nullptr || site.hasSubgraphs))
        refuseExemption(modelSettings_, site, body.isWanted);
      if (body.isWanted && !(isOperator && useFunctionBody(node, site)) && body.isDemanded)
        fail(Status::BadInput, "numerics.body",
             "the profile asks for a function body, but ONNX has none for this node");
    });
    if (options_.accumulators) exposeAccumulators(site, scope.draft.graph);
    scope.draft.addSite(std::move(site));
  }

  // Returns whether the node is one of ONNX's operators.
  bool lower(onnx::NodeProto& node, Site& site, const Scope& scope) {
    require(site.origin.opset > 0, "graph.import", "the {} imports no opset of domain '{}'",
            &scope.opsets == &opsets_ ? "model" : "function", site.origin.domain);
    const BoundAttributes attributes = resolveAttributes(node, scope);
    site.node = lowerToPlugin(node, site.origin, options_.plugins, external_);
    if (site.node) return false;
    if (const Function* const function = functions_.calledBy(node)) {
      addCall(*function, attributes, site, scope);
      return false;
    }
    NodeSurroundings surroundings(*this, site, scope, attributes);
    lowerOperator(node, site, scope.draft, external_, surroundings);
    checkOpsetOfFunction(site.origin);
    checkDomain(site.origin);
    return true;
  }

  void checkDomain(const Origin& origin) {
    if (canonicalDomain(findSchema(origin.domain, origin.op, origin.opset)->op.domain()) == origin.domain) return;
    diagnostics_.push_back({.rule = "graph.vendor-operator",
                            .message = fmt::format("this opset has no {}; it is read as onnxruntime's", origin.op),
                            .origin = origin,
                            .tolerated = true});
  }

  void checkOpsetOfFunction(const Origin& origin) {
    const auto ofModel = opsets_.find(origin.domain);
    if (ofModel == opsets_.end() || ofModel->second == origin.opset) return;
    if (findSchema(origin.domain, origin.op, ofModel->second) == findSchema(origin.domain, origin.op, origin.opset))
      return;
    diagnostics_.push_back(
        {.rule = "function.opset",
         .message = fmt::format("the operator is another version in the model's opset, {}", ofModel->second),
         .origin = origin,
         .tolerated = true});
  }

  // `leastTotal` counts the nodes that these will bring in, too.
  void makeRoom(const Scope& scope, int nodeCount, Index leastTotal) {
    if (scope.depth > kMaxNesting) {
      fail(Status::Unsupported, "limit.nesting", "subgraphs and function calls are nested more than {} deep",
           kMaxNesting);
    }
    if (scope.attributes == nullptr) return;
    if (nodesFromFunctions_ + leastTotal > kMaxNodesFromFunctions) {
      fail(Status::Unsupported, "limit.nodes", "the calls of functions expand to more than {} nodes",
           kMaxNodesFromFunctions);
    }
    nodesFromFunctions_ += nodeCount;
  }

  // Adds a copy of the function's nodes. The call itself is left to pass their results on.
  void addCall(const Function& function, const BoundAttributes& given, Site& call, const Scope& caller) {
    if (function.isRecursive) return;  // and is reported as that
    const onnx::FunctionProto& proto = *function.proto;
    require(std::ssize(call.inputs) <= proto.input_size(), "node.inputs",
            "the function has {} inputs, but the node has {}", proto.input_size(), call.inputs.size());
    require(!call.outputs.empty() && std::ssize(call.outputs) <= proto.output_size(), "node.outputs",
            "the function has {} outputs, but the node has {}", proto.output_size(), call.outputs.size());
    BoundAttributes attributes;
    Scope body{.draft = caller.draft,
               .opsets = function.opsets,
               .attributes = &attributes,
               .path = pathOf(call.origin),
               .valuePrefix = pathOf(call.origin) + "/",
               .depth = caller.depth + 1};
    makeRoom(body, proto.node_size(), function.expandedSize);
    attributes = bindAttributes(proto, given, body);
    call.inputs.resize(proto.input_size());
    for (int i = 0; i < proto.input_size(); ++i) bind(proto.input(i), call.inputs[i].value, body, call.origin);

    Nodes nodes = proto.node();
    addNodes(nodes, body);
    for (const onnx::ValueInfoProto& info : proto.value_info()) addDeclaration(info, body);
    call.inputs.clear();
    for (int i = 0; i < std::ssize(call.outputs); ++i)
      call.inputs.push_back({requireValue(proto.output(i), body, "output")});
    call.node = std::make_shared<IdentityNode>();
  }

  onnx::ModelProto& model_;
  ExternalData external_;
  const Options& options_;
  const Settings& modelSettings_;
  NodeNumerics numerics_;
  std::vector<Diagnostic> diagnostics_;
  Functions functions_;
  Opsets opsets_;
  std::unordered_map<std::string, std::size_t> inputsByName_;
  Index nodesFromFunctions_ = 0;
};

}  // namespace

LoadedModel buildOnnxGraph(onnx::ModelProto& model, const std::optional<Path>& path, const Options& options,
                           const Profile& profile) {
  return GraphBuilder(model, path, options, profile).build();
}

}  // namespace goldref
