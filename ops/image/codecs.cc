#include "ops/image/codecs.h"

#include <codec_libraries.h>
#include <dlfcn.h>
#include <openjpeg.h>
#include <spng.h>
#include <tiffio.h>
#include <turbojpeg.h>
#include <webp/decode.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>

#include "core/fail.h"

// A function of a codec's library, which is loaded on first use and stays.
#define GOLDREF_LOADED(format, function)                                           \
  [] {                                                                             \
    static void* const address = addressIn(GOLDREF_##format##_LIBRARY, #function); \
    return reinterpret_cast<decltype(&(function))>(address);                       \
  }()

namespace goldref {
namespace {

void* addressIn(const char* library, const char* function) {
  void* const handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  void* const address = handle != nullptr ? dlsym(handle, function) : nullptr;
  if (address == nullptr) {
    fail(Status::Unsupported, "support.feature", "this image needs {}: {}", library, dlerror());  // NOLINT(*-mt-unsafe)
  }
  return address;
}

template <class T, class Release>
std::unique_ptr<T, Release> owned(T* object, Release release) {
  return {object, release};
}

std::uint8_t* bytesIn(Tensor& tensor) { return tensor.elements<std::uint8_t>().data(); }

// A file in memory, for the libraries that read through callbacks.
struct Stream {
  static Stream& at(void* stream) { return *static_cast<Stream*>(stream); }

  std::size_t read(void* to, std::size_t most) {
    const Bytes rest = file.subspan(std::min(position, file.size()));
    const std::size_t count = std::min(most, rest.size());
    std::copy_n(rest.begin(), count, static_cast<std::uint8_t*>(to));
    position += count;
    return count;
  }

  Bytes file;
  std::size_t position = 0;
};

// JPEG's conversion, with its coefficients in 16 bits.
std::array<std::uint8_t, 3> rgbOfYcc(const std::array<std::uint8_t, 3>& ycc) {
  const auto channel = [&](int blue, int red) {
    const int shift = (blue * (ycc[1] - 128) + red * (ycc[2] - 128) + 0x8000) >> 16;
    return static_cast<std::uint8_t>(std::clamp(ycc[0] + shift, 0, 255));
  };
  return {channel(0, 91881), channel(-22554, -46802), channel(116130, 0)};
}

// A component with fewer samples than the first repeats them.
Decoded imageOfComponents(const opj_image_t& decoded) {
  const std::span components(decoded.comps, decoded.numcomps);
  const auto isUsable = [](const opj_image_comp_t& c) {
    return c.data != nullptr && c.w > 0 && c.h > 0 && c.prec > 0 && c.prec < 32;
  };
  if (components.empty() || !std::ranges::all_of(components, isUsable)) return std::nullopt;
  const opj_image_comp_t& first = components.front();
  Decoded image = blankImage(first.h, first.w);
  if (!image) return std::nullopt;
  const auto sampleOf = [&](const opj_image_comp_t& c, Index row, Index column) {
    const Index at =
        std::min<Index>(row * first.dy / c.dy, c.h - 1) * c.w + std::min<Index>(column * first.dx / c.dx, c.w - 1);
    const Index most = (Index{1} << c.prec) - 1;
    return rescaled(std::clamp<Index>(c.data[at] + (c.sgnd != 0 ? most / 2 + 1 : 0), 0, most), most);
  };
  const bool hasColour = components.size() >= 3;
  const bool hasBlack = components.size() >= 4 && decoded.color_space == OPJ_CLRSPC_CMYK;
  std::uint8_t* out = bytesIn(*image);
  for (Index row = 0; row < first.h; ++row) {
    for (Index column = 0; column < first.w; ++column) {
      std::array<std::uint8_t, 3> pixel{};
      for (int i = 0; i < 3; ++i) {
        pixel[i] = sampleOf(components[hasColour ? i : 0], row, column);
        if (hasBlack) pixel[i] = rescaled((255 - pixel[i]) * (255 - sampleOf(components[3], row, column)), 255 * 255);
      }
      out = std::ranges::copy(hasColour && decoded.color_space == OPJ_CLRSPC_SYCC ? rgbOfYcc(pixel) : pixel, out).out;
    }
  }
  return image;
}

auto openTiff(Stream& stream) {
  const auto options = owned(GOLDREF_LOADED(TIFF, TIFFOpenOptionsAlloc)(), GOLDREF_LOADED(TIFF, TIFFOpenOptionsFree));
  if (!options) throw std::bad_alloc();
  const TIFFErrorHandlerExtR keepQuiet = [](TIFF*, void*, const char*, const char*, va_list) { return 1; };
  GOLDREF_LOADED(TIFF, TIFFOpenOptionsSetErrorHandlerExtR)(options.get(), keepQuiet, nullptr);
  GOLDREF_LOADED(TIFF, TIFFOpenOptionsSetWarningHandlerExtR)(options.get(), keepQuiet, nullptr);
  const auto read = [](thandle_t from, void* to, tmsize_t most) -> tmsize_t { return Stream::at(from).read(to, most); };
  const auto write = [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; };
  const auto seek = [](thandle_t handle, toff_t offset, int whence) -> toff_t {
    Stream& s = Stream::at(handle);
    return s.position = offset + (whence == SEEK_CUR ? s.position : whence == SEEK_END ? s.file.size() : 0);
  };
  const auto close = [](thandle_t) { return 0; };
  const auto size = [](thandle_t handle) -> toff_t { return Stream::at(handle).file.size(); };
  return owned(GOLDREF_LOADED(TIFF, TIFFClientOpenExt)("", "r", &stream, read, write, seek, close, size, nullptr,
                                                       nullptr, options.get()),
               GOLDREF_LOADED(TIFF, TIFFClose));
}

// Where a file lists too few strips or tiles for its size, libtiff would take the others from the file's first byte on.
bool hasLastPiece(TIFF* tiff) {
  const bool isTiled = GOLDREF_LOADED(TIFF, TIFFIsTiled)(tiff) != 0;
  const std::uint32_t pieces =
      (isTiled ? GOLDREF_LOADED(TIFF, TIFFNumberOfTiles) : GOLDREF_LOADED(TIFF, TIFFNumberOfStrips))(tiff);
  return pieces > 0 && GOLDREF_LOADED(TIFF, TIFFGetStrileOffset)(tiff, pieces - 1) != 0;
}

}  // namespace

Decoded decodeJpeg(Bytes file) {
  const auto decoder = owned(GOLDREF_LOADED(JPEG, tjInitDecompress)(), GOLDREF_LOADED(JPEG, tjDestroy));
  int width = 0;
  int height = 0;
  int subsampling = 0;
  int colours = 0;
  if (!decoder) throw std::bad_alloc();
  // This fails for a rare subsampling too, after it has read the sizes. Decoding finds any real fault again.
  GOLDREF_LOADED(JPEG, tjDecompressHeader3)(decoder.get(), file.data(), file.size(), &width, &height, &subsampling,
                                            &colours);
  Decoded image = blankImage(height, width);
  const auto decode = [&](Tensor& to, int format) {
    return GOLDREF_LOADED(JPEG, tjDecompress2)(decoder.get(), file.data(), file.size(), bytesIn(to), width, 0, height,
                                               format,
                                               TJFLAG_ACCURATEDCT | TJFLAG_STOPONWARNING | TJFLAG_LIMITSCANS) == 0;
  };
  if (!image) return std::nullopt;
  if (colours != TJCS_CMYK && colours != TJCS_YCCK) return decode(*image, TJPF_RGB) ? image : std::nullopt;

  Tensor inks(DType::UInt8, {height, width, 4});  // 255 is no ink, as Adobe writes them
  if (!decode(inks, TJPF_CMYK)) return std::nullopt;
  for (Index i = 0; i < image->size(); ++i) {
    const std::uint8_t* const pixel = bytesIn(inks) + i / 3 * 4;
    bytesIn(*image)[i] = rescaled(pixel[i % 3] * pixel[3], 255 * 255);
  }
  return image;
}

Decoded decodeJpeg2000(Bytes file) {
  Stream memory{file};
  const auto stream = owned(GOLDREF_LOADED(JPEG2000, opj_stream_default_create)(OPJ_TRUE),
                            GOLDREF_LOADED(JPEG2000, opj_stream_destroy));
  const auto codec =
      owned(GOLDREF_LOADED(JPEG2000, opj_create_decompress)(file[0] == 0xff ? OPJ_CODEC_J2K : OPJ_CODEC_JP2),
            GOLDREF_LOADED(JPEG2000, opj_destroy_codec));
  if (!stream || !codec) throw std::bad_alloc();
  GOLDREF_LOADED(JPEG2000, opj_stream_set_user_data)(stream.get(), &memory, nullptr);
  GOLDREF_LOADED(JPEG2000, opj_stream_set_user_data_length)(stream.get(), file.size());
  GOLDREF_LOADED(JPEG2000, opj_stream_set_read_function)(stream.get(), [](void* to, OPJ_SIZE_T most, void* from) {
    const OPJ_SIZE_T count = Stream::at(from).read(to, most);
    return count != 0 ? count : static_cast<OPJ_SIZE_T>(-1);
  });
  GOLDREF_LOADED(JPEG2000, opj_stream_set_skip_function)(stream.get(), [](OPJ_OFF_T count, void* from) {
    Stream::at(from).position += count;
    return count;
  });
  GOLDREF_LOADED(JPEG2000, opj_stream_set_seek_function)(stream.get(), [](OPJ_OFF_T position, void* from) -> OPJ_BOOL {
    Stream::at(from).position = position;
    return OPJ_TRUE;
  });

  opj_dparameters_t parameters;
  GOLDREF_LOADED(JPEG2000, opj_set_default_decoder_parameters)(&parameters);
  opj_image_t* header = nullptr;
  const bool hasHeader = GOLDREF_LOADED(JPEG2000, opj_setup_decoder)(codec.get(), &parameters) != 0 &&
                         GOLDREF_LOADED(JPEG2000, opj_read_header)(stream.get(), codec.get(), &header) != 0;
  const auto decoded = owned(header, GOLDREF_LOADED(JPEG2000, opj_image_destroy));
  if (!hasHeader || !blankImage(header->y1 - header->y0, header->x1 - header->x0)) return std::nullopt;
  if (GOLDREF_LOADED(JPEG2000, opj_decode)(codec.get(), stream.get(), header) == 0) return std::nullopt;
  return imageOfComponents(*decoded);
}

Decoded decodePng(Bytes file) {
  const auto decoder = owned(GOLDREF_LOADED(PNG, spng_ctx_new)(0), GOLDREF_LOADED(PNG, spng_ctx_free));
  if (!decoder) throw std::bad_alloc();
  spng_ihdr header{};
  if (GOLDREF_LOADED(PNG, spng_set_png_buffer)(decoder.get(), file.data(), file.size()) != 0) return std::nullopt;
  if (GOLDREF_LOADED(PNG, spng_get_ihdr)(decoder.get(), &header) != 0) return std::nullopt;
  Decoded image = blankImage(header.height, header.width);
  if (!image) return std::nullopt;
  const int fault =
      GOLDREF_LOADED(PNG, spng_decode_image)(decoder.get(), image->data(), image->byteSize(), SPNG_FMT_RGB8, 0);
  return fault == 0 ? image : std::nullopt;
}

Decoded decodeTiff(Bytes file) {
  Stream stream{file};
  const auto tiff = openTiff(stream);
  if (!tiff) return std::nullopt;
  const auto getField = GOLDREF_LOADED(TIFF, TIFFGetField);
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  getField(tiff.get(), TIFFTAG_IMAGEWIDTH, &width);
  getField(tiff.get(), TIFFTAG_IMAGELENGTH, &height);
  Decoded image = blankImage(height, width);
  if (!image || !hasLastPiece(tiff.get())) return std::nullopt;

  // libtiff would multiply the colours by an alpha that they are not yet associated with, and mirror what the
  // orientation tells it to.
  std::uint16_t extras = 0;
  std::uint16_t* meanings = nullptr;
  if (getField(tiff.get(), TIFFTAG_EXTRASAMPLES, &extras, &meanings) != 0 && extras > 0)
    meanings[0] = EXTRASAMPLE_ASSOCALPHA;
  std::uint16_t asStored = ORIENTATION_TOPLEFT;
  getField(tiff.get(), TIFFTAG_ORIENTATION, &asStored);

  Tensor packed(DType::UInt32, {height, width});
  const std::span<std::uint32_t> pixels = packed.elements<std::uint32_t>();
  if (GOLDREF_LOADED(TIFF, TIFFReadRGBAImageOriented)(tiff.get(), width, height, pixels.data(), asStored, 1) == 0)
    return std::nullopt;
  for (std::uint8_t* out = bytesIn(*image); const std::uint32_t pixel : pixels) {
    for (const std::uint32_t sample : {TIFFGetR(pixel), TIFFGetG(pixel), TIFFGetB(pixel)})
      *out++ = static_cast<std::uint8_t>(sample);
  }
  return image;
}

Decoded decodeWebp(Bytes file) {
  int width = 0;
  int height = 0;
  if (GOLDREF_LOADED(WEBP, WebPGetInfo)(file.data(), file.size(), &width, &height) == 0) return std::nullopt;
  Decoded image = blankImage(height, width);
  if (!image) return std::nullopt;
  const auto decode = GOLDREF_LOADED(WEBP, WebPDecodeRGBInto);
  return decode(file.data(), file.size(), bytesIn(*image), image->byteSize(), 3 * width) != nullptr ? image
                                                                                                    : std::nullopt;
}

}  // namespace goldref
