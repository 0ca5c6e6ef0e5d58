#include "io/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <sstream>
#include <system_error>

#include "core/fail.h"

namespace goldref {
namespace {

[[noreturn]] void failToRead(const Path& path, int error) {
  fail(Status::BadInput, "file.read", "cannot read '{}': {}", path.string(), std::generic_category().message(error));
}

}  // namespace

std::ifstream openFile(const Path& path) {
  std::error_code ignored;
  if (is_directory(path, ignored)) failToRead(path, EISDIR);
  std::ifstream file(path, std::ios::binary);
  if (!file) failToRead(path, errno);
  return file;
}

std::string readFile(const Path& path) {
  std::ostringstream bytes;
  bytes << openFile(path).rdbuf();
  return std::move(bytes).str();
}

void writeFile(const Path& path, std::initializer_list<std::string_view> pieces) {
  OutputFile file(path);
  for (const std::string_view piece : pieces) file.write(piece);
  file.close();
}

void replaceFile(const Path& path, std::string_view content) {
  // A device or a pipe cannot be replaced.
  if (exists(path) && !is_regular_file(path)) return writeFile(path, {content});
  const Path target = weakly_canonical(path);
  const Path draft = target.parent_path() / fmt::format(".goldref-{}", getpid());
  try {
    writeFile(draft, {content});
    rename(draft, target);
  } catch (const std::exception&) {
    const std::string reason = std::generic_category().message(errno);
    std::error_code ignored;
    remove(draft, ignored);
    fail(Status::BadInput, "file.write", "cannot write '{}': {}", path.string(), reason);
  }
}

OutputFile::OutputFile(Path path) : path_(std::move(path)), file_(path_, std::ios::binary) { requireGood(); }

void OutputFile::write(std::string_view bytes) {
  file_ << bytes;
  requireGood();
}

void OutputFile::close() {
  file_.close();
  requireGood();
}

void OutputFile::requireGood() const {
  if (file_) return;
  const std::string reason = std::generic_category().message(errno);
  fail(Status::BadInput, "file.write", "cannot write '{}': {}", path_.string(), reason);
}

MappedFile mapFile(const Path& path) {
  std::error_code error;
  const std::size_t size = file_size(path, error);
  if (error) failToRead(path, error.value());
  if (size == 0) return {};
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) failToRead(path, errno);
  void* const data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const int reason = errno;
  close(descriptor);
  if (data == MAP_FAILED) failToRead(path, reason);
  return {{static_cast<const char*>(data), size}, {data, [size](void* mapped) { munmap(mapped, size); }}};
}

std::string_view kindOfFile(std::string_view start) {
  struct Signature {
    std::size_t offset;
    std::string_view bytes;
    std::string_view kind;
  };
  static constexpr auto kSignatures = std::to_array<Signature>({
      {0, "version https://git-lfs", "a Git LFS pointer: `git lfs pull` fetches the file itself"},
      {4, "TFL3", "a TFLite model"},
      {4, "TOSA", "a TOSA graph"},
      {4, "ORTM", "a model in onnxruntime's own format"},
      {0, "\x93NUMPY", "a NumPy array"},
      {0, "PK\x03\x04", "a ZIP archive, such as an .npz file or a PyTorch checkpoint"},
      {0, "\x1f\x8b", "a gzip archive"},
      {0, "\x89HDF", "an HDF5 file"},
      {0, "\x89PNG", "a PNG image"},
      {0, "\xff\xd8\xff", "a JPEG image"},
      {0, "GGUF", "a GGUF model"},
      {8, "{\"", "a safetensors file"},
      {0, "<!", "a web page"},
      {0, "<html", "a web page"},
      {0, "{", "JSON text"},
  });
  if (start.empty()) return "empty";
  for (const auto& [offset, bytes, kind] : kSignatures) {
    if (start.size() > offset && start.substr(offset).starts_with(bytes)) return kind;
  }
  return {};
}

}  // namespace goldref
