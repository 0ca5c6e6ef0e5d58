#include "verif/gen/broken_models.h"

#include <onnx/defs/parser.h>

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

constexpr std::string_view kPlain = "(float[2] x) => (float[2] y) { y = Relu(x) }";
constexpr std::string_view kWeighted = "(float[2] x) => (float[2] y) <float[2] w = {1, 2}> { y = Add(x, w) }";

constexpr auto kModels = std::to_array<BrokenModel>({
#include "verif/gen/broken_models.inc"
});

Model modelOf(const BrokenModel& broken) {
  std::string imports = fmt::format("\"\": {}", broken.opset);
  for (const auto& [domain, opset] :
       {std::pair{"ai.onnx.ml", 3}, {"ai.onnx.preview.training", 1}, {"com.microsoft", 1}, {"local", 1}}) {
    if (broken.graph.contains(fmt::format("{}.", domain))) imports += fmt::format(", \"{}\": {}", domain, opset);
  }
  const std::string text = fmt::format("<ir_version: 10, producer_name: \"goldref gen\", opset_import: [{}]> broken {}",
                                       imports, broken.graph);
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
  for (const BrokenModel& broken : kModels) {
    if (broken.opset < options.firstOpset || broken.opset > options.lastOpset || !isWanted(options, "float32"))
      continue;
    Model model = modelOf(broken);
    Sketch sketch{.operands = onesFor(model)};
    if (broken.edit != nullptr) broken.edit(model);
    TestCase made{{}, model.SerializeAsString(), sketch.operands};
    const std::vector<Diagnostic> faults = faultsOf(made.model, sketch.feeds());
    if (faults.size() != 1 || faults[0].rule != broken.rule || faults[0].status != Status::Invalid)
      throw std::logic_error(fmt::format("the model for {} has other faults: {}", broken.rule,
                                         faults.empty() ? "none" : Error(faults).what()));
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
