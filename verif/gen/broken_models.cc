#include "verif/gen/broken_models.h"

#include <onnx/defs/parser.h>

#include "io/tensor_proto.h"
#include "load/onnx/schemas.h"
#include "numeric/convert.h"
#include "verif/gen/expectation.h"

namespace goldref::gen {
namespace {

using Model = onnx::ModelProto;

struct BrokenModel {
  std::string_view rule;
  std::string_view graph;          // in ONNX's text form. Each input is fed ones
  void (*edit)(Model&) = nullptr;  // for what that form cannot say
  int opset = 21;
};

onnx::TensorProto& weightOf(Model& model) { return *model.mutable_graph()->mutable_initializer(0); }

void makeExternal(Model& model, const char* key, const char* value) {
  weightOf(model).clear_float_data();
  weightOf(model).set_data_location(onnx::TensorProto::EXTERNAL);
  onnx::StringStringEntryProto& entry = *weightOf(model).add_external_data();
  entry.set_key(key);
  entry.set_value(value);
}

void makeSparseWithoutIndices(Model& model) {
  onnx::SparseTensorProto& sparse = *model.mutable_graph()->add_sparse_initializer();
  *sparse.mutable_values() = weightOf(model);
  *sparse.mutable_indices() = encodeTensor("", Tensor(DType::Int64, {0}));
  sparse.add_dims(2);
  model.mutable_graph()->clear_initializer();
}

constexpr std::string_view kPlain = "(float[2] x) => (float[2] y) { y = Relu(x) }";
constexpr std::string_view kWeighted = "(float[2] x) => (float[2] y) <float[2] w = {1, 2}> { y = Add(x, w) }";

constexpr auto kModels = std::to_array<BrokenModel>({
    // Graphs
    {"attribute.repeated", "(float[2] x) => (float[2] y) { y = Elu<alpha = 1.0, alpha = 2.0>(x) }"},
    {"attribute.unknown", "(float[2] x) => (float[2] y) { y = Relu<alpha = 1.0>(x) }"},
    {"declared.negative", "(float[-1] x) => (float[?] y) { y = Relu(x) }"},
    {"declared.shape", "(float[2] x) => (float[3] y) { y = Relu(x) }"},
    {"declared.type", "(float[2] x) => (int32[2] y) { y = Relu(x) }"},
    {"graph.cycle", "(float[2] x) => (float[2] y) { z = Add(x, y)  y = Relu(z) }"},
    {"graph.default", "(float[3] x) => (float[?] y) <float[2] x = {1, 2}> { y = Relu(x) }"},
    {"graph.import", kPlain, [](Model& model) { model.mutable_graph()->mutable_node(0)->set_domain("ai.onnx.ml"); }},
    {"graph.input-type", kPlain, [](Model& model) { model.mutable_graph()->mutable_input(0)->clear_type(); }},
    {"graph.name", kPlain,
     [](Model& model) {
       *model.mutable_graph()->add_initializer() = encodeTensor("", scalarTensor(DType::Float32, 1));
     }},
    {"graph.operator", "(float[2] x) => (float[2] y) { y = Gelu(x) }", nullptr, 19},
    {"graph.order", "(float[2] x) => (float[2] y) { y = Relu(z)  z = Neg(x) }"},
    {"graph.redefined", "(float[2] x) => (float[2] y) { y = Relu(x)  y = Neg(x) }"},
    {"graph.shadowed",
     "(bool c, float[2] x) => (float[2] y) { y = If(c) <"
     "then_branch = a () => (float[2] t) { x = Constant<value_floats = [1.0, 2.0]>()  t = Neg(x) }, "
     "else_branch = b () => (float[2] e) { e = Abs(x) }> }"},
    {"graph.undefined", "(float[2] x) => (float[2] y) { y = Add(x, z) }"},
    {"graph.vendor-operator", "(float[2] x, float[2] s) => (float[2] y) { y = LayerNormalization(x, s) }", nullptr, 16},

    // Weights
    {"external.location", kWeighted, [](Model& model) { makeExternal(model, "offset", "0"); }},
    {"external.range", kWeighted,
     [](Model& model) {
       makeExternal(model, "location", "model.onnx");
       makeExternal(model, "offset", "-1");
     }},
    {"tensor.field", kWeighted, [](Model& model) { weightOf(model).set_raw_data(std::string(8, '\0')); }},
    {"tensor.shape", kWeighted, [](Model& model) { weightOf(model).set_dims(0, -2); }},
    {"tensor.size", kWeighted, [](Model& model) { weightOf(model).add_float_data(3); }},
    {"tensor.sparse", kWeighted, makeSparseWithoutIndices},

    // Functions
    {"function.attribute",
     "(float[2] x) => (float[2] y) { y = local.F(x) } "
     "<domain: \"local\", opset_import: [\"\": 21]> F (a) => (b) { b = Softmax<axis: int = @k>(a) }"},
    {"function.opset",
     "(float[2] x) => (float[2] y) { y = local.F(x) } "
     "<domain: \"local\", opset_import: [\"\": 11]> F (a) => (b) { b = Softmax<axis = 0>(a) }"},
    {"function.recursion",
     "(float[2] x) => (float[2] y) { y = local.F(x) } "
     "<domain: \"local\", opset_import: [\"local\": 1]> F (a) => (b) { b = local.F(a) }"},
    {"function.redefined",
     "(float[2] x) => (float[2] y) { y = local.F(x) } "
     "<domain: \"local\", opset_import: [\"\": 21]> F (a) => (b) { b = Abs(a) } "
     "<domain: \"local\", opset_import: [\"\": 21]> F (a) => (b) { b = Neg(a) }"},

    // Operators
    {"argmax.empty", "(float[0] x) => (int64[1] y) { y = ArgMax(x) }"},
    {"einsum.output", "(float[2] x) => (float[?] y) { y = Einsum<equation = \"i->j\">(x) }"},
    {"flex.modifier",
     "(float[1, 1, 2, 2] q) => (float[1, 1, 2, 2] y) { y = ai.onnx.preview.FlexAttention(q, q, q) "
     "<score_mod = m (float[1, 1, 2, 2] s) => (float[1, 4] t) { t = Flatten(s) }> }"},
    {"gradient.variables",
     "(float[2] a) => (float[2] d, float[2] e) { y = Abs(a) "
     "d, e = ai.onnx.preview.training.Gradient<xs = [\"a\", \"a\"], y = \"y\">(a, a) }"},
    {"if.types",
     "(bool c, float[2] x) => (float[2] y) { y = If(c) <then_branch = a () => (float[2] t) { t = Neg(x) }, "
     "else_branch = b () => (int64[1] e) { e = Shape(x) }> }"},
    {"ml.alternatives",
     "(int64[2] x) => (float[2, ?] y) { y = ai.onnx.ml.OneHotEncoder<cats_int64s = [1], cats_strings = [\"a\"]>(x) }"},
    {"optional.empty", "() => (float[?] y) { none = Optional<type = float[?]>()  y = OptionalGetElement(none) }"},
    {"quantize.type", "(float[2] x, float s, int8 z) => (int8[2] y) { y = QuantizeLinear<output_dtype = 2>(x, s, z) }"},
    {"resize.region",
     "(float[4] x) => (float[?] y) <float[2] roi = {1, 0}, float[1] scales = {2}> { "
     "y = Resize<coordinate_transformation_mode = \"tf_crop_and_resize\">(x, roi, scales) }"},
    {"sample.empty", "(float[0] x) => (float[2] y) <int64[1] sizes = {2}> { y = Resize(x, , , sizes) }"},
    {"scatter.reduction",
     "(int64[1, 1] i) => (string[2] y) <string[2] x = {\"a\", \"b\"}, string[1] u = {\"c\"}> { "
     "y = ScatterND<reduction = \"mul\">(x, i, u) }"},
    {"string.encoding",
     "() => (string[1] y) <string[1] x = {\"\xff\"}> { y = StringNormalizer<case_change_action = \"LOWER\">(x) }"},
    {"type.arithmetic",
     "() => (string[4] y) <string[2] x = {\"a\", \"b\"}, int64[1] sizes = {4}> { y = Resize<mode = \"linear\">(x, , , "
     "sizes) }"},
    {"unpack.group",
     "() => (uint8[5] y) <uint8[1] x = {255}, int64 n = {5}> { y = Unpack<radix = 3, group_size = 5>(x, n) }", nullptr,
     29},
    {"window.auto-pad",
     "(float[1, 1, 4] x) => (float[1, 1, ?] y) { y = MaxPool<kernel_shape = [2], auto_pad = \"VALID\", pads = [1, "
     "1]>(x) }"},
    {"window.size", "(float[1, 1, 2] x, float[1, 1, 5] w) => (float[1, 1, ?] y) { y = Conv(x, w) }"},

    // Operators of onnxruntime
    {"fused.activation",
     "(float[2, 2] a) => (float[2, 2] y) { y = com.microsoft.FusedGemm<activation = \"Elu\">(a, a) }"},
    {"fused.index",
     "(int32[1, 2] ids, float[1, 4] words, float[2, 4] places, float[4] g) => (float[1, 2, 4] y) { "
     "y = com.microsoft.EmbedLayerNormalization(ids, , words, places, , g, g) }"},
    {"fused.shape", "(float[2, 3] x, float[2] b) => (float[2, 3] y) { y = com.microsoft.BiasGelu(x, b) }"},
    {"matmul.bias",
     "(float[2, 3] a, uint8[3, 4] b, float s, float[3] c) => (float[2, 4] y) { y = "
     "com.microsoft.DynamicQuantizeMatMul(a, b, s, , c) }"},
    {"nbits.block",
     "(float[1, 24] a, uint8[2, 1, 12] b, float[2] s) => (float[1, 2] y) { "
     "y = com.microsoft.MatMulNBits<K = 24, N = 2, bits = 4, block_size = 24>(a, b, s) }"},
    {"nbits.shape",
     "(float[1, 16] a, uint8[2, 1, 16] b, float[2] s) => (float[1, 2] y) { "
     "y = com.microsoft.MatMulNBits<K = 16, N = 2, bits = 4, block_size = 16>(a, b, s) }"},
});

Model modelOf(const BrokenModel& broken) {
  std::string imports = fmt::format("\"\": {}", broken.opset);
  for (const auto& [domain, opset] : {std::pair{"ai.onnx.ml", 3},
                                      {"ai.onnx.preview.training", 1},
                                      {"ai.onnx.preview", 1},
                                      {"com.microsoft", 1},
                                      {"local", 1}}) {
    if (broken.graph.contains(fmt::format("{}.", domain))) imports += fmt::format(", \"{}\": {}", domain, opset);
  }
  const std::string text = fmt::format("<ir_version: {}, producer_name: \"goldref gen\", opset_import: [{}]> broken {}",
                                       irVersionFor(broken.opset), imports, broken.graph);
  Model model;
  if (const auto status = onnx::OnnxParser::Parse(model, text); !status.IsOK())
    throw std::logic_error(status.ErrorMessage());
  return model;
}

std::vector<Operand> onesFor(const Model& model) {
  std::vector<Operand> inputs;
  for (const onnx::ValueInfoProto& input : model.graph().input()) {
    const ValueInfo info = valueInfoOf(input.type(), input.name());
    Shape shape;
    for (const Dimension& dimension : *info.shape) shape.push_back(std::abs(dimension.size.value_or(2)));
    Tensor ones(info.dtype, shape);
    setAll(1, Sink::of(ones));
    inputs.push_back({input.name(), {info.dtype}, ones});
  }
  return inputs;
}

}  // namespace

void forEachBrokenModel(const SuiteOptions& options, FunctionRef<void(const TestCase&)> take) {
  if (!isWanted(options, "float32")) return;
  for (BrokenModel broken : kModels) {
    const int ownOpset = std::exchange(broken.opset, std::clamp(broken.opset, options.firstOpset, options.lastOpset));
    Model model = modelOf(broken);
    Sketch sketch{.operands = onesFor(model)};
    if (broken.edit != nullptr) broken.edit(model);
    TestCase made;
    made.model = model.SerializeAsString();
    made.inputs = sketch.operands;
    const std::vector<Diagnostic> faults = faultsOf(made.model, sketch.feeds());
    const bool isRight = faults.size() == 1 && faults[0].rule == broken.rule && faults[0].status == Status::Invalid;
    if (!isRight && broken.opset == ownOpset)
      throw std::logic_error(fmt::format("the model for {} has other faults", broken.rule));
    if (!isRight) continue;
    // A fault of the graph's structure is none of an operator's.
    const std::string_view family = broken.rule.substr(0, broken.rule.find('.'));
    const bool isStructural =
        std::ranges::contains(std::array{"attribute", "declared", "external", "function", "graph", "tensor"}, family);
    const std::string op = isStructural ? "Graph" : model.graph().node().rbegin()->op_type();
    if (!options.operators.empty() && !std::ranges::contains(options.operators, op)) continue;
    made.note = {.name = fmt::format("{}-{}", op, broken.rule),
                 .op = op,
                 .version = broken.opset,
                 .isInvalid = true,
                 .rule = faults[0].rule,
                 .reason = faults[0].message};
    take(made);
  }
}

}  // namespace goldref::gen
