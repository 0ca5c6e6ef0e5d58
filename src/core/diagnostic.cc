#include "goldref/diagnostic.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/fail.h"

fmt::format_context::iterator fmt::formatter<goldref::DType>::format(goldref::DType dtype,
                                                                     fmt::format_context& context) const {
  return formatter<string_view>::format(nameOf(dtype), context);
}

namespace goldref {
namespace {

std::string allTexts(const std::vector<Diagnostic>& diagnostics) {
  std::string text;
  for (const Diagnostic& diagnostic : diagnostics) text.append(text.empty() ? "" : "\n").append(diagnostic.text());
  return text;
}

// Names come from files, and must not steer the terminal that shows them.
std::string withoutControlCharacters(std::string_view text) {
  std::string shown;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    shown += byte < 0x20 || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return shown;
}

}  // namespace

const char* nameOf(Status status) {
  switch (status) {
    case Status::Ok: return "ok";
    case Status::ResultsDiffer: return "differs";
    case Status::BadInput: return "error";
    case Status::Invalid: return "invalid";
    case Status::Unsupported: return "unsupported";
    case Status::Unpredictable: return "unpredictable";
    case Status::Interrupted: return "interrupted";
  }
  return "unknown";
}

std::string Diagnostic::text() const {
  const std::string path = origin.path.empty() ? "" : fmt::format(" in '{}'", origin.path);
  const std::string place = origin.op.empty() ? ""
                                              : fmt::format("node '{}'{} ({}, {} opset {}): ", origin.node, path,
                                                            origin.op, origin.domain, origin.opset);
  return withoutControlCharacters(
      fmt::format("{}: {}{} [{}]", tolerated ? "warning" : nameOf(status), place, message, rule));
}

Error::Error(std::vector<Diagnostic> diagnostics)
    : std::runtime_error(allTexts(diagnostics)), status_(statusOf(diagnostics)), diagnostics_(std::move(diagnostics)) {}

Status statusOf(const std::vector<Diagnostic>& diagnostics) {
  return diagnostics.empty() ? Status::Ok : std::ranges::min(diagnostics, {}, &Diagnostic::status).status;
}

std::string toText(std::span<const Index> numbers) { return fmt::format("[{}]", fmt::join(numbers, ", ")); }

void failWith(Status status, std::string_view rule, fmt::string_view format, fmt::format_args arguments) {
  throw Error({{.status = status, .rule = std::string(rule), .message = fmt::vformat(format, arguments)}});
}

}  // namespace goldref
