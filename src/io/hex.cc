#include "io/hex.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <limits>
#include <vector>

#include "core/fail.h"
#include "core/shape.h"

namespace goldref {
namespace {

constexpr std::string_view kDigits = "0123456789abcdef";
constexpr Index kBytesPerBlock = 1 << 16;

constexpr auto kDigitPairs = [] {
  std::array<std::array<char, 2>, 256> pairs{};
  for (std::size_t byte = 0; byte < pairs.size(); ++byte) pairs[byte] = {kDigits[byte / 16], kDigits[byte % 16]};
  return pairs;
}();

// -1 for what is no digit.
constexpr auto kDigitValues = [] {
  std::array<std::int8_t, 256> values{};
  values.fill(-1);
  for (std::int8_t value = 0; value < 16; ++value) {
    values[kDigits[value]] = value;
    if (value >= 10) values['A' + value - 10] = value;
  }
  return values;
}();

bool isBlank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

// `word` is a part of `text`.
[[noreturn]] void failAt(std::string_view text, std::string_view word, std::string_view fault) {
  fail(Status::BadInput, "file.format", "'{}' in line {} {}", word.substr(0, 40),
       1 + std::count(text.begin(), word.begin(), '\n'), fault);
}

// Calls visit(address, word) for all but blanks, comments and addresses.
template <class Visit>
void forEachWord(std::string_view text, const Visit& visit) {
  Index address = 0;
  for (std::string_view rest = text; !rest.empty();) {
    std::size_t length = 1;
    if (rest.starts_with("//")) {
      length = std::min(rest.find_first_of("\r\n"), rest.size());
    } else if (rest.starts_with("/*")) {
      length = rest.find("*/", 2);
      if (length == std::string_view::npos) failAt(text, rest.substr(0, 2), "starts a comment that never ends");
      length += 2;
    } else if (!isBlank(rest.front())) {
      while (length < rest.size() && !isBlank(rest[length]) && rest[length] != '/') ++length;
      const std::string_view word = rest.substr(0, length);
      if (word.front() != '@') {
        visit(address++, word);
      } else {
        std::string digits(word.substr(1));
        std::erase(digits, '_');
        const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), address, 16);
        const bool isInRange = address >= 0 && address < std::numeric_limits<Index>::max() / 2;
        if (error != std::errc() || *end != '\0' || !isInRange) failAt(text, word, "is no address");
      }
    }
    rest.remove_prefix(length);
  }
}

// Into `out`, which is zero. Returns whether the word fits.
bool parseWord(std::string_view word, int wordBits, bool isSigned, char* out) {
  bool hasOnesAbove = false;
  bool hasZerosAbove = false;
  Index bit = 0;
  for (auto c = word.rbegin(); c != word.rend(); ++c) {
    if (*c == '_') continue;
    const unsigned digit = static_cast<std::uint8_t>(kDigitValues[static_cast<std::uint8_t>(*c)]);
    const unsigned inside = (1U << std::clamp<Index>(wordBits - bit, 0, 4)) - 1;
    if (inside != 0) out[bit / 8] = static_cast<char>(out[bit / 8] | (digit & inside) << bit % 8);
    hasOnesAbove |= (digit & ~inside) != 0;
    hasZerosAbove |= (digit | inside) != 0xf;
    bit += 4;
  }
  const bool isNegative = isSigned && (out[(wordBits - 1) / 8] >> (wordBits - 1) % 8 & 1) != 0;
  return !hasOnesAbove || (isNegative && !hasZerosAbove);
}

// One word a line, with its highest digit first.
void spell(std::string_view words, auto digits, char* next) {
  const Index wordBytes = ceilDivide(digits, 2);
  for (const auto* word = words.begin(); word != words.end(); word += wordBytes) {
    if (digits % 2 != 0) *next++ = kDigits[word[wordBytes - 1] & 0xf];
    for (Index i = digits / 2; i-- > 0; next += 2)
      std::memcpy(next, kDigitPairs[static_cast<std::uint8_t>(word[i])].data(), 2);
    *next++ = '\n';
  }
}

}  // namespace

void writeHex(const Path& path, std::string_view bytes, int wordBits) {
  const Index wordBytes = ceilDivide(wordBits, 8);
  const Index digits = ceilDivide(wordBits, 4);
  OutputFile file(path);
  std::string block;
  std::string text;
  for (const Range range : chunksOf({0, std::ssize(bytes)}, roundUp(kBytesPerBlock, wordBytes))) {
    block = bytes.substr(range.begin, range.count);
    block.resize(roundUp(range.count, wordBytes));
    text.resize(std::ssize(block) / wordBytes * (digits + 1));
    // With a constant width, the loop over a word's bytes unrolls.
    digits == 8 ? spell(block, std::integral_constant<Index, 8>(), text.data()) : spell(block, digits, text.data());
    file.write(text);
  }
  file.close();
}

HexWords::HexWords(std::string_view text) : text_(text) {
  if (text_.starts_with("\xef\xbb\xbf")) text_.remove_prefix(3);  // as Windows editors start UTF-8
  Index given = 0;
  Index lastAddress = -1;
  forEachWord(text_, [&](Index address, std::string_view word) {
    Index digits = 0;
    for (const char c : word) {
      if (c == '_' && digits > 0) continue;
      if (kDigitValues[static_cast<std::uint8_t>(c)] < 0) {
        const bool isUnknown = !word.starts_with("0x") && std::string_view("xXzZ").contains(c);
        failAt(text_, word, isUnknown ? "has unknown (x or z) bits" : "is not made of hexadecimal digits");
      }
      ++digits;
    }
    mostDigits_ = std::max(mostDigits_, digits);
    firstAddress_ = given++ == 0 ? address : std::min(firstAddress_, address);
    lastAddress = std::max(lastAddress, address);
  });
  count_ = lastAddress + 1 - firstAddress_;

  // If there is a gap, there is one among this many words.
  std::vector<bool> isGiven(std::min(count_, given));
  forEachWord(text_, [&](Index address, std::string_view) {
    if (address - firstAddress_ < std::ssize(isGiven)) isGiven[address - firstAddress_] = true;
  });
  if (const Index gap = std::find(isGiven.begin(), isGiven.end(), false) - isGiven.begin(); gap < count_)
    fail(Status::BadInput, "file.format", "there is no word at the address @{:x}", firstAddress_ + gap);
}

std::string HexWords::bytes(int wordBits, bool isSigned) const {
  const Index wordBytes = ceilDivide(wordBits, 8);
  std::string bytes(checkedMultiply(count_, wordBytes), '\0');
  forEachWord(text_, [&](Index address, std::string_view word) {
    char* const out = &bytes[(address - firstAddress_) * wordBytes];
    std::fill_n(out, wordBytes, 0);  // an address may be given again
    if (!parseWord(word, wordBits, isSigned, out)) failAt(text_, word, fmt::format("does not fit {} bits", wordBits));
  });
  return bytes;
}

}  // namespace goldref
