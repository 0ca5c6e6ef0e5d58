// Chooses the cases of one operator.
#pragma once

#include <set>

#include "core/function_ref.h"
#include "verif/gen/generator.h"
#include "verif/gen/sketch.h"
#include "verif/suite/case_note.h"

namespace goldref::gen {

struct TestCase {
  CaseNote note = {};
  std::string model = {};
  std::vector<Operand> inputs = {};
  std::vector<Operand> outputs = {};
};

struct Coverage {
  Index versions = 0;
  Index types = 0;  // that a version allows for one of its constraints
  Strings uncovered = {};
  Index traitPairs = 0;
};

// Whether the filters let a type through.
bool isWanted(const SuiteOptions& options, std::string_view dtype);

Coverage drawCases(const OperatorName& name, const SuiteOptions& options, FunctionRef<void(const TestCase&)> take);

}  // namespace goldref::gen
