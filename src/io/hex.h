// The text that Verilog's $readmemh reads and $writememh writes. In memory a word takes whole bytes, lowest first.
#pragma once

#include <string>
#include <string_view>

#include "goldref/tensor.h"
#include "io/files.h"

namespace goldref {

// One word a line. Zeros fill the last one.
void writeHex(const Path& path, std::string_view bytes, int wordBits);

// Words with no gap between their addresses, whichever is the lowest.
class HexWords {
 public:
  // `text` must outlive this.
  explicit HexWords(std::string_view text);

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] Index mostDigits() const { return mostDigits_; }

  // Digits above `wordBits` must be zero or, in a signed word, copies of its sign.
  [[nodiscard]] std::string bytes(int wordBits, bool isSigned) const;

 private:
  std::string_view text_;
  Index firstAddress_ = 0;
  Index count_ = 0;
  Index mostDigits_ = 0;
};

}  // namespace goldref
