#include "numeric/running_sums.h"

#include <array>
#include <cmath>
#include <optional>
#include <vector>

#include "numeric/balls.h"
#include "numeric/big_float.h"
#include "numeric/constants.h"
#include "numeric/convert.h"

namespace goldref {
namespace {

// Knuth's two-sum.
DoubleDouble exactSum(double a, double b) {
  const double sum = a + b;
  const double bPart = sum - a;
  return {sum, (a - (sum - bPart)) + (b - bPart)};
}

// The sum is within `radius` of high + low. The radius adds up what was really dropped, so it is zero for an exact sum.
// After an infinity or an overflow it is NaN, which decides nothing.
struct FastSum {
  void add(double term) {
    const DoubleDouble highs = exactSum(high, term);
    const DoubleDouble lows = exactSum(low, highs.low);
    high = highs.high;
    low = lows.high;
    radius += std::abs(lows.low);
  }

  void storeInto(Balls<2>& balls, Index i) const {
    const DoubleDouble mid = exactSum(high, low);
    balls.mid[0][i] = low == 0 ? high : mid.high;  // which keeps -0
    balls.mid[1][i] = mid.low;
    balls.radius[i] = radius + mid.low * 0;
  }

  double high = -0.0;
  double low = 0;
  double radius = 0;
};

// Catches up on demand, and only moves forward.
class ExactSum {
 public:
  ExactSum(const Source& source, Index length) : source_(source), length_(length) {}

  void write(Index place, const Sink& out) {
    if (const Index rowStart = place - place % length_; next_ <= rowStart) {
      next_ = rowStart;
      mpfr_set_zero(sum_, -1);
    }
    for (; next_ <= place; ++next_) mpfr_add_d(sum_, sum_, widened(source_, next_), MPFR_RNDN);
    const double value = out.dtype == DType::Float64 ? mpfr_get_d(sum_, MPFR_RNDN) : sum_.roundedToOdd();
    narrow(&value, out);
  }

 private:
  static constexpr mpfr_prec_t kBits = 1074 + 1024 + 63;  // hold any sum of doubles

  Source source_;
  Index length_;
  Index next_ = 0;
  BigFloat sum_{kBits};
};

}  // namespace

void runningSums(const Source& source, Index length, const Sink& out) {
  FastSum fast;
  ExactSum exact(source, length);
  std::array<Index, kChunk> undecided;
  Index left = 0;
  for (const Range chunk : chunksOf({0, out.count}, kChunk)) {
    Balls<2> sums = Balls<2>::load(source, chunk);
    sums.isExact = false;
    sums.sign = Sign::Unknown;
    sums.radius.fill(0);
    for (Index i = 0; i < chunk.count; ++i, --left) {
      if (left == 0) {
        fast = {};
        left = length;
      }
      fast.add(sums.mid[0][i]);
      fast.storeInto(sums, i);
    }
    const Index count = sums.roundInto(out.part(chunk), undecided.data());
    for (const Index i : std::span(undecided).first(count))
      exact.write(chunk.begin + i, out.part({chunk.begin + i, 1}));
  }
}

void runningSumsAcross(const Source& source, Index length, Index step, const Sink& out) {
  Balls<2> sums = -0.0;
  std::vector<std::optional<ExactSum>> exact(out.count);
  std::array<Index, kChunk> undecided;
  for (Index place = 0; place < length; ++place) {
    sums = sums + Balls<2>::load(source, {place * step, out.count});
    const Sink results = out.part({place * step, out.count});
    const Index count = sums.roundInto(results, undecided.data());
    for (const Index i : std::span(undecided).first(count)) {
      std::optional<ExactSum>& row = exact[i];
      if (!row) row.emplace(Source{source.dtype, source.addressOf(i), step}, length);
      row->write(place, results.part({i, 1}));
    }
  }
}

}  // namespace goldref
