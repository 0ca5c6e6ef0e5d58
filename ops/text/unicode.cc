#include "ops/text/unicode.h"

#include <utf8proc.h>

#include <array>

namespace goldref {
namespace {

using CodePoint = utf8proc_int32_t;

// Removes the first character, or returns a negative number if there is no valid one.
CodePoint takeFirst(std::string_view& text) {
  CodePoint first = -1;
  const auto length =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &first);
  if (length > 0) text.remove_prefix(length);
  return first;
}

CodePoint mapped(CodePoint letter, LetterCase wanted, CaseRules rules) {
  constexpr CodePoint kSharpS = 0xdf;
  constexpr CodePoint kDottedCapitalI = 0x130;
  constexpr CodePoint kDotlessSmallI = 0x131;
  const bool isTurkic = rules == CaseRules::Turkic;
  if (wanted == LetterCase::Lower) return isTurkic && letter == 'I' ? kDotlessSmallI : utf8proc_tolower(letter);
  if (letter == kSharpS) return letter;  // utf8proc gives it a capital that Unicode's mapping does not
  return isTurkic && letter == 'i' ? kDottedCapitalI : utf8proc_toupper(letter);
}

}  // namespace

bool isUtf8(std::string_view text) {
  while (!text.empty()) {
    if (takeFirst(text) < 0) return false;
  }
  return true;
}

std::string inCase(std::string_view text, LetterCase wanted, CaseRules rules) {
  std::string result;
  while (!text.empty()) {
    std::array<utf8proc_uint8_t, 4> bytes{};
    const auto length = utf8proc_encode_char(mapped(takeFirst(text), wanted, rules), bytes.data());
    result.append(reinterpret_cast<const char*>(bytes.data()), length);
  }
  return result;
}

std::size_t leadingSpaceLength(std::string_view text) {
  constexpr CodePoint kNextLine = 0x85;
  std::string_view rest = text;
  const CodePoint first = takeFirst(rest);
  if (first < kNextLine) return first == ' ' || (first >= '\t' && first <= '\r') ? 1 : 0;
  const utf8proc_category_t kind = utf8proc_category(first);
  const bool isSpace = first == kNextLine || (kind >= UTF8PROC_CATEGORY_ZS && kind <= UTF8PROC_CATEGORY_ZP);
  return isSpace ? text.size() - rest.size() : 0;
}

}  // namespace goldref
