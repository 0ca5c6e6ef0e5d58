#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace goldref::simd {

// The instruction sets that this build and this CPU share, best first.
std::vector<std::string> availableTargets();

// Makes the whole process use one of them. No result changes: this exists to show that.
void useTarget(std::string_view name);

}  // namespace goldref::simd
