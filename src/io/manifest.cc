#include "io/manifest.h"

#include <algorithm>
#include <unordered_map>

#include "core/dtypes.h"
#include "core/fail.h"
#include "io/results.h"

namespace goldref {
namespace {

constexpr int kMaxDepth = 64;
constexpr std::string_view kReplacementCharacter = "\xef\xbf\xbd";

void requireOfEntry(bool holds, const std::string& name, std::string_view need) {
  if (!holds) fail(Status::BadInput, "file.format", "the entry of '{}' needs {}", name, need);
}

Description descriptionIn(const Json& entry, const std::string& name) {
  const DType dtype = dtypeNamed(entry.at("dtype").get<std::string>()).value_or(DType::Undefined);
  requireOfEntry(dtype != DType::Undefined, name, "a known dtype");
  const Shape shape = entry.at("shape");
  requireOfEntry(std::ranges::none_of(shape, [](Index size) { return size < 0; }), name,
                 "a shape that is not negative");

  const Json encoding = entry.value("encoding", Json::object());
  const std::string layout = encoding.value("layout", "nchw");
  requireOfEntry(layout == "nchw" || layout == "nhwc", name, "the layout nchw or nhwc");
  Encoding read{.isPacked = encoding.value("packed", false), .isChannelsLast = layout == "nhwc"};
  if (const Index bits = encoding.value("word_bits", Index{0}); bits != 0 && bits != wordBitsOf(dtype, read)) {
    requireOfEntry(isWordWidth(bits), name, "words of one element or of whole bytes");
    read.wordBits = static_cast<int>(bits);
  }
  return {dtype, shape, read};
}

StoredValue valueOf(const Json& entry, const Path& folder, int depth) {
  using enum StoredValue::Kind;
  StoredValue value{.name = entry.at("name")};
  const std::string dtype = entry.at("dtype");
  if (dtype == "none") {
    value.kind = None;
  } else if (dtype == "sequence" || dtype == "map") {
    requireOfEntry(depth < kMaxDepth, value.name, "fewer levels");
    value.kind = dtype == "map" ? Map : Sequence;
    for (const Json& item : entry.at("tensors")) value.items.push_back(valueOf(item, folder, depth + 1));
    requireOfEntry(value.kind != Map || value.items.size() == 2, value.name, "its keys and its values");
  } else {
    value.description = descriptionIn(entry, value.name);
    value.sha256 = entry.value("sha256", "");
    const Path file = Path(entry.value("file", "")).lexically_normal();
    requireOfEntry(!file.empty() || !value.sha256.empty(), value.name, "a file or a hash");
    if (file.empty()) return value;
    requireOfEntry(file.is_relative() && *file.begin() != "..", value.name, "a file inside the folder");
    value.file = folder / file;
    // JSON cannot spell a name that is not UTF-8, but the file's name can.
    if (value.name.contains(kReplacementCharacter)) {
      const std::string spelled = nameInStem(file.stem().string());
      if (textOf(spelled) == textOf(value.name)) value.name = spelled;
    }
  }
  return value;
}

std::optional<std::vector<StoredValue>> valuesOf(const Json& manifest, const Path& folder) {
  if (!manifest.contains("outputs") && !manifest.contains("tensors")) return std::nullopt;
  if (const Json version = manifest.value("format_version", Json(kManifestVersion)); version != kManifestVersion) {
    fail(Status::BadInput, "file.format", "its format_version is {}, but this goldref reads {}", version.dump(),
         kManifestVersion);
  }
  std::vector<StoredValue> values;
  std::unordered_map<std::string, std::size_t> positions;
  for (const std::string_view list : {"inputs", "tensors", "outputs"}) {
    if (!manifest.contains(list)) continue;
    for (const Json& entry : manifest.at(list)) {
      StoredValue value = valueOf(entry, folder, 0);
      value.isMereInput = list == "inputs";
      const auto [position, isNew] = positions.emplace(value.name, values.size());
      (isNew ? values.emplace_back() : values[position->second]) = std::move(value);
    }
  }
  return values;
}

}  // namespace

std::optional<std::vector<StoredValue>> readManifest(const Path& folder) {
  const Path file = folder / kManifestFile;
  if (!exists(file)) return std::nullopt;
  const std::string text = readFile(file);
  return reading(file, [&] {
    try {
      return valuesOf(Json::parse(text), folder);
    } catch (const Json::exception& error) {
      fail(Status::BadInput, "file.format", "{}", error.what());
    }
  });
}

}  // namespace goldref
