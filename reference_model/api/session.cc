#include "goldref/goldref.h"
#include "graph/executor.h"
#include "load/load.h"

namespace goldref {

std::string_view version() { return GOLDREF_VERSION; }

std::vector<Diagnostic> validate(const ModelSource& source, const InputShapes& shapes, const Options& options) {
  return loadModel(source, options, shapes).diagnostics;
}

struct Session::State {
  State(LoadedModel model, int threads)
      : executor(std::move(model.graph), threads),
        warnings(std::move(model.diagnostics)),
        externalData(std::move(model.externalData)),
        numerics(std::move(model.numerics)) {}

  Executor executor;
  std::vector<Diagnostic> warnings;
  std::vector<std::string> externalData;
  std::string numerics;
};

Session::Session(const ModelSource& source, const Options& options)
    : state_(std::make_shared<State>(loadRunnableModel(source, options), options.threads)) {}

const std::vector<ValueInfo>& Session::inputs() const { return state_->executor.inputs(); }
const std::vector<ValueInfo>& Session::outputs() const { return state_->executor.outputs(); }
std::vector<std::string> Session::valueNames() const { return state_->executor.valueNames(); }
const std::vector<Diagnostic>& Session::warnings() const { return state_->warnings; }
const std::vector<std::string>& Session::externalData() const { return state_->externalData; }
const std::string& Session::numerics() const { return state_->numerics; }

RunResult Session::run(std::vector<NamedValue> feeds, const RunOptions& options) const {
  return state_->executor.run(std::move(feeds), options);
}

}  // namespace goldref
