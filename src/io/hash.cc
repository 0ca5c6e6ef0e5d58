#include "io/hash.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <array>
#include <bit>
#include <new>

namespace goldref {
namespace {

static_assert(std::endian::native == std::endian::little,
              "hashes and tensor files take elements as they lie in memory");

class Sha256 {
 public:
  Sha256() {
    if (!context_ || EVP_DigestInit(context_.get(), EVP_sha256()) == 0) throw std::bad_alloc();
  }

  void add(const void* data, std::size_t size) { EVP_DigestUpdate(context_.get(), data, size); }

  std::string finish() {
    std::array<unsigned char, 32> digest{};
    EVP_DigestFinal(context_.get(), digest.data(), nullptr);
    return fmt::format("{:02x}", fmt::join(digest, ""));
  }

 private:
  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

}  // namespace

void forEachPiece(const Tensor& tensor, FunctionRef<void(std::string_view)> visit) {
  if (tensor.dtype() != DType::String) return visit(bytesIn(tensor));
  for (const std::string& text : tensor.elements<std::string>()) {
    const auto length = std::bit_cast<std::array<char, 8>>(std::uint64_t{text.size()});
    visit({length.data(), length.size()});
    visit(text);
  }
}

std::string hashOf(const Tensor& tensor) {
  Sha256 hash;
  forEachPiece(tensor, [&](std::string_view piece) { hash.add(piece.data(), piece.size()); });
  return hash.finish();
}

std::string hashOfFile(const Path& path) {
  Sha256 hash;
  std::ifstream file = openFile(path);
  for (std::string block(1U << 16U, '\0'); file.read(block.data(), std::ssize(block)).gcount() > 0;) {
    hash.add(block.data(), file.gcount());
  }
  return hash.finish();
}

}  // namespace goldref
