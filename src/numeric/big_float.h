#pragma once

#define MPFR_USE_NO_MACRO  // the macros would look inside a BigFloat
#include <mpfr.h>

#include "core/elements.h"

namespace goldref {

// Owns an MPFR number, which starts as NaN.
class BigFloat {
 public:
  explicit BigFloat(mpfr_prec_t precision) { mpfr_init2(&value_, precision); }
  BigFloat(const BigFloat& other) : BigFloat(mpfr_get_prec(&other.value_)) { mpfr_set(&value_, other, MPFR_RNDN); }
  BigFloat(BigFloat&& other) noexcept : BigFloat(MPFR_PREC_MIN) { mpfr_swap(&value_, other); }
  BigFloat& operator=(BigFloat other) noexcept {
    mpfr_swap(&value_, other);
    return *this;
  }
  ~BigFloat() { mpfr_clear(&value_); }

  operator mpfr_ptr() { return &value_; }           // NOLINT(*-explicit-*): passes straight to MPFR
  operator mpfr_srcptr() const { return &value_; }  // NOLINT(*-explicit-*)

  // A double that rounds into any narrower float as this number does.
  [[nodiscard]] double roundedToOdd() const;

  // Writes one element of a type in kIntegerTypes. Returns false if the number had to be saturated, or is NaN,
  // which gives 0.
  [[nodiscard]] bool truncateInto(const Sink& out) const;

 private:
  __mpfr_struct value_{};
};

}  // namespace goldref
