#include "numeric/rational.h"

#include "numeric/big_float.h"

namespace goldref {

BigInteger floorOf(const Rational& x) {
  BigInteger whole;
  mpz_fdiv_q(whole.get_mpz_t(), x.get_num_mpz_t(), x.get_den_mpz_t());
  return whole;
}

BigInteger ceilOf(const Rational& x) { return -floorOf(-x); }

// Midpoints are multiples of 2^-1075, so n / d is one or lies 2^-1075 / d from any. The first rounding moves it less.
double nearestDouble(const Rational& x) {
  BigFloat near(static_cast<mpfr_prec_t>(mpz_sizeinbase(x.get_den_mpz_t(), 2)) + 1080);
  mpfr_set_q(near, x.get_mpq_t(), MPFR_RNDN);
  return mpfr_get_d(near, MPFR_RNDN);
}

}  // namespace goldref
