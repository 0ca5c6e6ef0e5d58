#include "io/value_store.h"

#include <algorithm>

#include "core/fail.h"
#include "io/file_names.h"
#include "io/manifest.h"
#include "io/npz.h"
#include "io/value_files.h"

namespace goldref {
namespace {

// Hidden files and folders are left out.
std::vector<Path> tensorFilesBelow(const Path& folder) {
  std::vector<Path> files;
  for (std::filesystem::recursive_directory_iterator entry(folder); entry != end(entry); ++entry) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (formatOfFile(entry->path()) && !entry->is_directory()) {
      files.push_back(entry->path());
    }
  }
  std::ranges::sort(files);
  return files;
}

// In ONNX's test data, a file is named by its position and holds its tensor's name.
void adoptNameInside(StoredValue& value) {
  const std::string_view role = std::string_view(value.name).substr(0, value.name.find_last_not_of("0123456789") + 1);
  if ((role != "input_" && role != "output_") || formatOfFile(value.file) != FileFormat::Pb) return;
  value.isMereInput = role == "input_";
  try {
    if (std::string inside = readValueFile(value.file, {}).name; !inside.empty()) value.name = std::move(inside);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): whoever reads the file hears why
  }
}

const StoredValue* findFile(const std::vector<StoredValue>& values, const Path& file) {
  for (const StoredValue& value : values) {
    if (value.file == file) return &value;
    if (const StoredValue* const item = findFile(value.items, file)) return item;
  }
  return nullptr;
}

}  // namespace

ValueStore::ValueStore(const Path& path) {
  if (is_directory(path)) {
    listFolder(path);
  } else if (path.filename() == kManifestFile && exists(path)) {
    listFolder(path.has_parent_path() ? path.parent_path() : ".");
  } else if (path.extension() == ".npz") {
    kind_ = Kind::Archive;
    const auto archive = std::make_shared<NpzArchive>(path);
    for (const std::string& name : archive->names())
      values_.push_back({.name = name, .file = path, .archive = archive});
  } else {
    listFile(path);
  }

  for (std::size_t i = 0; i < values_.size(); ++i) {
    const auto [first, isNew] = positions_.emplace(values_[i].name, i);
    if (isNew) continue;
    fail(Status::BadInput, "file.ambiguous", "both '{}' and '{}' are named after the tensor '{}'",
         values_[first->second].file.string(), values_[i].file.string(), values_[i].name);
  }
  // A file also answers to its name as it stands, and to that after a "/", which no relative path can start with.
  for (std::size_t i = 0; kind_ == Kind::Folder && i < values_.size(); ++i) {
    const std::string stem = values_[i].file.lexically_relative(path).replace_extension().string();
    positions_.emplace(stem, i);
    positions_.emplace("/" + stem, i);
  }
}

void ValueStore::listFolder(const Path& folder) {
  std::optional<std::vector<StoredValue>> listed = readManifest(folder);
  kind_ = listed ? Kind::Run : Kind::Folder;
  if (listed) {
    values_ = std::move(*listed);
    return;
  }
  for (const Path& file : tensorFilesBelow(folder)) {
    values_.push_back({.name = nameInStem(file.lexically_relative(folder).replace_extension().string()), .file = file});
    adoptNameInside(values_.back());
  }
}

void ValueStore::listFile(const Path& file) {
  if (!exists(file)) openFile(file);  // which says why not
  const std::vector<StoredValue> listed = readManifest(file.parent_path()).value_or(std::vector<StoredValue>());
  const StoredValue* const entry = findFile(listed, file.parent_path() / file.filename());
  values_.push_back(entry != nullptr ? *entry : StoredValue{.name = nameInStem(file.stem().string()), .file = file});
}

const StoredValue* ValueStore::find(const std::string& name) const {
  const auto found = positions_.find(name);
  return found != positions_.end() ? &values_[found->second] : nullptr;
}

}  // namespace goldref
