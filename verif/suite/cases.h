// Test cases in ONNX's layout: a folder with model.onnx and test_data_set_N folders.
#pragma once

#include <optional>
#include <span>

#include "goldref/value.h"
#include "verif/suite/case_note.h"

namespace goldref {

// The cases at or below those folders, each once, and sorted.
std::vector<Path> findCases(const std::vector<std::string>& roots);

// Changes with any file of the case. Empty if one cannot be read.
std::string digestOfCase(const Path& folder);

// How an output is wrong.
struct Wrong {
  std::string kind;  // "values", "shape", "type" or "count"
  std::string message;
};

class CaseFolder {
 public:
  explicit CaseFolder(const Path& folder);

  [[nodiscard]] const Path& model() const { return model_; }
  [[nodiscard]] const std::vector<Path>& dataSets() const { return dataSets_; }
  [[nodiscard]] const CaseNote& note() const { return note_; }

  // Of the model and the inputs, in bytes.
  [[nodiscard]] Index size() const;

  // `actual` is in the order of `outputs`. Unless `needsBits`, each may be off by its tolerance.
  [[nodiscard]] std::optional<Wrong> judge(const Path& dataSet, std::span<const ValueInfo> outputs,
                                           const std::vector<Value>& actual, bool needsBits) const;

 private:
  Path folder_;
  Path model_;
  std::vector<Path> dataSets_;
  CaseNote note_;
};

}  // namespace goldref
