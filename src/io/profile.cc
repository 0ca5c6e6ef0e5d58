#include "io/profile.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/fail.h"
#include "io/files.h"
#include "io/json.h"

namespace goldref {
namespace {

constexpr int kProfileVersion = 1;
constexpr Index kLargestSize = 4096;

constexpr std::string_view kPresets = R"({
  "exact": {"float_sums": "exact", "integer_sums": "exact", "requantizer": "exact", "function_bodies": false},
  "float32-sequential": {"float_sums": {}},
  "float32-fma": {"float_sums": {"products": "fused"}},
  "float16-sequential": {"float_sums": {"accumulator": "float16"}},
  "onnxruntime-int8": {"requantizer": {"multiplier": "float32"}},
  "onnx-function-bodies": {"function_bodies": true}
})";

const Json& presets() {
  static const Json parsed = Json::parse(kPresets);
  return parsed;
}

// A JSON value, and the keys that lead to it.
class Field {
 public:
  Field(const Json& json, std::string path) : json_(json), path_(std::move(path)) {}

  [[nodiscard]] const Json& json() const { return json_; }

  [[noreturn]] void refuse(std::string_view expected) const {
    fail(Status::BadInput, "numerics.value", "in the profile, {} is {}, but must be {}",
         path_.empty() ? "the whole" : path_,
         json_.is_structured() ? fmt::format("an {}", json_.type_name()) : json_.dump(), expected);
  }

  // Refuses every other key.
  void allow(std::vector<std::string_view> keys, std::string_view expected = "an object") const {
    if (!json_.is_object()) refuse(expected);
    for (const auto& item : json_.items()) {
      if (std::ranges::contains(keys, item.key())) continue;
      fail(Status::BadInput, "numerics.key", "in the profile, {} is not a setting there; the keys are {}",
           pathTo(item.key()), fmt::to_string(fmt::join(keys, ", ")));
    }
  }

  std::optional<Field> operator[](const std::string& key) const {
    return json_.contains(key) ? std::optional(Field(json_[key], pathTo(key))) : std::nullopt;
  }

  // The position of the key's value among the choices. The first is the default.
  [[nodiscard]] int choice(const std::string& key, std::vector<Json> choices) const {
    if (!json_.contains(key)) return 0;
    const auto found = std::ranges::find(choices, json_[key]);
    if (found == choices.end()) (*this)[key]->refuse("one of " + Json(choices).dump());
    return static_cast<int>(found - choices.begin());
  }

  [[nodiscard]] bool flag(const std::string& key) const { return choice(key, {false, true}) == 1; }

  [[nodiscard]] int number(const std::string& key, Index least, Index most, std::optional<int> fallback = {}) const {
    if (!json_.contains(key)) {
      if (!fallback) fail(Status::BadInput, "numerics.key", "in the profile, {} is missing", pathTo(key));
      return *fallback;
    }
    const Json& value = json_[key];
    if (!value.is_number_integer() || value < least || value > most)
      (*this)[key]->refuse(fmt::format("a whole number from {} to {}", least, most));
    return value.get<int>();
  }

 private:
  [[nodiscard]] std::string pathTo(const std::string& key) const { return path_.empty() ? key : path_ + "." + key; }

  const Json& json_;
  std::string path_;
};

constexpr std::string_view kStage = R"("exact" or an object)";

FloatFormat accumulatorOf(const Field& sums) {
  const std::optional<Field> custom = sums["accumulator"];
  if (!custom || !custom->json().is_object()) {
    constexpr std::array kTypes{DType::Float32, DType::Float16, DType::BFloat16, DType::Float64};
    return formatOf(kTypes.at(sums.choice("accumulator", {"float32", "float16", "bfloat16", "float64"})));
  }
  custom->allow({"exponent_bits", "mantissa_bits"});
  const int exponentBits = custom->number("exponent_bits", 2, FloatRounding::kMaxExponentBits);
  return {exponentBits, custom->number("mantissa_bits", 1, FloatRounding::kMaxMantissaBits),
          (1 << (exponentBits - 1)) - 1};
}

FloatAccumulation floatSumsOf(const Field& field) {
  using Order = FloatAccumulation::Order;
  const auto order = static_cast<Order>(field.choice("order", {"sequential", "lanes", "pairwise", "exact-blocks"}));
  std::vector<std::string_view> keys{"accumulator", "order",        "products",     "bias",
                                     "rounding",    "flush_inputs", "flush_results"};
  if (order == Order::Lanes) keys.insert(keys.end(), {"lanes", "combine"});
  if (order == Order::ExactBlocks) keys.emplace_back("block");
  field.allow(keys, kStage);

  FloatAccumulation how{
      .rounding = {accumulatorOf(field),
                   static_cast<FloatRounding::Mode>(
                       field.choice("rounding", {"nearest-even", "nearest-away", "toward-zero"})),
                   field.flag("flush_results")},
      .order = order,
      .combine = field.choice("combine", {"sequential", "pairwise"}) == 0 ? Order::Sequential : Order::Pairwise,
      .roundsProducts = field.choice("products", {"rounded", "fused"}) == 0,
      .biasComesFirst = field.choice("bias", {"last", "first"}) == 1,
      .flushesInputs = field.flag("flush_inputs")};
  if (order == Order::Lanes) how.size = field.number("lanes", 1, kLargestSize);
  if (order == Order::ExactBlocks) how.size = field.number("block", 1, kLargestSize);
  return how;
}

IntegerAccumulation integerSumsOf(const Field& field) {
  field.allow({"bits", "overflow", "bias"}, kStage);
  return {.bits = field.number("bits", 2, 64, 32),
          .saturates = field.choice("overflow", {"wrap", "saturate"}) == 1,
          .biasComesFirst = field.choice("bias", {"last", "first"}) == 1};
}

Requantizer requantizerOf(const Field& field) {
  if (field.choice("multiplier", {"float32", "fixed-point"}) == 0) {
    field.allow({"multiplier"}, kStage);
    return {};
  }
  field.allow({"multiplier", "bits", "rounding"});
  return {.method = Requantizer::Method::FixedPoint,
          .multiplierBits = field.number("bits", 2, 32, 32),
          .roundsTwice = field.choice("rounding", {"single", "double"}) == 1};
}

Settings settingsOf(const Field& field) {
  if (const Json& name = field.json(); name.is_string() && presets().contains(name.get<std::string>()))
    return settingsOf({presets()[name.get<std::string>()], {}});
  field.allow({"float_sums", "integer_sums", "requantizer", "function_bodies"},
              "an object, or one of " + presetNames());
  Settings settings;
  const auto readStage = [&](const std::string& key, auto& stage, auto read) {
    const std::optional<Field> given = field[key];
    if (given && given->json() != "exact") stage = read(*given);
    return given.has_value();
  };
  settings.mentioned = {readStage("float_sums", settings.datapath.floatSums, floatSumsOf),
                        readStage("integer_sums", settings.datapath.integerSums, integerSumsOf),
                        readStage("requantizer", settings.datapath.requantizer, requantizerOf)};
  if (field["function_bodies"]) settings.usesFunctionBodies = field.flag("function_bodies");
  return settings;
}

std::map<std::string, Settings> namedSettingsOf(const std::optional<Field>& field) {
  std::map<std::string, Settings> named;
  if (!field) return named;
  if (!field->json().is_object()) field->refuse("an object");
  for (const auto& item : field->json().items()) named.emplace(item.key(), settingsOf(*(*field)[item.key()]));
  return named;
}

// The library would keep the last of two equal keys.
Json parseWithoutRepeats(const std::string& text) {
  constexpr int kDeepest = 16;
  std::vector<std::set<std::string>> keys;
  try {
    return Json::parse(text, [&](int depth, Json::parse_event_t event, const Json& parsed) {
      if (depth > kDeepest)
        fail(Status::BadInput, "numerics.syntax", "the profile is nested more than {} deep", kDeepest);
      if (event == Json::parse_event_t::object_start) keys.emplace_back();
      if (event == Json::parse_event_t::object_end) keys.pop_back();
      if (event == Json::parse_event_t::key && !keys.back().insert(parsed.get<std::string>()).second)
        fail(Status::BadInput, "numerics.key", "the profile gives {} twice", parsed.dump());
      return true;
    });
  } catch (const Json::exception& error) {
    fail(Status::BadInput, "numerics.syntax", "the profile is not JSON: {}", error.what());
  }
}

}  // namespace

std::string presetNames() {
  std::vector<std::string> names;
  for (const auto& preset : presets().items()) names.push_back(preset.key());
  return fmt::format("{}", fmt::join(names, ", "));
}

Profile readProfile(const std::string& numerics) {
  if (presets().contains(numerics)) return {Json(numerics).dump(), settingsOf({presets()[numerics], {}}), {}, {}};
  const std::size_t start = numerics.find_first_not_of(" \t\r\n");
  const bool isText = start != std::string::npos && numerics[start] == '{';
  if (std::error_code ignored; !isText && !exists(Path(numerics), ignored))
    fail(Status::BadInput, "usage.numerics", "'{}' is neither a file nor one of {}", numerics, presetNames());

  const Json json = parseWithoutRepeats(isText ? numerics : readFile(numerics));
  const Field whole(json, {});
  if (const auto version = whole["format_version"]; version && version->json() != kProfileVersion)
    version->refuse(fmt::format("{} for this release of goldref", kProfileVersion));
  whole.allow({"$schema", "format_version", "description", "model", "operators", "nodes"});
  return {json.dump(), whole["model"] ? settingsOf(*whole["model"]) : Settings(), namedSettingsOf(whole["operators"]),
          namedSettingsOf(whole["nodes"])};
}

}  // namespace goldref
