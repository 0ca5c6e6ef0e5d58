#include "numeric/constants.h"

#include <utility>

#include "numeric/big_float.h"

namespace goldref {
namespace {

constexpr mpfr_prec_t kPrecision = 127;
constexpr int kTerms = 26;

void enter(const BigFloat& value, ErfTable::Column& column, int row) {
  BigFloat rest(kPrecision);
  column.high[row] = mpfr_get_d(value, MPFR_RNDN);
  mpfr_sub_d(rest, value, column.high[row], MPFR_RNDN);
  column.low[row] = mpfr_get_d(rest, MPFR_RNDN);
}

// The mean of e^(g^2 - t^2) for t from g - h to g, where g = row * h. Its Taylor terms obey
// (n + 1) T(n+1) = 2h^2 (row T(n) - T(n-1)), and those left out are below 2^-125.
BigFloat meanGrowthBelow(int row) {
  constexpr unsigned long kInverseOfTwoHSquared = ErfTable::kPointsPerUnit * ErfTable::kPointsPerUnit / 2;
  BigFloat previous(kPrecision);
  BigFloat term(kPrecision);
  BigFloat scratch(kPrecision);
  BigFloat mean(kPrecision);
  mpfr_set_ui(previous, 0, MPFR_RNDN);
  mpfr_set_ui(term, 1, MPFR_RNDN);
  mpfr_set_ui(mean, 1, MPFR_RNDN);
  for (unsigned long n = 1; n < kTerms; ++n) {
    mpfr_mul_ui(scratch, term, row, MPFR_RNDN);
    mpfr_sub(previous, scratch, previous, MPFR_RNDN);
    mpfr_div_ui(previous, previous, kInverseOfTwoHSquared * n, MPFR_RNDN);
    mpfr_swap(previous, term);
    mpfr_div_ui(scratch, term, n + 1, MPFR_RNDN);
    mpfr_add(mean, mean, scratch, MPFR_RNDN);
  }
  return mean;
}

// Integrates downwards, where erfc only grows, so 704 steps lose under 2^-115. Calling mpfr_erfc for every row would
// take longer than most models do.
ErfTable integratedTable() {
  ErfTable table{};
  BigFloat peak(kPrecision);
  BigFloat erfc(kPrecision);
  BigFloat scratch(kPrecision);
  mpfr_const_pi(peak, MPFR_RNDN);
  mpfr_rec_sqrt(peak, peak, MPFR_RNDN);
  mpfr_mul_ui(peak, peak, 2, MPFR_RNDN);
  mpfr_set_ui(erfc, ErfTable::kEnd, MPFR_RNDN);
  mpfr_erfc(erfc, erfc, MPFR_RNDN);
  for (int row = ErfTable::kRows - 1; row >= 0; --row) {
    if (row == 0) mpfr_set_ui(erfc, 1, MPFR_RNDN);
    enter(erfc, table.erfc, row);
    mpfr_ui_sub(scratch, 1, erfc, MPFR_RNDN);
    enter(scratch, table.erf, row);

    const double x = static_cast<double>(row) / ErfTable::kPointsPerUnit;
    mpfr_set_d(scratch, -x * x, MPFR_RNDN);
    mpfr_exp(scratch, scratch, MPFR_RNDN);
    mpfr_mul(scratch, scratch, peak, MPFR_RNDN);
    enter(scratch, table.slope, row);

    mpfr_mul(scratch, scratch, meanGrowthBelow(row), MPFR_RNDN);
    mpfr_div_ui(scratch, scratch, ErfTable::kPointsPerUnit, MPFR_RNDN);
    mpfr_add(erfc, erfc, scratch, MPFR_RNDN);
  }
  mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE);  // or it would outlive this thread
  return table;
}

// Doubling and dropping whole turns are exact, so the last row is right to 2^(971 - 1278) before it is split.
TurnTable reducedTable() {
  constexpr mpfr_prec_t kTurnPrecision = 1280;
  TurnTable table{};
  BigFloat turns(kTurnPrecision);
  BigFloat rest(kTurnPrecision);
  mpfr_const_pi(turns, MPFR_RNDN);
  mpfr_d_div(turns, 0.5, turns, MPFR_RNDN);
  mpfr_mul_2si(turns, turns, TurnTable::kFirstExponent - 52, MPFR_RNDN);
  for (int row = 0; row < TurnTable::kRows; ++row) {
    mpfr_mul_2si(rest, turns, 2, MPFR_RNDN);
    for (auto& part : table.parts) {
      part[row] = mpfr_get_d(rest, MPFR_RNDN);
      mpfr_sub_d(rest, rest, part[row], MPFR_RNDN);
    }
    mpfr_mul_2si(turns, turns, 1, MPFR_RNDN);
    mpfr_frac(turns, turns, MPFR_RNDN);
  }
  mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE);  // or it would outlive this thread
  return table;
}

}  // namespace

const TurnTable& turnTable() {
  static const TurnTable table = reducedTable();
  return table;
}

const ErfTable& erfTable() {
  static const ErfTable table = integratedTable();
  return table;
}

}  // namespace goldref
