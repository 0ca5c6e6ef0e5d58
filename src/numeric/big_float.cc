#include "numeric/big_float.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace goldref {

double BigFloat::roundedToOdd() const {
  const double truncated = mpfr_get_d(&value_, MPFR_RNDZ);
  if (!std::isfinite(truncated) || mpfr_cmp_d(&value_, truncated) == 0) return truncated;
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(truncated) | 1U);
}

bool BigFloat::truncateInto(const Sink& out) const {
  bool fits = false;
  visitDType<kIntegerTypes>(out.dtype, [&]<DType T>(DTypeTag<T>) {
    using Limits = std::numeric_limits<Storage<T>>;
    const auto keep = [&](auto wide, int fitsWide) {
      const auto clamped = std::clamp<decltype(wide)>(wide, Limits::min(), Limits::max());
      out.at<Storage<T>>(0) = static_cast<Storage<T>>(clamped);
      fits = fitsWide != 0 && clamped == wide;
    };
    if constexpr (Limits::is_signed) {
      keep(mpfr_get_si(&value_, MPFR_RNDZ), mpfr_fits_slong_p(&value_, MPFR_RNDZ));
    } else {
      keep(mpfr_get_ui(&value_, MPFR_RNDZ), mpfr_fits_ulong_p(&value_, MPFR_RNDZ));
    }
  });
  return fits;
}

}  // namespace goldref
