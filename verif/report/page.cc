#include "verif/report/report.h"

namespace goldref {
namespace {

// The files of page/, as verif/embed.cmake joins them.
constexpr std::string_view kPage =
#include "page.inc"
    ;
constexpr std::string_view kSlot = "{{report}}";

}  // namespace

std::string pageOf(const Json& report) {
  const std::size_t slot = kPage.find(kSlot);
  std::string page(kPage.substr(0, slot));
  // Only a "<" can end a script or start a comment in it, and JSON has one only inside strings.
  for (const char c : report.dump(-1, ' ', false, Json::error_handler_t::replace))
    c == '<' ? page += "\\u003c" : page += c;
  return page.append(kPage.substr(slot + kSlot.size()));
}

}  // namespace goldref
