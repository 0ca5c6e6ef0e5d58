// MPFR numbers of the default precision, with the operators and functions of a double. Each step rounds to nearest.
#pragma once

#define MPFR_USE_NO_MACRO  // the macros would look inside a Real
#include <mpfr.h>

namespace sweep {

class Real {
 public:
  Real(double value) { mpfr_init_set_d(&value_, value, MPFR_RNDN); }  // NOLINT(*-explicit-*): constants in formulas
  Real(const Real& other) : Real(0) { mpfr_set(&value_, &other.value_, MPFR_RNDN); }
  Real& operator=(const Real&) = delete;
  ~Real() { mpfr_clear(&value_); }

  template <class Function, class... Reals>
  static Real of(Function function, const Reals&... arguments) {
    Real result(0);
    function(&result.value_, &arguments.value_..., MPFR_RNDN);
    return result;
  }

  [[nodiscard]] mpfr_srcptr get() const { return &value_; }

  friend Real operator+(const Real& a, const Real& b) { return of(mpfr_add, a, b); }
  friend Real operator-(const Real& a, const Real& b) { return of(mpfr_sub, a, b); }
  friend Real operator*(const Real& a, const Real& b) { return of(mpfr_mul, a, b); }
  friend Real operator/(const Real& a, const Real& b) { return of(mpfr_div, a, b); }
  friend Real operator-(const Real& x) { return of(mpfr_neg, x); }
  friend bool operator<(const Real& a, const Real& b) { return mpfr_less_p(a.get(), b.get()) != 0; }
  friend bool operator>(const Real& a, const Real& b) { return b < a; }

  friend Real abs(const Real& x) { return of(mpfr_abs, x); }
  friend Real acos(const Real& x) { return of(mpfr_acos, x); }
  friend Real acosh(const Real& x) { return of(mpfr_acosh, x); }
  friend Real asin(const Real& x) { return of(mpfr_asin, x); }
  friend Real asinh(const Real& x) { return of(mpfr_asinh, x); }
  friend Real atan(const Real& x) { return of(mpfr_atan, x); }
  friend Real atanh(const Real& x) { return of(mpfr_atanh, x); }
  friend Real ceil(const Real& x) { return of(mpfr_rint_ceil, x); }
  friend Real cos(const Real& x) { return of(mpfr_cos, x); }
  friend Real cosh(const Real& x) { return of(mpfr_cosh, x); }
  friend Real erf(const Real& x) { return of(mpfr_erf, x); }
  friend Real erfc(const Real& x) { return of(mpfr_erfc, x); }
  friend Real exp(const Real& x) { return of(mpfr_exp, x); }
  friend Real expm1(const Real& x) { return of(mpfr_expm1, x); }
  friend Real floor(const Real& x) { return of(mpfr_rint_floor, x); }
  friend Real log(const Real& x) { return of(mpfr_log, x); }
  friend Real log1p(const Real& x) { return of(mpfr_log1p, x); }
  friend Real rint(const Real& x) { return of(mpfr_rint, x); }
  friend Real sin(const Real& x) { return of(mpfr_sin, x); }
  friend Real sinh(const Real& x) { return of(mpfr_sinh, x); }
  friend Real sqrt(const Real& x) { return of(mpfr_sqrt, x); }
  friend Real tan(const Real& x) { return of(mpfr_tan, x); }
  friend Real tanh(const Real& x) { return of(mpfr_tanh, x); }

 private:
  __mpfr_struct value_{};
};

}  // namespace sweep
