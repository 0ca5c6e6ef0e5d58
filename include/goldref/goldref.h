// The C++ API. Failures are thrown as goldref::Error.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "goldref/diagnostic.h"
#include "goldref/export.h"
#include "goldref/options.h"
#include "goldref/run.h"
#include "goldref/value.h"

namespace goldref {

GOLDREF_API std::string_view version();

// Every independent fault of the model; none if it is valid. Throws only if the source is no model at all.
GOLDREF_API std::vector<Diagnostic> validate(const ModelSource& source, const InputShapes& shapes = {},
                                             const Options& options = {});

// A valid model. It never changes, so any number of threads may run it at once. Copies share it.
class GOLDREF_API Session {
 public:
  explicit Session(const ModelSource& source, const Options& options = {});

  [[nodiscard]] const std::vector<ValueInfo>& inputs() const;
  [[nodiscard]] const std::vector<ValueInfo>& outputs() const;

  // Every value that a run can return: inputs, weights and the output of each node.
  [[nodiscard]] std::vector<std::string> valueNames() const;

  // The violations that were tolerated.
  [[nodiscard]] const std::vector<Diagnostic>& warnings() const;

  // The files that hold the model's weights, relative to its folder.
  [[nodiscard]] const std::vector<std::string>& externalData() const;

  // As JSON: the name of the preset, or the whole profile.
  [[nodiscard]] const std::string& numerics() const;

  // Never writes to a feed. The outputs are the caller's alone.
  [[nodiscard]] RunResult run(std::vector<NamedValue> feeds, const RunOptions& options = {}) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace goldref
