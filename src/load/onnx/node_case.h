// One node of a model, as an ONNX test case.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/function_ref.h"
#include "goldref/options.h"
#include "graph/tensor_info.h"
#include "io/files.h"

namespace goldref {

struct CaseValue : NamedValue {
  ValueType type;
};

struct CaseValues {
  std::vector<CaseValue> inputs;
  std::vector<CaseValue> weights;
  std::vector<CaseValue> outputs;
};

class NodeCase {
 public:
  // The model must be valid. `node` is a name, or "#" and a position.
  NodeCase(const ModelSource& source, const std::string& node);

  // Its inputs and what its subgraphs capture, each once.
  [[nodiscard]] const std::vector<std::string>& reads() const { return reads_; }
  [[nodiscard]] const std::vector<std::string>& writes() const { return writes_; }

  // Whether it is an initializer, or the output of a Constant.
  [[nodiscard]] bool isWeight(const std::string& name) const { return weights_.contains(name); }

  // Replaces an earlier case of its own in the folder, but no other. `beforeReplacing` may throw to prevent that.
  void write(const Path& folder, const CaseValues& values, FunctionRef<void()> beforeReplacing) const;

 private:
  struct Model;

  std::shared_ptr<const Model> model_;  // without inputs, weights and outputs
  std::vector<std::string> reads_;
  std::vector<std::string> writes_;
  std::set<std::string> weights_;
};

}  // namespace goldref
