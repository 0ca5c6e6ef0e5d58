#include "load/onnx/lowerings/window.h"

#include <cmath>

#include "load/onnx/lowerings.h"

namespace goldref {
namespace {

Window windowOf(NodeReader& r) {
  using enum Window::Padding;
  return {
      .kernel = r.integers("kernel_shape").value_or(Shape()),
      .strides = r.integers("strides").value_or(Shape()),
      .dilations = r.integers("dilations").value_or(Shape()),
      .pads = r.integers("pads").value_or(Shape()),
      .padding = r.choice<Window::Padding>(
          "auto_pad", {{"NOTSET", Explicit}, {"VALID", Valid}, {"SAME_UPPER", SameUpper}, {"SAME_LOWER", SameLower}}),
      .ceilMode = r.flag("ceil_mode")};
}

void readConvTranspose(NodeReader& r, ConvTransposeNode& node) {
  readConv(r, node);
  node.outputPadding = r.integers("output_padding").value_or(Shape());
  node.outputShape = r.integers("output_shape").value_or(Shape());
  node.limitsOutputPadding = r.version() >= 11;
  node.oddPadGoesLast = r.version() < 11;
}

template <class Node>
void readWindow(NodeReader& r, Node& node) {
  node.window = windowOf(r);
}

void readLpPool(NodeReader& r, LpPoolNode& node) {
  node.window = windowOf(r);
  node.p = r.version() == 1 ? r.real("p").value_or(2) : static_cast<double>(r.integer("p").value_or(2));
  require(node.p > 0 && std::isfinite(node.p), "attribute.value", "p is {}, but must be positive and finite", node.p);
}

void readMaxPool(NodeReader& r, MaxPoolNode& node) {
  node.window = windowOf(r);
  node.columnMajorIndices = r.flag("storage_order");
}

void readAveragePool(NodeReader& r, AveragePoolNode& node) {
  node.window = windowOf(r);
  node.countsPadding = r.flag("count_include_pad");
}

}  // namespace

void readConv(NodeReader& r, ConvNode& node) {
  node.window = windowOf(r);
  node.groups = r.integer("group").value_or(1);
}

std::vector<Lowering> windowLowerings() {
  return {
      row<AveragePoolNode, readAveragePool>("AveragePool"),
      row<Col2ImNode, readWindow<Col2ImNode>>("Col2Im"),
      row<ConvNode, readConv>("Conv"),
      row<ConvTransposeNode, readConvTranspose>("ConvTranspose"),
      row<LpPoolNode, readLpPool>("LpPool"),
      row<MaxPoolNode, readMaxPool>("MaxPool"),
      row<MaxUnpoolNode, readWindow<MaxUnpoolNode>>("MaxUnpool"),
  };
}

}  // namespace goldref
