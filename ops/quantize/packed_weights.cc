// MatMulNBits: a float matrix times weights of a few bits each.
#include <bit>

#include "numeric/convert.h"
#include "numeric/float_datapath.h"
#include "ops/linear/products.h"
#include "ops/quantize/linear.h"
#include "ops/quantize/parameters.h"

namespace goldref {
namespace {

enum Input : std::uint8_t { kA, kB, kScales, kZeroPoints, kBlockOfRow, kBias };

constexpr Index kByteBits = 8;

// Numbers of `Bits` bits, the first in a byte's lowest. Writes whole bytes' worth.
template <int Bits>
void unpack(const std::uint8_t* packed, Index count, std::uint8_t* out) {
  constexpr Index kPerByte = kByteBits / Bits;
  for (Index i = 0; i < ceilDivide(count, kPerByte); ++i) {
    for (Index j = 0; j < kPerByte; ++j) out[i * kPerByte + j] = packed[i] >> (j * Bits) & ((1U << Bits) - 1);
  }
}

// One thread's buffers for dequantizing columns of B.
class ColumnReader {
 public:
  ColumnReader(const MatMulNBitsNode& node, const Operands& io) : node_(node), io_(io) {}

  void read(Index column, const Sink& out) {
    readParameters(column);
    const Index columnBytes = io_.input(kB).size() / node_.columns;
    for (const Range rows : chunksOf({0, out.count}, kChunk)) {
      std::array<std::uint8_t, kChunk> codes;
      unpack_(&io_.input(kB).elements<std::uint8_t>()[column * columnBytes + rows.begin * node_.bits / kByteBits],
              rows.count, codes.data());
      std::array<float, kChunk> scales;
      std::array<float, kChunk> zeroPoints;
      spread(scales_, rows, scales.data());
      spread(zeroPoints_, rows, zeroPoints.data());
      (hasFloatZeroPoints_ ? dequantizeAny : dequantize)({DType::UInt8, codes.data()}, {DType::Float32, scales.data()},
                                                         {DType::Float32, zeroPoints.data()}, out.part(rows));
    }
  }

 private:
  void readParameters(Index column) {
    convert(Source::of(io_.input(kScales), column * blocks_), {DType::Float32, scales_.data(), blocks_});
    if (!io_.hasInput(kZeroPoints)) return;
    const Tensor& given = io_.input(kZeroPoints);
    const Source ofColumn = Source::of(given, column * (given.size() / node_.columns));
    if (!hasFloatZeroPoints_) unpack_(&ofColumn.at<std::uint8_t>(0), blocks_, unpacked_.data());
    convert(hasFloatZeroPoints_ ? ofColumn : Source{DType::UInt8, unpacked_.data()},
            {DType::Float32, zeroPoints_.data(), blocks_});
  }

  void spread(const std::vector<float>& perBlock, Range rows, float* perRow) const {
    if (io_.hasInput(kBlockOfRow)) {
      std::ranges::transform(io_.input(kBlockOfRow).elements<std::int32_t>().subspan(rows.begin, rows.count), perRow,
                             [&](std::int32_t block) { return perBlock[block]; });
      return;
    }
    const int shift = std::countr_zero(static_cast<std::uint64_t>(node_.blockSize));
    for (const Range block : chunksOf({0, rows.count}, std::min(node_.blockSize, kChunk)))
      std::fill_n(perRow + block.begin, block.count, perBlock[(rows.begin + block.begin) >> shift]);
  }

  const MatMulNBitsNode& node_;
  const Operands& io_;
  const Index blocks_ = ceilDivide(node_.depth, node_.blockSize);
  const bool hasFloatZeroPoints_ = io_.hasInput(kZeroPoints) && io_.input(kZeroPoints).dtype() != DType::UInt8;
  void (*const unpack_)(const std::uint8_t*, Index, std::uint8_t*) = node_.bits == 2   ? unpack<2>
                                                                     : node_.bits == 4 ? unpack<4>
                                                                                       : unpack<kByteBits>;
  std::vector<float> scales_ = std::vector<float>(blocks_);
  std::vector<float> zeroPoints_ = std::vector<float>(blocks_, static_cast<float>(1 << (node_.bits - 1)));
  std::vector<std::uint8_t> unpacked_ = std::vector<std::uint8_t>(blocks_ + kByteBits);
};

// B is dequantized a slab of columns at a time, which stays in the cache unless A is tall enough to pay for more.
void multiplyPacked(const MatMulNBitsNode& node, Operands& io) {
  const Tensor& a = io.input(kA);
  const Sink y = Sink::of(io.output(0));
  const Index rows = y.count / node.columns;
  const Index depth = io.input(kB).size() == 0 ? 0 : node.depth;
  const Index width = std::min<Index>(node.columns, rows < 32 ? 24 : 192);
  const double cycles = static_cast<double>(width * depth) * (1 + static_cast<double>(rows) / 8);
  io.workers().share(ceilDivide(node.columns, width), cycles, [&](Range slabs) {
    std::optional<ColumnReader> reader;
    if (depth > 0) reader.emplace(node, io);
    Tensor weights(a.dtype(), {width, depth});
    const Index first = slabs.begin * width;
    for (const Range slab : chunksOf({first, std::min(slabs.count * width, node.columns - first)}, width)) {
      for (Index j = 0; reader && j < slab.count; ++j)
        reader->read(slab.begin + j, Sink::of(weights).part({j * depth, depth}));
      Product product{.a = {Source::of(a), {rows, node.depth}, {depth, 1}},
                      .b = {Source::of(weights), {depth, 1}, {slab.count, depth}},
                      .out = y.part({slab.begin, rows * slab.count}),
                      .outRowStride = node.columns};
      if (io.hasInput(kBias)) product.c = {Source::of(io.input(kBias), slab.begin), {rows, 0}, {slab.count, 1}};
      multiply(Workers::callerOnly(), product, io.datapath());
    }
  });
}

template <int Rank, DType T>
struct OpMatMulNBits final : MatMulNBitsNode {
  void eval(Operands& io) const override { multiplyPacked(*this, io); }
};

// Earlier exporters flatten the two axes.
void requirePerColumn(const TensorInfo& info, std::string_view name, Index columns, Index each) {
  require(info.mayHaveShape({columns, each}) || info.mayHaveShape({checkedMultiply(columns, each)}), "nbits.shape",
          "{} has shape {}, but must have [{}, {}]", name, info.shapeText(), columns, each);
}

void checkParameters(const MatMulNBitsNode& node, Validation& v, Index blocks) {
  requirePerColumn(v.input(kScales), "scales", node.columns, blocks);
  if (const DType dtype = v.hasInput(kZeroPoints) ? v.input(kZeroPoints).dtype : DType::Undefined;
      dtype != DType::Undefined) {
    const DType ofA = v.input(kA).dtype;
    require(dtype == DType::UInt8 || dtype == ofA || ofA == DType::Undefined, "type.mismatch",
            "zero_points is {}, but must be uint8 or have the type of A, {}", dtype, ofA);
    requirePerColumn(v.input(kZeroPoints), "zero_points", node.columns,
                     dtype == DType::UInt8 ? ceilDivide(blocks, kByteBits / node.bits) : blocks);
  }
  if (!v.hasInput(kBlockOfRow)) return;
  const TensorInfo& listed = v.input(kBlockOfRow);
  require(listed.mayHaveShape({node.depth}) || listed.mayHaveShape({checkedMultiply(blocks, node.blockSize)}),
          "nbits.shape", "g_idx has shape {}, but must have [{}]", listed.shapeText(), node.depth);
  for (const Index block : v.integers(kBlockOfRow).value_or(Shape()))
    require(block >= 0 && block < blocks, "nbits.block", "g_idx lists block {}, but there are {}", block, blocks);
}

}  // namespace

void MatMulNBitsNode::checkTensorAttributes(Validation& v) const {
  require(bits == 2 || bits == 4 || bits == kByteBits, "attribute.value", "bits is {}, but must be 2, 4 or 8", bits);
  require(depth >= 0 && columns >= 0, "attribute.value", "K {} and N {} must not be negative", depth, columns);
  require(blockSize >= 16 && std::has_single_bit(static_cast<std::uint64_t>(blockSize)), "nbits.block",
          "block_size {} must be a power of two, and at least 16", blockSize);
  const Index blocks = ceilDivide(depth, blockSize);
  const TensorInfo& b = v.input(kB);
  const Dims packed{columns, blocks, blockSize / kByteBits * bits};
  // An empty B stands for a projection that is left out, and then its parameters are not read.
  const auto fits = [](Dim size, Dim expected) { return size.is(0) || size.mayBe(expected); };
  require(!b.hasRank() || std::ranges::equal(b.dims(), packed, fits), "nbits.shape", "B has shape {}, but must have {}",
          b.shapeText(), toText(packed));
  if (const std::optional<Shape> shape = b.knownShape(); shape && elementCount(*shape) > 0)
    checkParameters(*this, v, blocks);
  if (v.hasInput(kBias)) {
    require(v.input(kBias).mayHaveShape({columns}), "matmul.bias", "the bias has shape {}, but B has {} columns",
            v.input(kBias).shapeText(), columns);
  }
  const TensorInfo& a = v.input(kA);
  v.setOutput(0, a.dtype, checkedMatMulShape(a, TensorInfo(a.dtype, Dims{depth, columns})));
}

GOLDREF_INSTANTIATE(MatMulNBitsNode, OpMatMulNBits, Stepped, AnyRank,
                    DTypeSet{DType::Float16, DType::BFloat16, DType::Float32})

}  // namespace goldref
