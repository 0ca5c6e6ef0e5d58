// Numerics profiles: which datapath each node of a model takes. docs/datapaths.md describes the file.
#pragma once

#include <map>
#include <string>

#include "numeric/datapath.h"

namespace goldref {

// What one level of a profile says. A stage that it does not mention is left to the level above.
struct Settings {
  Datapath datapath;
  Stages mentioned;
  std::optional<bool> usesFunctionBodies;
};

struct Profile {
  std::string description;  // as JSON: the preset's name, or the profile itself
  Settings model;
  std::map<std::string, Settings> operators;
  std::map<std::string, Settings> nodes;
};

// For a message.
std::string presetNames();

// From the name of a preset, a JSON object, or the path of a file that holds one.
Profile readProfile(const std::string& numerics);

}  // namespace goldref
