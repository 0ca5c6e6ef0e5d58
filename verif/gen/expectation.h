// What goldref makes of a sketch, and how far an honest implementation may lie from that.
#pragma once

#include <optional>

#include "goldref/diagnostic.h"
#include "verif/gen/sketch.h"
#include "verif/suite/case_note.h"

namespace goldref::gen {

struct Expectation {
  std::vector<Value> outputs;
  std::vector<Tolerances> tolerances;
  std::string disputed;
};

// Nothing if the outputs are too large. Throws if the model is not valid.
std::optional<Expectation> expectationOf(const Sketch& sketch);

// What strict validation finds, and if that is nothing, what a run does.
std::vector<Diagnostic> faultsOf(std::string_view model, std::vector<NamedValue> feeds);

}  // namespace goldref::gen
