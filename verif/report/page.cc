#include "verif/report/report.h"

namespace goldref {

std::string pageOf(const Json& report) { return textOf(report); }

}  // namespace goldref
