// Finding a graph's inputs and outputs by name.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "goldref/value.h"

namespace goldref {

// For a message, such as "'x', 'y'". Inputs that have defaults are left out.
std::string namesOf(std::span<const ValueInfo> infos);

[[noreturn]] void failForUnknownInput(std::string_view name, std::span<const ValueInfo> inputs);

// Null if there is none.
const ValueInfo* findNamed(std::span<const ValueInfo> infos, std::string_view name);

}  // namespace goldref
