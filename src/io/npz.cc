#include "io/npz.h"

#include <unzip.h>

#include "core/fail.h"

namespace goldref {

NpzArchive::NpzArchive(const Path& path) : zip_(unzOpen64(path.c_str()), unzClose) {
  const auto requireWhole = [&](bool isWhole) {
    if (!isWhole) fail(Status::BadInput, "file.format", "'{}' is no .npz archive, or is truncated", path.string());
  };
  openFile(path);  // which says why a file cannot be opened
  unz_global_info64 archive{};
  requireWhole(zip_ && unzGetGlobalInfo64(zip_.get(), &archive) == UNZ_OK);
  std::string buffer(1U << 16U, '\0');  // holds the longest name of the format
  for (std::uint64_t i = 0; i < archive.number_entry; ++i) {
    unz_file_info64 member{};
    unz64_file_pos position{};
    requireWhole((i == 0 ? unzGoToFirstFile : unzGoToNextFile)(zip_.get()) == UNZ_OK &&
                 unzGetCurrentFileInfo64(zip_.get(), &member, buffer.data(), buffer.size(), nullptr, 0, nullptr, 0) ==
                     UNZ_OK &&
                 unzGetFilePos64(zip_.get(), &position) == UNZ_OK);
    std::string name = buffer.substr(0, member.size_filename);
    if (!name.ends_with(".npy")) continue;
    name.resize(name.size() - 4);
    if (positions_.insert_or_assign(name, Position{position.pos_in_zip_directory, position.num_of_file}).second)
      names_.push_back(name);
  }
}

std::string NpzArchive::read(const std::string& name) {
  constexpr unsigned kBlock = 1U << 16U;
  const unz64_file_pos position{positions_.at(name).offset, positions_.at(name).number};
  bool isWhole = unzGoToFilePos64(zip_.get(), &position) == UNZ_OK && unzOpenCurrentFile(zip_.get()) == UNZ_OK;
  // It grows with what is really there, since a damaged header may claim any size.
  std::string bytes;
  std::string block(kBlock, '\0');
  for (int count = 1; isWhole && count > 0;) {
    count = unzReadCurrentFile(zip_.get(), block.data(), kBlock);
    isWhole = count >= 0;
    if (isWhole) bytes.append(block, 0, count);
  }
  if (unzCloseCurrentFile(zip_.get()) != UNZ_OK || !isWhole)
    fail(Status::BadInput, "file.format", "the array is damaged, or compressed in another way than NumPy's");
  return bytes;
}

}  // namespace goldref
