// Each file NAME.cc in lowerings/ defines NAMELowerings(), with one row for each ONNX operator of a family. What
// differs between opsets ends there.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "load/onnx/node_reader.h"

namespace goldref {

// Turns every version of one ONNX operator into a node.
struct Lowering {
  std::string_view domain;
  std::string_view op;
  std::unique_ptr<GraphNode> (*lower)(NodeReader& r);
  const NodeTable& (*table)();
};

inline void readNothing(NodeReader& /*r*/, GraphNode& /*node*/) {}
inline void readAxes(NodeReader& r, GraphNode& /*node*/) { r.moveToInput("axes", 1); }

// Only the first Concat has no default in its schema.
template <class Node>
void readAxis(NodeReader& r, Node& node) {
  node.axis = r.integer("axis").value_or(1);
}

// Read(reader, node) sets the node's attributes.
template <class Node, auto Read = readNothing>
Lowering row(std::string_view op, std::string_view domain = kOnnxDomain) {
  return {domain, op,
          [](NodeReader& r) -> std::unique_ptr<GraphNode> {
            auto node = std::make_unique<Node>();
            Read(r, *node);
            return node;
          },
          []() -> const NodeTable& { return Node().table(); }};
}

// Null if goldref does not evaluate the operator.
const Lowering* findLowering(std::string_view domain, std::string_view op);

}  // namespace goldref
