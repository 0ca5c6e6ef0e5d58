// From a model's bytes to a validated graph.
#pragma once

#include <string_view>
#include <vector>

#include "goldref/options.h"
#include "graph/graph.h"
#include "io/files.h"

namespace goldref {

struct LoadedModel {
  Graph graph;
  std::vector<Diagnostic> diagnostics;
  std::vector<std::string> externalData;  // the files that hold weights, relative to the model's folder
  std::string numerics = {};              // as JSON
};

// Throws if the source cannot be read as a model at all. Every other fault is among the diagnostics.
LoadedModel loadModel(const ModelSource& source, const Options& options, const InputShapes& shapes = {});

// Throws unless the model can run. Only warnings are left then.
LoadedModel loadRunnableModel(const ModelSource& source, const Options& options);

struct SupportedOperator {
  std::string_view domain;
  std::string_view name;
  std::vector<int> versions = {};         // the opsets that changed it
  std::optional<Numerics> numerics = {};  // if goldref evaluates it
  DTypeSet dtypes = {};
  Stages stages = {};
};

// Every operator of every domain that goldref knows.
std::vector<SupportedOperator> operatorSupport();

}  // namespace goldref
