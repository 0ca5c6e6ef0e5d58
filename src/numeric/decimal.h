// Numbers as decimal text, whatever the locale.
#pragma once

#include <string>

#include "core/elements.h"
#include "numeric/formats.h"

namespace goldref {

// The shortest plain decimal that reads back as element i, or "INF", "-INF" or "NaN". A string is itself.
std::string decimalOf(const Source& source, Index i);

// Rounds the number that `text` spells once, into the one element of `out`. Returns false if it spells none, which
// gives 0, or one that an integer type does not hold, which is truncated and saturated.
bool parseDecimal(const std::string& text, const Sink& out, const ByteFloatRounding& rounding);

}  // namespace goldref
