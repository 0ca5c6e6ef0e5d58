#include "numeric/simd/targets.h"

#include <fmt/format.h>
#include <hwy/highway.h>

#include "core/fail.h"

namespace goldref::simd {
namespace {

const std::vector<std::int64_t>& targets() {
  static const std::vector<std::int64_t> all = hwy::SupportedAndGeneratedTargets();
  return all;
}

}  // namespace

std::vector<std::string> availableTargets() {
  std::vector<std::string> names;
  for (const std::int64_t target : targets()) names.emplace_back(hwy::TargetName(target));
  return names;
}

void useTarget(std::string_view name) {
  for (const std::int64_t target : targets()) {
    if (name == hwy::TargetName(target)) return hwy::SetSupportedTargetsForTest(target);
  }
  fail(Status::BadInput, "usage.simd", "this CPU offers the SIMD targets {}, not '{}'",
       fmt::format("{}", fmt::join(availableTargets(), ", ")), name);
}

}  // namespace goldref::simd
