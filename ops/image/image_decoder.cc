#include <algorithm>
#include <array>
#include <string_view>

#include "ops/image/codecs.h"
#include "ops/image/nodes.h"
#include "ops/op.h"

namespace goldref {
namespace {

using Pixels = ImageDecoderNode::Pixels;

Decoded decode(Bytes file) {
  using namespace std::string_view_literals;
  static constexpr std::array<std::pair<std::string_view, Decoded (*)(Bytes)>, 9> kSignatures{{
      {"BM", decodeBmp},
      {"\xff\xd8\xff", decodeJpeg},
      {"\0\0\0\x0cjP  "sv, decodeJpeg2000},
      {"\xff\x4f\xff\x51", decodeJpeg2000},
      {"\x89PNG", decodePng},
      {"P", decodePnm},
      {"II", decodeTiff},
      {"MM", decodeTiff},
      {"RIFF", decodeWebp},
  }};
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());  // NOLINT(*-reinterpret-cast)
  const auto format =
      std::ranges::find_if(kSignatures, [&](const auto& known) { return text.starts_with(known.first); });
  return format != kSignatures.end() ? format->second(file) : std::nullopt;
}

// ITU-R BT.601's weights, in 16 bits.
Tensor grayOf(const Tensor& image) {
  Tensor gray(DType::UInt8, {image.shape()[0], image.shape()[1], 1});
  for (const std::uint8_t* rgb = image.elements<std::uint8_t>().data();
       std::uint8_t& luma : gray.elements<std::uint8_t>()) {
    luma = static_cast<std::uint8_t>((19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + 0x8000) >> 16);
    rgb += 3;
  }
  return gray;
}

template <int Rank, DType T>
struct OpImageDecoder final : ImageDecoderNode {
  void eval(Operands& io) const override {
    Tensor image = decode(io.input(0).elements<std::uint8_t>()).value_or(Tensor(DType::UInt8, {0, 0, 3}));
    const std::span<std::uint8_t> samples = image.elements<std::uint8_t>();
    for (std::size_t i = 0; pixels == Pixels::Bgr && i < samples.size(); i += 3) std::swap(samples[i], samples[i + 2]);
    io.setOutput(0, pixels == Pixels::Gray ? grayOf(image) : image);
  }
};

}  // namespace

void ImageDecoderNode::checkTensorAttributes(Validation& v) const {
  checkedListLength(v.input(0), "encoded_stream");
  v.setOutput(0, DType::UInt8, Dims{Dim(), Dim(), pixels == Pixels::Gray ? 1 : 3});
}

GOLDREF_INSTANTIATE(ImageDecoderNode, OpImageDecoder, Exact, AnyRank, DTypeSet{DType::UInt8})

}  // namespace goldref
