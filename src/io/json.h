#pragma once

#include <nlohmann/json.hpp>

#include "goldref/diagnostic.h"

namespace goldref {

using Json = nlohmann::ordered_json;

// Names come from files, and need not be UTF-8.
inline std::string textOf(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

inline Json jsonOf(const std::vector<Diagnostic>& diagnostics) {
  Json list = Json::array();
  for (const auto& [status, rule, message, origin, tolerated] : diagnostics) {
    Json& entry = list.emplace_back(
        Json{{"status", nameOf(status)}, {"rule", rule}, {"message", message}, {"tolerated", tolerated}});
    if (!origin.op.empty()) {
      entry.update({{"node", origin.node}, {"op", origin.op}, {"domain", origin.domain}, {"opset", origin.opset}});
      if (!origin.path.empty()) entry["path"] = origin.path;
    }
  }
  return list;
}

}  // namespace goldref
