#include <algorithm>
#include <limits>

#include "load/onnx/lowerings.h"
#include "ops/packed/block_formats.h"
#include "ops/packed/nodes.h"

namespace goldref {
namespace {

void readPacking(NodeReader& r, PackingNode& node) {
  readAxis(r, node);
  const std::optional<Index> bits = r.integer("bits");
  const std::optional<Index> radix = r.integer("radix");
  const std::optional<Index> groupSize = r.integer("group_size");
  require(bits ? !radix && !groupSize : radix && groupSize, "pack.attributes",
          "the node needs either bits, or both radix and group_size");
  require(!bits || (*bits >= 1 && *bits <= 8), "attribute.value", "bits is {}, but must be in [1, 8]",
          bits.value_or(0));
  node.radix = bits ? Index{1} << *bits : *radix;
  node.groupSize = groupSize.value_or(1);
  require(node.radix >= 2 && node.radix <= 256, "attribute.value", "radix is {}, but must be in [2, 256]", node.radix);
  require(node.groupSize > 0, "attribute.value", "group_size is {}, but must be positive", node.groupSize);
  node.groupLimit = 1;
  for (Index i = 0; i < node.groupSize; ++i) {
    require(node.groupLimit <= std::numeric_limits<Index>::max() / node.radix, "attribute.value",
            "radix {} to the power of group_size {} does not fit int64", node.radix, node.groupSize);
    node.groupLimit *= node.radix;
  }
}

void readPack(NodeReader& r, PackNode& node) {
  readPacking(r, node);
  node.wordType = dtypeOfOnnx(r.integer("output_type").value_or(0), "attribute 'output_type'");
  require(node.wordType == DType::UInt8 || node.wordType == DType::UInt32, "attribute.value",
          "output_type is {}, but must be uint8 or uint32", node.wordType);
}

void readDequantizePacked(NodeReader& r, DequantizePackedNode& node) {
  const std::string name = r.text("format").value_or("");
  const std::span formats = blockFormats();
  const auto format = std::ranges::find(formats, name, &BlockFormat::name);
  require(format != formats.end(), "attribute.value", "format is '{}', but must be one of ONNX's, such as gguf:q4_0",
          name);
  node.format = &*format;
  node.shape = r.integers("shape").value_or(Shape());
  node.dtype = dtypeOfOnnx(r.integer("output_dtype").value_or(1), "attribute 'output_dtype'");
}

}  // namespace

std::vector<Lowering> packedLowerings() {
  return {
      row<DequantizePackedNode, readDequantizePacked>("DequantizePacked"),
      row<PackNode, readPack>("Pack"),
      row<UnpackNode, readPacking>("Unpack"),
  };
}

}  // namespace goldref
