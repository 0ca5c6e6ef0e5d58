// UTF-8 text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace goldref {

enum class LetterCase : std::uint8_t { Lower, Upper };

// In Turkish and Azerbaijani, i and I keep or lack their dot when they change case.
enum class CaseRules : std::uint8_t { Default, Turkic };

bool isUtf8(std::string_view text);

// Unicode's simple mapping, of one code point to one. The text must be UTF-8.
std::string inCase(std::string_view text, LetterCase wanted, CaseRules rules);

// The length in bytes of the White_Space character that the text starts with, or 0.
std::size_t leadingSpaceLength(std::string_view text);

}  // namespace goldref
