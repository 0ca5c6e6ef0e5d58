// Exact ratios of integers of any size. Every finite double is one.
#pragma once

#include <gmpxx.h>

namespace goldref {

using BigInteger = mpz_class;
using Rational = mpq_class;

BigInteger floorOf(const Rational& x);
BigInteger ceilOf(const Rational& x);

// Rounds to nearest-even, for |x| <= 1.
double nearestDouble(const Rational& x);

}  // namespace goldref
