// What each command does, once main.cc has parsed its arguments.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "goldref/goldref.h"
#include "io/value_files.h"
#include "verif/gen/generator.h"
#include "verif/store_comparison.h"
#include "verif/suite/systems.h"

namespace goldref::cli {

struct TestOptions {
  Subject subject;
  int jobs = 0;
  std::string shard = "1/1";
  std::string results;
  bool resumes = false;
  bool merges = false;
  std::string knownFailures;
  std::string savedFailures;
  std::string junit;
};

struct Arguments {
  Options options;
  std::vector<std::string> plugins;
  std::string model;
  std::vector<std::string> shapes;  // NAME=1x3x224x224
  std::vector<std::string> inputs;  // [NAME=]FILE, or a folder
  std::optional<std::uint64_t> seed;
  std::string output;
  FileFormat format = FileFormat::Npy;
  std::optional<Encoding> encoding;  // if any of its options is given
  std::vector<std::string> dumps;
  ComparisonOptions comparison;
  std::vector<std::string> paths;
  bool json = false;
  std::string secondModel;
  std::vector<std::string> against;
  std::vector<std::string> allowed;  // [OP=]TOLERANCE
  std::uint64_t samples = 1;         // of random inputs
  std::string page;
  std::string node;
  gen::SuiteOptions suite;
  TestOptions test;
};

Status validateCommand(const Arguments& arguments);
Status runCommand(const Arguments& arguments);
Status compareCommand(const Arguments& arguments);
Status checkCommand(const Arguments& arguments);
Status diffCommand(const Arguments& arguments);
Status extractCommand(const Arguments& arguments);
Status genCommand(const Arguments& arguments);
Status testCommand(const Arguments& arguments);
Status opsCommand(const Arguments& arguments);

Shape parseShape(const std::string& text);  // 1x3x224x224
InputShapes parseShapes(const std::vector<std::string>& texts);

// To standard error.
void report(const std::vector<Diagnostic>& diagnostics);

}  // namespace goldref::cli
