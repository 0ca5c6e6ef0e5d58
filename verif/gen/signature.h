// What ONNX's schema says of one version of an operator, without protobuf.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/tensor_info.h"

namespace goldref::gen {

// With the numbers of ONNX's AttributeProto.
enum class AttributeKind : std::uint8_t {
  Float = 1,
  Int = 2,
  String = 3,
  Tensor = 4,
  Graph = 5,
  Floats = 6,
  Ints = 7,
  Strings = 8,
  SparseTensor = 11,
  Type = 13,
};

struct Signature {
  struct Port {
    std::string name;
    std::string constraint;
    bool isOptional;
    bool isVariadic;
  };

  struct Constraint {
    std::string name;
    std::vector<ValueType> allowed;
    bool isNamed;  // else it is the one type that a port states
  };

  struct Attribute {
    AttributeKind kind;
    bool isRequired;
    std::optional<Index> integer;     // the default, for an Int
    std::optional<std::string> text;  // and for a String
  };

  // A variadic port serves every later position.
  [[nodiscard]] const Port& input(std::size_t i) const { return inputs[std::min(i, inputs.size() - 1)]; }
  [[nodiscard]] const Port& output(std::size_t i) const { return outputs[std::min(i, outputs.size() - 1)]; }
  [[nodiscard]] const Constraint& constraint(std::string_view name) const;

  std::string domain;
  std::string op;
  int version = 0;
  int lastOpset = 0;  // in which this version is in force
  bool isDeprecated = false;
  std::vector<Port> inputs = {};
  std::vector<Port> outputs = {};
  std::vector<Constraint> constraints = {};  // in the order of their first ports
  std::map<std::string, Attribute, std::less<>> attributes = {};
};

inline constexpr std::string_view kDefaultDomain = "ai.onnx";

struct OperatorName {
  std::string_view domain;
  std::string_view op;
};

// Of the domains that ONNX itself defines.
std::vector<OperatorName> onnxOperators();

// The newest comes first.
std::vector<Signature> versionsOf(const OperatorName& name);

// Whether an operator of ai.onnx takes that type as its first input.
bool takes(std::string_view op, int opset, const ValueType& type);

}  // namespace goldref::gen
