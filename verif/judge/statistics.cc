#include "verif/judge/statistics.h"

#include <fmt/core.h>

#include <cmath>
#include <unordered_set>

namespace goldref {
namespace {

constexpr double kLeastTerms = 16;  // below that, the worst case is tight enough
constexpr double kDeviations = 6;   // of a sample's mean or root mean square

// Equal results mostly come from equal operands, and so have equal errors.
double distinctCount(const Tensor& tensor) {
  constexpr std::size_t kPlenty = 4096;
  std::unordered_set<double> seen;
  for (Index i = 0; i < tensor.size() && seen.size() < kPlenty; ++i) seen.insert(widened(Source::of(tensor), i));
  return static_cast<double>(seen.size());
}

}  // namespace

// Addition k is off by up to U |s_k|, evenly spread, so with a variance of U^2 s_k^2 / 3 at most. In any order that
// does not sort the terms by size, the partial sums s_k grow no faster than k / n of the magnitude M. The errors then
// have a deviation of U M sqrt(n) / 3, which is 1 / (3 sqrt(n)) of the worst case.
std::optional<std::string> faultOfStatistics(const Tensor& expected, const Errors& errors, double terms,
                                             FunctionRef<Errors()> honest) {
  const auto count = static_cast<double>(expected.size());
  const auto rmsOf = [&](const Errors& some) { return std::sqrt(some.excessSquares / count); };
  const double deviation = 1 / (3 * std::sqrt(terms));
  const double rms = rmsOf(errors);
  const double bias = std::abs(errors.excesses) / count;
  if (terms < kLeastTerms || (rms <= deviation && bias <= deviation / 4)) return std::nullopt;

  const double luck = kDeviations / std::sqrt(distinctCount(expected));
  double allowedRms = deviation * (1 + luck);
  double allowedBias = deviation * (0.25 + luck);
  if (rms <= allowedRms && bias <= allowedBias) return std::nullopt;
  const double alike = 2 * rmsOf(honest());
  allowedRms = std::max(allowedRms, alike);
  allowedBias = std::max(allowedBias, alike > deviation ? alike : 0);
  if (rms <= allowedRms && bias <= allowedBias) return std::nullopt;
  const bool isBiased = bias / allowedBias > rms / allowedRms;
  return fmt::format("each error is within the worst case, but their {} is {:.3g} times what rounding gives",
                     isBiased ? "mean" : "root mean square", isBiased ? bias / allowedBias : rms / allowedRms);
}

}  // namespace goldref
