// The file case.json: what a generated case is about, and what it expects. schemas/case.schema.json describes it.
#pragma once

#include <string>
#include <vector>

#include "io/files.h"

namespace goldref {

// How far each element may lie from the expected one, or one number for all. Infinity allows anything.
using Tolerances = std::vector<double>;

struct CaseNote {
  static constexpr std::string_view kFile = "case.json";

  // Of a file that others wrote, only "expect" is read.
  static CaseNote parse(const Path& file, std::string_view text);
  [[nodiscard]] std::string text() const;

  std::string name = {};
  std::string op = {};
  std::string domain = {};
  int version = 0;
  std::string dtype = {};
  std::vector<std::string> traits = {};
  std::string disputed = {};

  bool isInvalid = false;
  std::string rule = {};
  std::string edit = {};
  std::string reason = {};

  std::vector<Tolerances> tolerances = {};  // for each output, if goldref generated the case
};

}  // namespace goldref
