#include "io/staging.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <utility>

#include "core/fail.h"
#include "io/file_names.h"

namespace goldref {
namespace {

constexpr std::string_view kStagingStart = ".goldref-";
constexpr std::string_view kStagingEnd = "XXXXXX";

void requireWritten(const Path& path, const std::error_code& error) {
  if (error) fail(Status::BadInput, "file.write", "cannot write '{}': {}", path.string(), error.message());
}

void requireWritten(const Path& path, bool succeeded) {
  if (!succeeded) requireWritten(path, std::error_code(errno, std::generic_category()));
}

void moveFile(const Path& from, const Path& to) { requireWritten(to, std::rename(from.c_str(), to.c_str()) == 0); }

void linkOrCopyFile(const Path& from, const Path& to) {
  std::error_code error;
  remove(to, error);
  create_hard_link(from, to, error);
  if (error) copy_file(from, to, error);
  requireWritten(to, error);
}

}  // namespace

Staging::Staging(Path folder) : folder_(std::move(folder)) {
  try {
    makeAndLockFolder();
    removeLeftovers();
    std::string pattern = (folder_ / kStagingStart).concat(kStagingEnd).string();
    requireWritten(folder_, mkdtemp(pattern.data()) != nullptr);
    staging_ = pattern;
  } catch (...) {
    cleanUp();
    throw;
  }
}

void Staging::makeAndLockFolder() {
  std::error_code error;
  for (Path above = folder_; above.has_relative_path() && !exists(symlink_status(above, error));)
    madeFolders_.push_back(std::exchange(above, above.parent_path()));
  // A run that fails removes the folder that it made, perhaps while this one waits for it.
  for (struct stat locked{}, named{}; descriptor_ < 0 || locked.st_ino != named.st_ino;) {
    if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
    create_directories(folder_, error);
    requireWritten(folder_, error);
    descriptor_ = open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    requireWritten(folder_, descriptor_ >= 0);
    isLocked_ = flock(descriptor_, LOCK_EX) == 0;
    requireWritten(folder_, (isLocked_ || errno != EINTR) && fstat(descriptor_, &locked) == 0);
    if (stat(folder_.c_str(), &named) != 0) close(std::exchange(descriptor_, -1));
  }
}

// With the lock, any other staging folder is a dead run's. One that the manifest names holds a result.
void Staging::removeLeftovers() const {
  std::error_code ignored;
  for (const Path& entry : std::filesystem::directory_iterator(folder_, ignored)) {
    const std::string name = entry.filename().string();
    const bool isStaging = name.starts_with(kStagingStart) && name.size() == kStagingStart.size() + kStagingEnd.size();
    if (!isStaging || (!isLocked_ && entry != staging_)) continue;
    const Path manifest = folder_ / kManifestFile;
    if (is_regular_file(manifest, ignored) && mapFile(manifest).bytes.contains(name)) continue;
    remove_all(entry, ignored);
  }
}

void Staging::cleanUp() noexcept {
  try {
    if (!staging_.empty()) removeLeftovers();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next run tries again
  }
  for (const Path& made : madeFolders_) rmdir(made.c_str());  // which fails unless it is still empty
  if (descriptor_ >= 0) close(descriptor_);
}

Path Staging::add(const std::string& file) { return staging_ / files_.emplace_back(file); }

void Staging::publish(FunctionRef<std::string(const std::string&)> manifestFor) {
  const Path manifest = folder_ / kManifestFile;
  const auto requireNoFolder = [](const Path& path) {
    if (is_directory(symlink_status(path))) requireWritten(path, std::make_error_code(std::errc::is_a_directory));
  };
  requireNoFolder(manifest);
  for (const std::string& file : files_) requireNoFolder(folder_ / file);
  writeFile(staging_ / kManifestFile, {manifestFor("")});

  // Many files cannot be replaced in one step, but a manifest can. So an earlier result first gives way to one that
  // lies in the staging folder, and stays whole there until its files have their second names.
  const bool replaces = exists(manifest);
  if (replaces) {
    const Path interim = staging_ / ".interim";
    writeFile(interim, {manifestFor(staging_.filename().string() + "/")});
    moveFile(interim, manifest);
  }
  for (const std::string& file : files_) (replaces ? linkOrCopyFile : moveFile)(staging_ / file, folder_ / file);
  moveFile(staging_ / kManifestFile, manifest);
}

void Staging::replace(const std::vector<std::string>& earlier) {
  std::vector<std::pair<Path, Path>> moves;
  for (const std::string& part : earlier) moves.emplace_back(folder_ / part, staging_ / (".earlier-" + part));
  for (const std::string& part : files_) moves.emplace_back(staging_ / part, folder_ / part);
  std::size_t done = 0;
  try {
    for (; done < moves.size(); ++done) moveFile(moves[done].first, moves[done].second);
  } catch (const Error&) {
    while (done-- > 0) moveFile(moves[done].second, moves[done].first);
    throw;
  }
}

}  // namespace goldref
