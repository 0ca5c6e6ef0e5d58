// The functions that a model defines, and the attributes that their calls pass on.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "core/function_ref.h"
#include "load/onnx/scope.h"

namespace goldref {

// A few small functions that call each other twice make any number of nodes.
inline constexpr Index kMaxNodesFromFunctions = 1 << 20;

using NodeProtos = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

// Those in their subgraphs too.
void forEachNode(const NodeProtos& nodes, FunctionRef<void(const onnx::NodeProto&)> visit);

struct Function {
  const onnx::FunctionProto* proto;
  Opsets opsets;
  bool isRecursive = false;  // or calls one that is
  Index expandedSize = 0;    // its nodes and those of its calls, counted until that is past the limit
};

class Functions {
 public:
  Functions(const onnx::ModelProto& model, std::vector<Diagnostic>& diagnostics);

  // Null if the node calls none of them.
  [[nodiscard]] const Function* calledBy(const onnx::NodeProto& node) const;

 private:
  using Id = std::tuple<std::string, std::string, std::string>;  // domain, name, overload

  void followCalls(std::vector<Diagnostic>& diagnostics);

  std::map<Id, Function> functions_;
};

// Replaces each reference to an attribute of the enclosing function with its value, or drops it if there is none.
// Returns all the attributes that the node then has.
BoundAttributes resolveAttributes(onnx::NodeProto& node, const Scope& scope);

// The function's attributes for one call. `body` is the scope of its nodes.
BoundAttributes bindAttributes(const onnx::FunctionProto& function, const BoundAttributes& given, const Scope& body);

}  // namespace goldref
