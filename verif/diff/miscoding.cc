#include "verif/diff/miscoding.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "verif/diff/coding.h"

namespace goldref {
namespace {

// Calibration fits a coding's range to the extremes of the tensor, and to 0. A symmetric one fits the larger extreme.
double misfitOf(const Coding& coding, DType codes, const Tensor& numbers, const Workers& workers) {
  const auto range = formatOfCodes(coding, codes, numbers.shape(), workers).range;
  if (!range) return 0;
  double least = 0;
  double greatest = 0;
  for (const Range part : chunksOf({0, numbers.size()}, Stretch::kLength)) {
    for (const double x : Stretch(Source::of(numbers), part)) {
      least = std::min(least, x);
      greatest = std::max(greatest, x);
    }
  }
  const double low = widened(Source::of(range->first), 0);
  const double high = widened(Source::of(range->second), 0);
  const double largest = std::max(-least, greatest);
  return std::min(std::abs(low - least) + std::abs(high - greatest),
                  std::abs(low + largest) + std::abs(high - largest));
}

// How many more of the other readers side with the writer than with this one.
int majorityForWriter(const Replay& replay, ValueId id, const Site& reader, const Coding& written, const Coding& read,
                      const Values& values) {
  int majority = 0;
  for (const Site* const other : replay.consumersOf(id)) {
    for (int port = 0; port < std::ssize(other->inputs); ++port) {
      if (other->inputs[port].value != id || replay.positionOf(*other) == replay.positionOf(reader)) continue;
      const std::optional<Coding> coding = codingReadBy(replay, *other, port, values);
      majority += coding == written ? 1 : coding == read ? -1 : 0;
    }
  }
  return majority;
}

}  // namespace

void traceToCoding(const Replay& replay, const Region& region, const Values& values,
                   FunctionRef<std::optional<Tensor>(ValueId)> original, Fault& fault) {
  for (const Site& reader : region.sites) {
    for (int port = 0; port < std::ssize(reader.inputs); ++port) {
      const ValueId id = reader.inputs[port].value;
      const std::optional<Coding> read = codingReadBy(replay, reader, port, values);
      const Site* const writer = read ? coderOf(replay, id) : nullptr;
      const std::optional<Coding> written = writer != nullptr ? codingOf(replay, id, values) : std::nullopt;
      if (!read || !written || written == read) continue;

      int majority = majorityForWriter(replay, id, reader, *written, *read, values);
      if (const std::optional<Tensor> numbers = majority == 0 ? original(id) : std::nullopt) {
        const auto misfit = [&](const Coding& coding) {
          return misfitOf(coding, replay.info(id).dtype, *numbers, replay.workers());
        };
        majority = misfit(*written) <= misfit(*read) ? 1 : -1;
      }
      const Site& culprit = majority >= 0 ? reader : *writer;
      fault.kind = "quantization";
      fault.node = culprit.origin;
      fault.position = replay.positionOf(culprit);
      fault.reason = fmt::format("'{}' is written by '{}' with {}, but read by '{}' with {}", replay.nameOf(id),
                                 writer->origin.node, written->text(), reader.origin.node, read->text());
      fault.differences.insert(fault.differences.begin(),
                               {"quantization", culprit.origin, replay.nameOf(id), written->text(), read->text()});
      if (majority < 0) fault.region.insert(fault.region.begin(), writer->origin);
      return;
    }
  }
}

}  // namespace goldref
