#include "load/onnx/lowerings.h"
#include "ops/window/nodes.h"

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

void readConv(NodeReader& r, ConvNode& node) {
  node.window = windowOf(r);
  node.groups = r.integer("group").value_or(1);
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

std::vector<Lowering> windowLowerings() {
  return {
      row<AveragePoolNode, readAveragePool>("AveragePool"),
      row<ConvNode, readConv>("Conv"),
      row<MaxPoolNode, readMaxPool>("MaxPool"),
  };
}

}  // namespace goldref
