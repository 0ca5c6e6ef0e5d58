// Small edits of a valid model, each of which may break one rule.
#pragma once

#include "core/function_ref.h"
#include "goldref/diagnostic.h"
#include "verif/gen/sketch.h"

namespace goldref::gen {

// `edit` says what was changed.
void forEachMutation(const Sketch& valid, FunctionRef<void(const Sketch& changed, const std::string& edit)> visit);

// Whether goldref refuses that by a reading, where the text may also be taken to allow it.
bool restsOnReading(const Sketch& changed, const Diagnostic& fault);

}  // namespace goldref::gen
