#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "goldref/export.h"

namespace goldref {

// How a request ended. The values are the command's exit statuses.
enum class Status : std::uint8_t {
  Ok = 0,
  ResultsDiffer = 1,
  BadInput = 2,       // bad usage, or a file that cannot be read or written
  Invalid = 3,        // breaks the specification
  Unsupported = 4,    // legal, but not implemented or past a limit
  Unpredictable = 5,  // the specification leaves the result open
  Interrupted = 130,
};

GOLDREF_API const char* nameOf(Status status);

// Where a node came from, in the words of its source format.
struct Origin {
  std::string node;    // the node's name, or "#" and its position if it has none
  std::string op;      // such as "Conv"
  std::string domain;  // such as "ai.onnx"
  int opset = 0;
  std::string path = {};  // the subgraphs and function calls around the node, such as "loop/body/if/then_branch"
};

struct GOLDREF_API Diagnostic {
  Status status = Status::Invalid;
  std::string rule;  // such as "conv.channels"
  std::string message;
  Origin origin = {};      // empty if no single node is at fault
  bool tolerated = false;  // a violation whose meaning is not in doubt: the model still runs, unless strict

  [[nodiscard]] std::string text() const;
};

// The one exception that goldref throws, besides std::bad_alloc.
class GOLDREF_API Error : public std::runtime_error {
 public:
  explicit Error(std::vector<Diagnostic> diagnostics);

  [[nodiscard]] Status status() const { return status_; }
  [[nodiscard]] const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }

 private:
  Status status_;
  std::vector<Diagnostic> diagnostics_;
};

// The gravest status among the diagnostics: bad input, then invalid, unsupported and unpredictable.
GOLDREF_API Status statusOf(const std::vector<Diagnostic>& diagnostics);

}  // namespace goldref
