#include "verif/suite/case_note.h"

#include <cmath>

#include "io/json.h"

namespace goldref {
namespace {

constexpr int kFormatVersion = 1;

Tolerances tolerancesIn(const Json& json) {
  Tolerances tolerances;
  for (const Json& number : json.is_array() ? json : Json::array({json}))
    tolerances.push_back(number.is_null() ? HUGE_VAL : number.get<double>());
  return tolerances;
}

}  // namespace

CaseNote CaseNote::parse(const Path& file, std::string_view text) {
  try {
    const Json json = Json::parse(text);
    CaseNote note{.isInvalid = json.value("expect", "") == "invalid"};
    if (!json.contains("format_version")) return note;
    if (json["format_version"] != kFormatVersion)
      fail(Status::BadInput, "file.format", "'{}' is of format version {}, which needs a later goldref", file.string(),
           json["format_version"].dump());
    json.at("name").get_to(note.name);
    json.at("op").get_to(note.op);
    json.at("version").get_to(note.version);
    note.dtype = json.value("dtype", "");
    note.traits = json.value("traits", note.traits);
    note.rule = json.value("rule", "");
    note.reason = json.value("reason", "");
    if (note.isInvalid) return note;
    for (const Json& output : json.at("tolerances")) note.tolerances.push_back(tolerancesIn(output));
    return note;
  } catch (const Json::exception& error) {
    fail(Status::BadInput, "file.format", "cannot read '{}': {}", file.string(), error.what());
  }
}

// A field a line, since lists of tolerances are long. An infinity is written as null.
std::string CaseNote::text() const {
  std::string lines = fmt::format("{{\n  \"format_version\": {}", kFormatVersion);
  const auto add = [&](std::string_view key, const Json& value) {
    if (!value.is_string() || !value.get_ref<const std::string&>().empty())
      lines += fmt::format(",\n  \"{}\": {}", key, value.dump(-1, ' ', false, Json::error_handler_t::replace));
  };
  add("name", name);
  add("op", op);
  add("domain", domain);
  add("version", version);
  add("dtype", dtype);
  if (!traits.empty()) add("traits", traits);
  add("disputed", disputed);
  add("expect", isInvalid ? "invalid" : "outputs");
  add("rule", rule);
  add("edit", edit);
  add("reason", reason);
  if (!tolerances.empty()) {
    Json outputs = Json::array();
    for (const Tolerances& output : tolerances) outputs.push_back(output.size() == 1 ? Json(output[0]) : Json(output));
    add("tolerances", outputs);
  }
  return lines + "\n}\n";
}

}  // namespace goldref
