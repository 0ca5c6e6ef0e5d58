#include "verif/suite/result.h"

#include "core/fail.h"

namespace goldref {

CaseResult CaseResult::of(const Json& json) {
  const auto text = [&](const char* key) { return json.value(key, ""); };
  const auto* const outcome = std::ranges::find(kOutcomeNames, text("outcome"));
  if (outcome == kOutcomeNames.end()) fail(Status::BadInput, "file.format", "'{}' is no outcome", text("outcome"));
  return {text("name"),
          text("path"),
          text("digest"),
          text("op"),
          text("dtype"),
          text("rule"),
          text("expect") == "invalid",
          json.value("traits", std::vector<std::string>()),
          json.value("size", Index{0}),
          static_cast<Outcome>(outcome - kOutcomeNames.begin()),
          text("kind"),
          text("message")};
}

Json CaseResult::json() const {
  Json json{{"name", name},
            {"path", path},
            {"outcome", nameOf(outcome)},
            {"expect", isInvalid ? "invalid" : "outputs"},
            {"size", size}};
  for (const auto& [key, text] : {std::pair{"kind", &kind},
                                  {"message", &message},
                                  {"op", &op},
                                  {"dtype", &dtype},
                                  {"rule", &rule},
                                  {"digest", &digest}}) {
    if (!text->empty()) json[key] = *text;
  }
  if (!traits.empty()) json["traits"] = traits;
  return json;
}

}  // namespace goldref
