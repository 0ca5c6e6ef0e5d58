#include "load/onnx/lowerings.h"
#include "ops/cast/nodes.h"

namespace goldref {
namespace {

void readCastLike(NodeReader& r, CastNode& node) {
  using enum ByteFloatRounding::Direction;
  node.rounding = {.saturate = r.flag("saturate", true),
                   .saturateInfinity = r.version() >= 24,
                   .powerOfTwo = r.choice<ByteFloatRounding::Direction>(
                       "round_mode", {{"up", Up}, {"down", Down}, {"nearest", Nearest}})};
}

void readCast(NodeReader& r, CastNode& node) {
  readCastLike(r, node);
  onnx::TensorProto::DataType named = onnx::TensorProto::UNDEFINED;
  if (r.version() == 1) onnx::TensorProto::DataType_Parse(r.text("to").value_or(""), &named);
  node.to = dtypeOfOnnx(r.version() == 1 ? Index{named} : r.integer("to").value_or(0), "attribute 'to'");
}

}  // namespace

std::vector<Lowering> castLowerings() {
  return {
      row<CastNode, readCast>("Cast"),
      row<CastNode, readCastLike>("CastLike"),
  };
}

}  // namespace goldref
