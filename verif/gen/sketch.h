// A model of one node, with its inputs, in a form that is easy to build and to break.
#pragma once

#include <memory>

#include "verif/gen/signature.h"

namespace goldref::gen {

using Strings = std::vector<std::string>;
using Reals = std::vector<double>;

struct Body;

struct Attribute {
  std::string name;
  AttributeKind kind;
  Tensor value = {};  // numbers and strings too. Its zeros are left out of a sparse tensor
  ValueType type = {};
  std::shared_ptr<const Body> body = nullptr;
};

struct Node {
  std::string op;
  Strings inputs;
  Strings outputs;
  std::vector<Attribute> attributes = {};
};

struct Slot {
  std::string name;
  ValueType type;
  std::optional<Dims> shape = std::nullopt;
};

struct Body {
  std::vector<Slot> inputs;
  std::vector<Node> nodes;
  std::vector<Slot> outputs;
};

struct Operand {
  std::string name;
  ValueType type;
  Value value;
  bool isConstant = false;
};

// A runtime refuses a later version than it knows, so a model has the first that had its opset. That is at least 4,
// before which every initializer had to be an input.
int irVersionFor(int opset);

struct Sketch {
  [[nodiscard]] const Operand* operandAt(std::size_t position) const;
  [[nodiscard]] std::vector<NamedValue> feeds() const;

  // As a ModelProto.
  [[nodiscard]] std::string serialized() const;

  const Signature* signature = nullptr;
  int opset = 0;  // of ai.onnx
  std::vector<Node> before = {};
  Node node = {};
  std::vector<Operand> operands = {};  // what the node and its subgraphs read
  std::vector<Slot> outputs = {};
  std::map<std::string, ValueType> types = {};  // of the constraints that the node's ports use
  bool hasOpenSizes = false;

  Strings traits = {};
  std::string disputed = {};         // the reading that the result rests on
  bool isExact = false;              // the data leaves no honest implementation anything to round
  bool refusesNan = false;           // a result of NaN would be disputed
  DType precision = DType::Float64;  // in which the specification lets the node compute
};

}  // namespace goldref::gen
