#include "io/results.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <set>

#include "core/fail.h"
#include "io/hash.h"
#include "io/json.h"

namespace goldref {
namespace {

constexpr int kManifestVersion = 1;
constexpr std::string_view kManifest = "manifest.json";
constexpr std::size_t kLongestStem = 180;

// Percent-encodes whatever a file system or a shell would not take as plain text.
std::string fileStemOf(std::string_view name) {
  constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  std::string stem;
  for (const char c : name) {
    const bool isPlain = kPlain.find(c) != std::string_view::npos || (!stem.empty() && (c == '.' || c == '-'));
    stem += isPlain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return stem.substr(0, kLongestStem);
}

// A hidden folder inside the target, whose files move out together.
class Staging {
 public:
  Staging(Path folder, FileFormat format) : folder_(std::move(folder)), format_(format) {
    std::error_code error;
    madeFolder_ = create_directories(folder_, error);
    std::string pattern = (folder_ / ".goldref-XXXXXX").string();
    if (!error && mkdtemp(pattern.data()) == nullptr) error.assign(errno, std::generic_category());
    if (error) fail(Status::BadInput, "file.write", "cannot write to '{}': {}", folder_.string(), error.message());
    staging_ = pattern;
  }
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging() {
    std::error_code ignored;
    remove_all(staging_, ignored);
    if (madeFolder_) remove(folder_, ignored);  // which fails unless it is still empty
  }

  // NOLINTNEXTLINE(misc-no-recursion): as deep as the value's type
  Json describe(const std::string& name, const Value& value, bool save) {
    Json entry{{"name", name}};
    if (value.isNone()) entry["dtype"] = "none";
    if (value.isSequence()) {
      entry.update({{"dtype", "sequence"}, {"tensors", Json::array()}});
      for (const Value& item : value.sequence()) {
        entry["tensors"].push_back(describe(fmt::format("{}.{}", name, entry["tensors"].size()), item, save));
      }
    }
    if (value.isMap()) {
      entry.update({{"dtype", "map"},
                    {"tensors", Json::array({describe(name + ".keys", value.map().keys, save),
                                             describe(name + ".values", value.map().values, save)})}});
    }
    if (!value.isTensor()) return entry;
    const Tensor& tensor = value.tensor();
    entry.update({{"dtype", nameOf(tensor.dtype())}, {"shape", tensor.shape()}});
    if (save) {
      entry["file"] = files_.emplace_back(freeFileName(name));
      writeTensorFile(staging_ / files_.back(), format_, name, tensor);
    }
    entry["sha256"] = hashOf(tensor);
    return entry;
  }

  void publish(const Json& manifest) {
    writeFile(staging_ / files_.emplace_back(kManifest), {textOf(manifest)});
    for (const std::string& file : files_) {
      if (is_directory(folder_ / file)) {
        fail(Status::BadInput, "file.write", "cannot write '{}': it is a folder", (folder_ / file).string());
      }
    }
    remove(folder_ / kManifest);  // an earlier one must never describe the new files
    for (const std::string& file : files_) rename(staging_ / file, folder_ / file);
  }

 private:
  // Some file systems ignore case.
  std::string freeFileName(const std::string& name) {
    for (std::string stem = fileStemOf(name);; stem += fmt::format("~{}", files_.size())) {
      std::string folded = stem;
      std::ranges::transform(stem, folded.begin(), [](unsigned char c) { return std::tolower(c); });
      if (taken_.insert(folded).second) return stem + (format_ == FileFormat::Npy ? ".npy" : ".pb");
    }
  }

  Path folder_;
  FileFormat format_;
  bool madeFolder_;
  Path staging_;
  std::vector<std::string> files_;
  std::set<std::string> taken_;
};

}  // namespace

void writeResults(const Path& folder, FileFormat format, const RunRecord& record) {
  Json model{{"file", record.model.filename().string()},
             {"sha256", hashOfFile(record.model)},
             {"external_data", Json::array()}};
  for (const std::string& file : record.externalData) {
    model["external_data"].push_back({{"file", file}, {"sha256", hashOfFile(record.model.parent_path() / file)}});
  }
  Json manifest{{"format_version", kManifestVersion},
                {"model", model},
                {"numerics", kDefaultNumerics},
                {"inputs", Json::array()},
                {"outputs", Json::array()},
                {"tensors", Json::array()},
                {"unpredictable", jsonOf(record.result.unpredictable)}};
  for (const Path plugin : record.plugins) {
    manifest["plugins"].push_back({{"file", plugin.filename().string()}, {"sha256", hashOfFile(plugin)}});
  }
  if (record.seed) manifest["random_inputs"] = *record.seed;

  Staging staging(folder, format);
  for (const auto& [name, value] : record.result.outputs)
    manifest["outputs"].push_back(staging.describe(name, value, true));
  for (const auto& [name, value] : record.inputs)
    manifest["inputs"].push_back(staging.describe(name, value, record.seed.has_value()));
  staging.publish(manifest);
}

}  // namespace goldref
