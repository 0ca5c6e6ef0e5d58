#include <algorithm>

#include "core/fail.h"
#include "ops/algebra/nodes.h"

namespace goldref {
namespace {

bool isLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

std::string termOf(std::string_view text) {
  std::string term(text);
  const std::size_t ellipsis = term.find("...");
  if (ellipsis != std::string::npos) term.erase(ellipsis, 3);
  require(std::ranges::all_of(term, isLetter), "einsum.equation", "the term '{}' is not letters and at most one '...'",
          text);
  if (ellipsis != std::string::npos) term.insert(ellipsis, 1, '.');
  return term;
}

}  // namespace

Equation Equation::parse(std::string_view text) {
  std::string compact(text);
  std::erase(compact, ' ');
  const std::size_t arrow = compact.find("->");
  const std::string left = compact.substr(0, arrow);

  Equation equation;
  for (std::size_t begin = 0; begin <= left.size();) {
    const std::size_t end = std::min(left.find(',', begin), left.size());
    equation.inputs.push_back(termOf(left.substr(begin, end - begin)));
    begin = end + 1;
  }

  if (arrow == std::string::npos) {
    equation.output.push_back('.');
    for (char c = 'A'; c <= 'z'; ++c) {
      if (std::ranges::count(left, c) == 1) equation.output.push_back(c);
    }
    return equation;
  }
  equation.output = termOf(compact.substr(arrow + 2));
  for (const char c : equation.output) {
    require(std::ranges::count(equation.output, c) == 1, "einsum.output", "the output of '{}' repeats '{}'", text, c);
    require(c == '.' || left.contains(c), "einsum.output", "no input of '{}' has '{}'", text, c);
  }
  return equation;
}

}  // namespace goldref
