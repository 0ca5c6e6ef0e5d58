#include "ops/image/resize_axis.h"

#include <algorithm>
#include <cmath>

namespace goldref {
namespace {

// Output i samples the input at first + i step.
struct Line {
  Rational first;
  Rational step;
};

Line lineOf(const ResizeNode& node, const ResizeAxis& axis) {
  using enum ResizeNode::Coordinates;
  const Rational half(1, 2);
  const Rational input = *axis.input;
  const Rational output = *axis.output;
  if (node.coordinates == Region) {
    if (output == 1) return {(axis.start + axis.end) * (input - 1) / 2, 0};
    return {axis.start * (input - 1), (axis.end - axis.start) * (input - 1) / (output - 1)};
  }
  if (output == 1 && (node.coordinates == AlignCorners || node.coordinates == HalfPixelOrFirst)) return {0, 0};
  const Rational step = 1 / axis.scale;
  switch (node.coordinates) {
    case AlignCorners: return {0, (input - 1) / (output - 1)};
    case Asymmetric: return {0, step};
    case HalfPixelUnshifted: return {step / 2, step};
    case HalfPixelSymmetric: return {(input - output * step) / 2 + step / 2 - half, step};
    default: return {step / 2 - half, step};
  }
}

// The outputs whose coordinates lie in [0, last].
Range outputsInside(const Line& line, Index last, Index outputs) {
  if (line.step == 0) return {0, line.first >= 0 && line.first <= last ? outputs : 0};
  const Rational atZero = -line.first / line.step;
  const Rational atLast = (last - line.first) / line.step;
  const auto clamped = [&](const BigInteger& i) { return std::clamp<BigInteger>(i, 0, outputs).get_si(); };
  const Index begin = clamped(ceilOf(std::min(atZero, atLast)));
  return {begin, clamped(floorOf(std::max(atZero, atLast)) + 1) - begin};
}

struct Coordinate {
  Index whole;
  double fraction;  // rounded, unlike the rest
  bool isWhole;
  int pastHalf;  // the sign of the fraction less 1/2
};

void forEachCoordinate(const Line& line, Range outputs, FunctionRef<void(const Coordinate&)> visit) {
  const Rational first = line.first + outputs.begin * line.step;
  const BigInteger common = lcm(first.get_den(), line.step.get_den());
  const BigInteger start = floorOf(first * common);
  const BigInteger step = floorOf(line.step * common);
  if (common >= Index{1} << 53U || abs(start) + abs(step) * (outputs.count + 1) >= Index{1} << 62U) {
    for (Index i = 0; i < outputs.count; ++i) {
      const Rational x = first + i * line.step;
      const BigInteger whole = floorOf(x);
      const Rational fraction = x - whole;
      visit({whole.get_si(), nearestDouble(fraction), fraction == 0, sgn(2 * fraction - 1)});
    }
    return;
  }
  // The same in machine integers. Both sides of the division are exact as doubles.
  const Index denominator = common.get_si();
  for (Index i = 0, numerator = start.get_si(); i < outputs.count; ++i, numerator += step.get_si()) {
    const Index whole = floorDivide(numerator, denominator);
    const Index rest = numerator - whole * denominator;
    visit({whole, static_cast<double>(rest) / static_cast<double>(denominator), rest == 0,
           static_cast<int>(std::clamp<Index>(2 * rest - denominator, -1, 1))});
  }
}

bool roundsUp(ResizeNode::Nearest mode, const Coordinate& x, bool shrinks) {
  using enum ResizeNode::Nearest;
  switch (mode) {
    case HalfDown: return x.pastHalf > 0;
    case HalfUp: return x.pastHalf >= 0;
    case Ceil: return !x.isWhole;
    case CeilIfShrinking: return shrinks && !x.isWhole;
    default: return false;
  }
}

// The taps around a coordinate.
class Filter {
 public:
  Filter(const ResizeNode& node, const ResizeAxis& axis)
      : node_(node),
        last_(*axis.input - 1),
        shrinks_(axis.scale < 1),
        squeeze_(node.antialias && shrinks_ ? nearestDouble(axis.scale) : 1) {}

  const Taps& tapsAt(const Coordinate& x) {
    taps_.clear();
    if (node_.interpolation == Interpolation::Nearest) {
      taps_.push_back({std::clamp<Index>(x.whole + (roundsUp(node_.nearest, x, shrinks_) ? 1 : 0), 0, last_), 1});
      return taps_;
    }
    const bool isCubic = node_.interpolation == Interpolation::Cubic;
    const auto add = [&](Index index, double weight) {
      const Index nearest = std::clamp<Index>(index, 0, last_);
      if (nearest == index || !node_.excludesOutside) addTap(taps_, nearest, weight);
    };
    if (squeeze_ < 1) {
      const Index reach = static_cast<Index>((isCubic ? 2 : 1) / squeeze_) + 2;
      for (Index j = -reach; j <= reach; ++j) {
        const double distance = std::abs(static_cast<double>(j) - x.fraction) * squeeze_;
        add(x.whole + j, isCubic ? cubicWeight(distance, node_.cubicCoefficient) : std::max(0.0, 1 - distance));
      }
    } else if (isCubic) {
      forCubicNeighbours(x.whole, x.fraction, node_.cubicCoefficient, add);
    } else {
      forLinearNeighbours(x.whole, x.fraction, add);
    }
    if (squeeze_ < 1 || node_.excludesOutside) normalize();
    return taps_;
  }

 private:
  void normalize() {
    double total = 0;
    for (const Tap& tap : taps_) total += tap.weight;
    for (Tap& tap : taps_) tap.weight /= total;
  }

  const ResizeNode& node_;
  Index last_;
  bool shrinks_;
  double squeeze_;
  Taps taps_;
};

}  // namespace

AxisSampling samplingOf(const ResizeNode& node, const ResizeAxis& axis) {
  AxisSampling sampling{*axis.input, *axis.output, axis.isUnchanged(), {0, *axis.output}, {}};
  if (sampling.isUnchanged) return sampling;
  const Line line = lineOf(node, axis);
  if (node.coordinates == ResizeNode::Coordinates::Region) {
    sampling.inside = outputsInside(line, sampling.input - 1, sampling.output);
  }
  const auto skipTo = [&](Index output) {
    while (sampling.taps.size() < output) sampling.taps.add(std::array{Tap{0, 1}});
  };
  Filter filter(node, axis);
  skipTo(sampling.inside.begin);
  forEachCoordinate(line, sampling.inside, [&](const Coordinate& x) { sampling.taps.add(filter.tapsAt(x)); });
  skipTo(sampling.output);
  return sampling;
}

}  // namespace goldref
