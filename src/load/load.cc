#include "load/load.h"

#include <algorithm>

#include "core/float_environment.h"
#include "core/names.h"
#include "graph/plan.h"
#include "load/onnx/graph_builder.h"
#include "load/onnx/model_file.h"

namespace goldref {
namespace {

Bindings bindingsOf(const Graph& graph, const InputShapes& shapes) {
  Bindings bindings;
  std::vector<ValueInfo> inputs;
  for (const GraphInput& input : graph.inputs) {
    inputs.push_back(input.info);
    std::optional<TensorInfo>& binding = bindings.emplace_back();
    if (input.fallback && input.expectsFallback) binding = TensorInfo::holding(*input.fallback);
    if (const auto given = shapes.find(input.info.name); given != shapes.end()) {
      binding = TensorInfo(input.info.dtype, dimsOf(given->second));
    }
  }
  for (const auto& [name, shape] : shapes) {
    if (findNamed(inputs, name) == nullptr) failForUnknownInput(name, inputs);
    if (std::ranges::any_of(shape, [](Index size) { return size < 0; })) {
      fail(Status::BadInput, "usage.shape", "shape {} of input '{}' has a negative dimension", toText(shape), name);
    }
  }
  return bindings;
}

}  // namespace

LoadedModel loadModel(const ModelSource& source, const Options& options, const InputShapes& shapes) {
  const DefaultFloatEnvironment environment;
  const Profile profile = readProfile(options.numerics);
  onnx::ModelProto proto = readOnnxModel(source);
  LoadedModel model = buildOnnxGraph(proto, source.path(), options, profile);
  model.numerics = profile.description;
  const Plan plan = makePlan(model.graph, bindingsOf(model.graph, shapes));
  model.diagnostics.insert(model.diagnostics.end(), plan.faults.begin(), plan.faults.end());
  model.diagnostics.insert(model.diagnostics.end(), plan.warnings.begin(), plan.warnings.end());
  checkDeclarations(model.graph, plan, model.diagnostics);
  for (Diagnostic& diagnostic : model.diagnostics) diagnostic.tolerated = diagnostic.tolerated && !options.strict;
  return model;
}

LoadedModel loadRunnableModel(const ModelSource& source, const Options& options) {
  LoadedModel model = loadModel(source, options);
  std::vector<Diagnostic> faults = model.diagnostics;
  std::erase_if(faults, [](const Diagnostic& diagnostic) { return diagnostic.tolerated; });
  if (!faults.empty()) throw Error(std::move(faults));
  return model;
}

}  // namespace goldref
