#include "ops/reduce/integers.h"

#include <algorithm>
#include <limits>

#include "numeric/convert.h"

namespace goldref {
namespace {

using Wide = __int128_t;
using UnsignedWide = __uint128_t;

constexpr Wide kInfinity = Wide{1} << 100U;  // outside every type

template <class Integer>
std::uint64_t magnitudeOf(Integer x) {
  return x > 0 ? x : 0 - static_cast<std::uint64_t>(x);
}

template <class Integer>
Wide exactSum(const Source& terms, Index count) {
  Wide sum = 0;
  for (Index i = 0; i < count; ++i) sum += terms.at<Integer>(i);
  return sum;
}

template <class Integer>
Wide euclideanNorm(const Source& terms, Index count) {
  UnsignedWide squares = 0;
  for (Index i = 0; i < count; ++i) {
    const UnsignedWide size = magnitudeOf(terms.at<Integer>(i));
    if (__builtin_add_overflow(squares, size * size, &squares)) return kInfinity;
  }
  std::uint64_t root = 0;
  for (std::uint64_t bit = std::uint64_t{1} << 63U; bit != 0; bit /= 2) {
    if (UnsignedWide{root + bit} * (root + bit) <= squares) root += bit;
  }
  return root;
}

// For x >= 1, which argument.operator()<R>() gives.
template <class Argument>
Wide flooredLog(const Argument& argument) {
  std::int64_t floored = 0;
  roundOnce({DType::Int64, &floored, 1},
            [&]<class R>() { return [&](Range) { return log(argument.template operator()<R>()); }; });
  return floored;
}

Wide logOf(Wide sum) {
  if (sum <= 0) return -kInfinity;
  const auto low = static_cast<std::uint64_t>(sum);
  const auto high = static_cast<std::uint64_t>(static_cast<UnsignedWide>(sum) >> 64U);
  return flooredLog(
      [&]<class R>() { return loadOne<R>({DType::UInt64, &high}, 0) * 0x1p64 + loadOne<R>({DType::UInt64, &low}, 0); });
}

// log sum e^(x - x[largest]), floored.
Wide logSumExpAbove(const Source& terms, Index count, Index largest) {
  return flooredLog([&]<class R>() {
    return sumAlong<R>(count, [&](Range part) { return exp(R::load(terms, part) - loadOne<R>(terms, largest)); });
  });
}

// Of several terms it is never whole, so truncating a negative one adds 1 to its floor.
template <class Integer>
Wide logSumExp(const Source& terms, Index count) {
  if (count == 0) return -kInfinity;
  Index largest = 0;
  for (Index i = 1; i < count; ++i) largest = terms.at<Integer>(i) > terms.at<Integer>(largest) ? i : largest;
  const Wide floored = terms.at<Integer>(largest) + logSumExpAbove(terms, count, largest);
  return floored < 0 && count > 1 ? floored + 1 : floored;
}

template <class Integer>
void wrapSums(const Groups& groups, bool squares) {
  groups.forEach([&](Index output) {
    const Source terms = groups.along(output);
    std::uint64_t sum = 0;
    for (Index i = 0; i < groups.size(); ++i) {
      const std::uint64_t size = magnitudeOf(terms.at<Integer>(i));
      sum += squares ? size * size : size;
    }
    groups.outputs().at<Integer>(output) = static_cast<Integer>(sum);
  });
}

template <class Integer>
void saturate(const Groups& groups, Operands& io, Wide (*reduce)(const Source& terms, Index count)) {
  using Limits = std::numeric_limits<Integer>;
  const Sink& y = groups.outputs();
  std::vector<std::uint8_t> fits(y.count);
  groups.forEach([&](Index output) {
    const Wide exact = reduce(groups.along(output), groups.size());
    y.at<Integer>(output) = static_cast<Integer>(std::clamp<Wide>(exact, Limits::min(), Limits::max()));
    fits[output] = y.at<Integer>(output) == exact;
  });
  if (const Index i = std::ranges::find(fits, 0) - fits.begin(); i < y.count) {
    io.reportUnpredictable(
        "reduce.range", fmt::format("element {} has no value in {}, and is set to {}", i, y.dtype, y.at<Integer>(i)));
  }
}

template <class Integer>
void reduceAs(IntegerReduction reduction, const Groups& groups, Operands& io) {
  using enum IntegerReduction;
  switch (reduction) {
    case Sum: return groups.fold(Arithmetic::Add, 0, groups.outputs());
    case Product: return groups.fold(Arithmetic::Multiply, 1, groups.outputs());
    case L1: return wrapSums<Integer>(groups, false);
    case SumSquare: return wrapSums<Integer>(groups, true);
    case L2: return saturate<Integer>(groups, io, euclideanNorm<Integer>);
    case LogSumExp: return saturate<Integer>(groups, io, logSumExp<Integer>);
    case LogSum:
      return saturate<Integer>(groups, io, [](const Source& x, Index n) { return logOf(exactSum<Integer>(x, n)); });
    case Mean:
      if (groups.size() == 0) {
        io.reportUnpredictable("mean.empty", "element 0 is the integer mean of nothing, and is set to 0");
        return setAll(0, groups.outputs());
      }
      return saturate<Integer>(groups, io, [](const Source& x, Index n) { return exactSum<Integer>(x, n) / n; });
  }
}

}  // namespace

void reduceIntegers(IntegerReduction reduction, const Groups& groups, Operands& io) {
  visitDType<kWideIntegerTypes>(groups.outputs().dtype,
                                [&]<DType T>(DTypeTag<T>) { reduceAs<Storage<T>>(reduction, groups, io); });
}

}  // namespace goldref
