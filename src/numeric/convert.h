// Conversions between element types, none of which rounds twice.
#pragma once

#include <optional>

#include "core/dtypes.h"
#include "core/elements.h"
#include "numeric/formats.h"

namespace goldref {

inline constexpr DTypeSet kRealTypes = DTypeSet::range(DType::Bool, DType::Float64);

// Reads numbers of any real type. All are exact but the 64-bit integers past 2^53. Those are rounded to odd, so that
// they go on to round correctly into any narrower float.
void widen(const Source& source, Index count, double* out);
double widened(const Source& source, Index i);

// Rounds to nearest-even into a type of kFloatTypes.
void narrow(const double* values, const Sink& out);

// Converts between real types. Integers wrap. Floats are truncated to integers, or rounded to even if those are
// narrower than a byte. A NaN gives the integer 0 and a float out of range the nearest integer; the index of the first
// such element is returned, because no specification defines it.
std::optional<Index> convert(const Source& source, const Sink& out, const ByteFloatRounding& rounding = {});

// The largest finite value of a type in kFloatTypes. For an integer type, infinity, which converts to its largest.
double largestValue(DType dtype);

// A tensor of rank 0.
Tensor scalarTensor(DType dtype, double value);

// Sets every element of a real type to one number.
void setAll(double value, const Sink& out);

// Copies elements of any one type.
void copyElements(const Source& source, const Sink& out);

}  // namespace goldref
