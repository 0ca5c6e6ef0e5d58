#include "io/results.h"

#include "core/fail.h"
#include "io/hash.h"
#include "io/value_files.h"

namespace goldref {
namespace {

Json jsonOf(const Encoding& encoding, FileFormat format, const Tensor& tensor) {
  Json json;
  if (format == FileFormat::Hex) json["word_bits"] = wordBitsOf(tensor.dtype(), encoding);
  json["packed"] = encoding.isPacked;
  if (tensor.rank() == 4) json["layout"] = encoding.isChannelsLast ? "nhwc" : "nchw";
  return json;
}

void prefixFiles(Json& entries, const std::string& prefix) {
  for (Json& entry : entries) {
    if (entry.contains("file")) entry["file"] = prefix + entry["file"].get<std::string>();
    if (entry.contains("tensors")) prefixFiles(entry["tensors"], prefix);
  }
}

}  // namespace

Json ResultWriter::describe(const std::string& name, const Value& value, bool save) {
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
    const std::string file = fmt::format("{}.{}", stems_.freeStemFor(name), nameOf(format_));
    writeTensorFile(staging_.add(file), format_, encoding_, name, tensor);
    entry["file"] = file;
    if (isMemoryImage(format_)) entry["encoding"] = jsonOf(encoding_, format_, tensor);
  }
  entry["sha256"] = hashOf(tensor);
  return entry;
}

void ResultWriter::dump(const std::string& name, const Value& value) {
  if (positions_.emplace(name, saved_.size()).second) saved_.push_back(describe(name, value, true));
}

void ResultWriter::noteRange(const std::string& name, std::span<const Index> range) {
  ranges_.push_back({{"name", name}, {"lowest", range[0]}, {"highest", range[1]}, {"bits", range[2]}});
}

void ResultWriter::publish(const RunRecord& record) {
  Json model{{"file", record.model.filename().string()},
             {"sha256", hashOfFile(record.model)},
             {"external_data", Json::array()}};
  for (const std::string& file : record.externalData) {
    model["external_data"].push_back({{"file", file}, {"sha256", hashOfFile(record.model.parent_path() / file)}});
  }
  Json manifest{{"format_version", kManifestVersion},
                {"model", model},
                {"numerics", Json::parse(record.numerics)},
                {"format", nameOf(format_)},
                {"inputs", Json::array()},
                {"outputs", Json::array()},
                {"tensors", Json::array()},
                {"unpredictable", jsonOf(record.result.unpredictable)}};
  for (const Path plugin : record.plugins) {
    manifest["plugins"].push_back({{"file", plugin.filename().string()}, {"sha256", hashOfFile(plugin)}});
  }
  if (!ranges_.empty()) manifest["accumulators"] = ranges_;
  if (!record.result.overflows.empty()) manifest["overflows"] = jsonOf(record.result.overflows);
  if (record.seed) manifest["random_inputs"] = *record.seed;

  const std::size_t dumpCount = saved_.size();
  const auto entryOf = [&](const NamedValue& named, bool save) {
    if (save) dump(named.name, named.value);
    const auto found = positions_.find(named.name);
    return found != positions_.end() ? saved_[found->second] : describe(named.name, named.value, false);
  };
  for (const NamedValue& output : record.result.outputs) manifest["outputs"].push_back(entryOf(output, true));
  for (const NamedValue& input : record.inputs) manifest["inputs"].push_back(entryOf(input, record.seed.has_value()));
  saved_.resize(dumpCount);
  manifest["tensors"].get_ref<Json::array_t&>() = std::move(saved_);

  staging_.publish([&](const std::string& prefix) {
    if (prefix.empty()) return textOf(manifest);
    Json moved = manifest;
    for (const char* list : {"inputs", "outputs", "tensors"}) prefixFiles(moved[list], prefix);
    return textOf(moved);
  });
}

}  // namespace goldref
