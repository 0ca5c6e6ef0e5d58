#include "load/onnx/lowerings.h"
#include "ops/control/nodes.h"

namespace goldref {
namespace {

void readIf(NodeReader& r, IfNode& node) {
  node.thenBranch = r.subgraph("then_branch");
  node.elseBranch = r.subgraph("else_branch");
  node.wantsEqualShapes = r.version() < 11;
}

void readLoop(NodeReader& r, LoopNode& node) {
  node.body = r.subgraph("body");
  node.stateCount = r.inputCount() - 2;
}

std::vector<ScanNode::Traversal> readTraversals(NodeReader& r, const std::string& axesName,
                                                const std::string& directionsName, Index count) {
  const auto listOf = [&](const std::string& name) {
    Shape list = r.integers(name).value_or(Shape(count, 0));
    require(std::ssize(list) == count, "scan.count", "{} {} must have {} entries", name, toText(list), count);
    return list;
  };
  const Shape axes = listOf(axesName);
  std::vector<ScanNode::Traversal> traversals;
  for (const Index direction : listOf(directionsName)) {
    require(direction == 0 || direction == 1, "attribute.value", "{} holds {}, but a direction is 0 or 1",
            directionsName, direction);
    traversals.push_back({axes[traversals.size()], direction == 1});
  }
  return traversals;
}

void readScan(NodeReader& r, ScanNode& node) {
  node.body = r.subgraph("body");
  node.isBatched = r.version() < 9;
  const int arguments = r.inputCount() - (node.isBatched ? 1 : 0);
  const Index scanned = r.integer("num_scan_inputs").value_or(0);
  require(scanned >= 1 && scanned <= arguments, "scan.count", "num_scan_inputs is {}, outside [1, {}]", scanned,
          arguments);
  node.stateCount = arguments - static_cast<int>(scanned);
  require(r.outputCount() >= node.stateCount, "node.outputs", "{} states need as many outputs, not {}", node.stateCount,
          r.outputCount());
  node.scanInputs =
      readTraversals(r, "scan_input_axes", node.isBatched ? "directions" : "scan_input_directions", scanned);
  node.scanOutputs = readTraversals(r, "scan_output_axes", "scan_output_directions", r.outputCount() - node.stateCount);
}

void readSequenceMap(NodeReader& r, SequenceMapNode& node) {
  node.body = r.subgraph("body");
  node.argumentCount = r.inputCount();
}

}  // namespace

std::vector<Lowering> controlLowerings() {
  return {
      row<IfNode, readIf>("If"),
      row<LoopNode, readLoop>("Loop"),
      row<ScanNode, readScan>("Scan"),
      row<SequenceMapNode, readSequenceMap>("SequenceMap"),
  };
}

}  // namespace goldref
