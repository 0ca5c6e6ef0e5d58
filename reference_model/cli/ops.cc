#include <fmt/format.h>

#include <array>

#include "cli/commands.h"
#include "io/json.h"
#include "load/load.h"

namespace goldref::cli {

Status opsCommand(const Arguments& arguments) {
  constexpr std::array kNumericsNames{"exact", "exact", "rounded once", "stepped"};
  Json list = Json::array();
  if (!arguments.json) fmt::print("{:<22} {:<7} {:<13} {}\n", "operator", "opsets", "numerics", "types");
  for (const auto& [domain, name, versions, numerics, dtypes, stages] : operatorSupport()) {
    Json& entry = list.emplace_back(
        Json{{"name", name}, {"domain", domain}, {"versions", versions}, {"supported", numerics.has_value()}});
    if (!numerics) continue;
    std::vector<std::string_view> types;
    for (const DType dtype : dtypes.list()) types.push_back(nameOf(dtype));
    const std::string_view numericsName = kNumericsNames.at(static_cast<std::size_t>(*numerics));
    entry.update({{"numerics", numericsName}, {"dtypes", types}, {"stages", Json::array()}});
    if (stages.floatSums) entry["stages"].push_back("float_sums");
    if (stages.integerSums) entry["stages"].push_back("integer_sums");
    if (stages.requantizer) entry["stages"].push_back("requantizer");
    if (!arguments.json) {
      fmt::print("{:<22} {:<7} {:<13} {}\n", name, fmt::format("{}+", versions.front()), numericsName,
                 fmt::join(types, " "));
    }
  }
  if (arguments.json) fmt::print("{}", textOf({{"operators", list}}));
  return Status::Ok;
}

}  // namespace goldref::cli
