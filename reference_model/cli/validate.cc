#include <charconv>

#include "cli/commands.h"
#include "core/fail.h"
#include "io/json.h"

namespace goldref::cli {

Shape parseShape(const std::string& text) {
  Shape shape;
  const char* const end = text.data() + text.size();
  for (const char* next = text.data(); next != end;) {
    const auto [after, error] = std::from_chars(next, end, shape.emplace_back());
    if (error != std::errc() || shape.back() < 0 || (after != end && (*after != 'x' || after + 1 == end))) {
      fail(Status::BadInput, "usage.shape", "a shape is written as in NAME=1x3x224x224, not as '{}'", text);
    }
    next = after == end ? end : after + 1;
  }
  return shape;
}

InputShapes parseShapes(const std::vector<std::string>& texts) {
  InputShapes shapes;
  for (const std::string& text : texts) {
    const std::size_t equals = text.rfind('=');
    if (equals == std::string::npos)
      fail(Status::BadInput, "usage.shape", "--shape takes NAME=1x3x224x224, not '{}'", text);
    shapes[text.substr(0, equals)] = parseShape(text.substr(equals + 1));
  }
  return shapes;
}

Status validateCommand(const Arguments& arguments) {
  std::vector<Diagnostic> diagnostics;
  try {
    diagnostics = validate(arguments.model, parseShapes(arguments.shapes), arguments.options);
  } catch (const Error& error) {
    diagnostics = error.diagnostics();
  }
  const Status status = statusOf(diagnostics);
  if (arguments.json) {
    fmt::print("{}", textOf({{"status", status == Status::Ok ? "valid" : nameOf(status)},
                             {"diagnostics", jsonOf(diagnostics)}}));
  } else if (status == Status::Ok) {
    fmt::print("valid\n");
  }
  for (Diagnostic& diagnostic : diagnostics) {
    if (std::exchange(diagnostic.tolerated, false)) diagnostic.message += " (run tolerates this)";
  }
  report(diagnostics);
  return status;
}

}  // namespace goldref::cli
