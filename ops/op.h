// What every operator's source file needs.
#pragma once

#include "core/elements.h"
#include "core/fail.h"
#include "core/strided.h"
#include "graph/node.h"
#include "graph/operands.h"
#include "graph/validation.h"

namespace goldref {

using enum Numerics;

}  // namespace goldref
