// The transposed convolution, as plain convolutions whose results are interleaved. No zero is inserted.
//
// Along an axis, tap k carries input i to i stride + k dilation. Taps that lie `period` = stride / gcd(stride,
// dilation) apart reach the same outputs, and no others reach those. They form a phase: with k = first + j period and
// q = i + j dilation / gcd, the output is q stride + first dilation, and its sum over j is a convolution in q. Phases
// with equally many taps read the same patches, so they are the output channels of one convolution.
#include <array>
#include <numeric>

#include "numeric/convert.h"
#include "numeric/float_datapath.h"
#include "ops/op.h"
#include "ops/window/conv.h"

namespace goldref {
namespace {

// As the convolution that this one is the transpose of sees it: its input is our output.
WindowAxis resolve(const ConvTransposeNode& node, std::size_t axis, Index input, Index kernel) {
  using enum Window::Padding;
  const Window& window = node.window;
  WindowAxis a = window.invert(axis, input, kernel, node.outputPadding.empty() ? 0 : node.outputPadding[axis]);
  const bool isSame = window.padding == SameUpper || window.padding == SameLower;
  if (node.outputShape.empty() && !isSame) return a;
  const Index unpadded = a.input + a.padBegin + a.padEnd;
  a.input = node.outputShape.empty() ? checkedMultiply(input, a.stride) : node.outputShape[axis];
  const Index total = unpadded > a.input ? unpadded - a.input : 0;
  const bool oddPadGoesLast = isSame ? window.padding == SameUpper : node.oddPadGoesLast;
  a.padBegin = oddPadGoesLast ? total / 2 : total - total / 2;
  a.padEnd = total - a.padBegin;
  return a;
}

// The phases of one axis that have equally many taps.
struct Phases {
  // The q at which a phase falls inside the output.
  [[nodiscard]] Range inside(Index first) const {
    const Index atZero = axis.sourceOf(0, first);
    const Index begin = std::max<Index>(0, -floorDivide(atZero, axis.stride));
    const Index last =
        std::min(axis.output - 1 + reach(), floorDivide(checkedAdd(axis.input - 1, -atZero), axis.stride));
    return {begin, last < begin ? 0 : last - begin + 1};
  }

  [[nodiscard]] Index reach() const { return (taps - 1) * dilation; }

  WindowAxis axis;
  Range firsts;
  Index taps;
  Index period;
  Index dilation;
  Range computed = {};  // the q that the convolution gives
};

std::vector<Phases> phasesOf(const WindowAxis& axis) {
  const Index common = std::gcd(axis.stride, axis.dilation);
  const Index period = axis.stride / common;
  const Index longer = axis.kernel % period;
  std::vector<Phases> kinds;
  for (const Range firsts : {Range{0, longer}, Range{longer, std::min(period, axis.kernel) - longer}}) {
    if (firsts.count == 0) continue;
    Phases phases{axis, firsts, ceilDivide(axis.kernel - firsts.begin, period), period, axis.dilation / common};
    // The convolution pads its input as far as some phase needs, and never crops it.
    Index begin = phases.reach();
    Index end = axis.output;
    bool isSeen = false;
    for (Index first = firsts.begin; first < firsts.end(); ++first) {
      const Range inside = phases.inside(first);
      if (inside.count == 0) continue;
      begin = std::min(begin, inside.begin);
      end = std::max(end, inside.end());
      isSeen = true;
    }
    phases.computed = {begin, end - begin};
    if (isSeen) kinds.push_back(phases);
  }
  return kinds;
}

Index outputsReached(const std::vector<Phases>& kinds) {
  Index count = 0;
  for (const Phases& phases : kinds) {
    for (Index first = phases.firsts.begin; first < phases.firsts.end(); ++first) count += phases.inside(first).count;
  }
  return count;
}

// Evaluates one choice of Phases on each axis.
class PhaseConvolution {
 public:
  PhaseConvolution(const ConvTransposeNode& node, Operands& io, std::vector<Phases> axes)
      : node_(node), io_(io), axes_(std::move(axes)), roles_(node.window.layout, io.input(0).rank()) {
    for (const Phases& phases : axes_) count_ *= phases.firsts.count;
  }

  void run() {
    ConvNode conv;
    conv.groups = node_.groups;
    conv.window.layout = node_.window.layout;
    Shape shape = io_.outputShape(0);
    const Index maps = std::exchange(shape[roles_.channel], checkedMultiply(shape[roles_.channel], count_));
    for (int i = roles_.firstSpatial; const Phases& phases : axes_) {
      shape[i++] = phases.computed.count;
      conv.window.dilations.push_back(phases.dilation);
      conv.window.pads.push_back(phases.reach() - phases.computed.begin);
    }
    for (const Phases& phases : axes_) conv.window.pads.push_back(phases.computed.end() - phases.axis.output);

    Tensor bias;
    if (io_.hasInput(2))
      bias = broadcastTo(io_.workers(), io_.input(2).reshaped({maps, 1}), {maps, count_}).reshaped({maps * count_});
    Tensor sums(io_.input(0).dtype(), shape);
    withConvProduct(io_.workers(), conv, {io_.input(0), weights(), io_.hasInput(2) ? &bias : nullptr, 0, sums},
                    [&](const Product& product) { multiply(io_.workers(), product, io_.datapath()); });
    interleave(sums, io_.output(0));
  }

 private:
  // Those of the convolution: an output channel for each map and phase, and the taps in reverse.
  [[nodiscard]] Tensor weights() const {
    const Tensor& w = io_.input(1);
    const Shape strides = rowMajorStrides(w.shape());
    const Index channels = w.shape()[0] / node_.groups;
    const Index maps = w.shape()[roles_.channel];
    Shape shape{node_.groups, maps};
    Layout from{{channels * strides[0], strides[roles_.channel]}};
    Shape termShape;
    Shape termStrides;
    for (int i = roles_.firstSpatial; const Phases& phases : axes_) {
      const Index stride = strides[i++];
      shape.push_back(phases.firsts.count);
      from.strides.push_back(stride);
      termShape.push_back(phases.taps);
      termStrides.push_back(phases.taps > 1 ? -phases.period * stride : 0);
      from.offset += (phases.firsts.begin + (phases.taps - 1) * phases.period) * stride;
    }
    termShape.insert(termShape.begin() + roles_.channel - 1, channels);
    termStrides.insert(termStrides.begin() + roles_.channel - 1, strides[0]);

    const std::vector<Index> rows = offsetsOf(shape, from.strides);
    const std::vector<Index> terms = offsetsOf(termShape, termStrides);
    termShape.insert(termShape.begin(), std::ssize(rows));
    Tensor result(w.dtype(), termShape);
    // Neighbouring rows share cache lines of `w`, so they take the same few terms in turn.
    constexpr Index kTermsAtOnce = 32;
    io_.workers().share(std::ssize(rows), static_cast<double>(terms.size()), [&](Range range) {
      for (const Range some : chunksOf({0, std::ssize(terms)}, kTermsAtOnce)) {
        for (Index row = range.begin; row < range.end(); ++row) {
          copyElements({w.dtype(), Source::of(w, from.offset + rows[row]).data, 1, &terms[some.begin]},
                       Sink::of(result).part({row * std::ssize(terms) + some.begin, some.count}));
        }
      }
    });
    return result;
  }

  // Where one phase lies in the sums and in the output. The axes are [outer, spatial..., inner], where the channels are
  // part of the outer or are the inner.
  struct Copy {
    Shape shape;
    Layout from;
    Layout to;
  };

  [[nodiscard]] Copy copyOf(Index phase, const Tensor& sums, const Tensor& y) const {
    const Shape from = rowMajorStrides(sums.shape());
    const Shape to = rowMajorStrides(y.shape());
    const bool channelsFirst = node_.window.layout == ChannelAxis::First;
    Copy copy{
        Shape(axes_.size() + 2), {Shape(axes_.size() + 2), phase * from[roles_.channel]}, {Shape(axes_.size() + 2)}};
    copy.shape.back() = channelsFirst ? 1 : y.shape().back();
    copy.from.strides.front() = channelsFirst ? count_ * from[1] : from[0];
    copy.from.strides.back() = count_;
    copy.to.strides.front() = to[roles_.firstSpatial - 1];
    copy.to.strides.back() = 1;
    for (std::size_t i = axes_.size(); i-- > 0; phase /= axes_[i].firsts.count) {
      const Phases& phases = axes_[i];
      const Index first = phases.firsts.begin + phase % phases.firsts.count;
      const Range inside = phases.inside(first);
      if (inside.count == 0) return {};
      const std::size_t axis = roles_.firstSpatial + i;
      copy.shape[i + 1] = inside.count;
      copy.from.strides[i + 1] = from[axis];
      copy.from.offset += (inside.begin - phases.computed.begin) * from[axis];
      copy.to.strides[i + 1] = inside.count > 1 ? phases.axis.stride * to[axis] : 0;
      copy.to.offset += (phases.axis.sourceOf(0, first) + inside.begin * phases.axis.stride) * to[axis];
    }
    return copy;
  }

  // All phases of a few planes at a time, while those are in the cache.
  void interleave(const Tensor& sums, Tensor& y) const {
    constexpr Index kElementsAtOnce = 16 * 1024;
    std::vector<Copy> copies;
    for (Index phase = 0; phase < count_; ++phase) {
      if (Copy copy = copyOf(phase, sums, y); !copy.shape.empty()) copies.push_back(std::move(copy));
    }
    const Index size = copies.front().to.strides.front();
    io_.workers().share(y.size() / size, static_cast<double>(size), [&](Range range) {
      for (const Range planes : chunksOf(range, ceilDivide(kElementsAtOnce, size))) {
        for (Copy copy : copies) {
          copy.shape.front() = planes.count;
          for (Layout* const layout : {&copy.from, &copy.to}) layout->offset += planes.begin * layout->strides.front();
          copyStrided(Workers::callerOnly(), copy.shape, sums, copy.from, y, copy.to);
        }
      }
    });
  }

  const ConvTransposeNode& node_;
  Operands& io_;
  std::vector<Phases> axes_;
  AxisRoles roles_;
  Index count_ = 1;  // of phases
};

// For the outputs that no tap reaches. A sum of no terms treats the bias as any other sum does.
void fillWithBias(const AxisRoles& roles, Operands& io) {
  Tensor& y = io.output(0);
  if (!io.hasInput(2)) return clear(y);
  Tensor sums(y.dtype(), io.input(2).shape());
  const Source bias = Source::of(io.input(2));
  const Product nothing{.a = {bias, {1, 0}, {0, 0}},
                        .b = {bias, {0, 0}, {sums.size(), 1}},
                        .c = Matrix{bias, {1, 0}, {sums.size(), 1}},
                        .out = Sink::of(sums)};
  multiply(io.workers(), nothing, io.datapath());
  Layout from{Shape(y.rank())};
  from.strides[roles.channel] = 1;
  gatherStrided(io.workers(), sums, from, y);
}

void convolveTransposed(const ConvTransposeNode& node, Operands& io) {
  const Tensor& x = io.input(0);
  const AxisRoles roles(node.window.layout, x.rank());
  if (x.size() == 0) return fillWithBias(roles, io);
  std::vector<std::vector<Phases>> kinds;
  Index choices = 1;
  bool reachesAll = true;
  for (int i = 0; i < roles.spatialRank; ++i) {
    const int at = roles.firstSpatial + i;
    const WindowAxis axis = resolve(node, i, x.shape()[at], io.input(1).shape()[at]);
    choices *= std::ssize(kinds.emplace_back(phasesOf(axis)));
    reachesAll = reachesAll && outputsReached(kinds.back()) == axis.input;
  }
  if (!reachesAll) fillWithBias(roles, io);
  for (Index choice = 0; choice < choices; ++choice) {
    std::vector<Phases> axes;
    for (Index rest = choice; const std::vector<Phases>& ofAxis : kinds) {
      axes.push_back(ofAxis[rest % std::ssize(ofAxis)]);
      rest /= std::ssize(ofAxis);
    }
    PhaseConvolution(node, io, std::move(axes)).run();
  }
}

template <int Rank, DType T>
struct OpConvTranspose final : ConvTransposeNode {
  void eval(Operands& io) const override { convolveTransposed(*this, io); }
};

}  // namespace

void ConvTransposeNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  const TensorInfo& w = v.input(1);
  require(groups > 0, "conv.group", "group must be positive, not {}", groups);
  if (!x.hasRank() && !w.hasRank()) return v.setOutput(0, x.dtype);
  const Dims xDims = x.hasRank() ? x.dims() : Dims(w.rank());
  const Dims wDims = w.hasRank() ? w.dims() : Dims(x.rank());
  require(xDims.size() == wDims.size() && xDims.size() > 2, "conv.rank",
          "input {} and weights {} must have one rank, of at least 3", toText(xDims), toText(wDims));

  const AxisRoles roles(window.layout, static_cast<int>(xDims.size()));
  Dims kernel = roles.spatialOf(wDims);
  require(window.kernel.empty() || mayBeEqual(kernel, dimsOf(window.kernel)), "conv.kernel",
          "kernel_shape {} is not that of the weights {}", toText(window.kernel), toText(wDims));
  if (!window.kernel.empty()) kernel = dimsOf(window.kernel);
  const Dim channels = xDims[roles.channel].orElse(wDims[0]);
  require(channels.mayBe(wDims[0]), "conv.channels", "the input has {} channels, but weights {} take {}",
          channels.text(), toText(wDims), wDims[0].text());
  require(*channels.orElse(0) % groups == 0, "conv.group", "{} input channels do not split into {} groups",
          channels.text(), groups);
  const Dim maps = wDims[roles.channel] * groups;
  if (v.hasInput(2)) {
    require(v.input(2).mayHaveShape({maps}), "conv.bias", "the bias has shape {}, but there are {} output channels",
            v.input(2).shapeText(), maps.text());
  }

  requireList(outputPadding, "output_padding", kernel.size(), 0);
  requireList(outputShape, "output_shape", kernel.size(), 0);
  Dims shape = window.checkedShape(xDims, kernel, [&](std::size_t axis, Index input, Index size) {
    return resolve(*this, axis, input, size).input;
  });
  for (std::size_t i = 0; limitsOutputPadding && i < outputPadding.size(); ++i) {
    const WindowAxis axis = window.given(i, 1);
    require(outputPadding[i] < std::max(axis.stride, axis.dilation), "conv.output-padding",
            "on spatial axis {}, output_padding {} must be below the stride {} or the dilation {}", i, outputPadding[i],
            axis.stride, axis.dilation);
  }
  std::ranges::copy(outputShape, shape.begin() + roles.firstSpatial);
  shape[roles.channel] = maps;
  v.setOutput(0, x.dtype, shape);
}

GOLDREF_INSTANTIATE(ConvTransposeNode, OpConvTranspose, RoundedOnce, AnyRank, kFloatTypes)

}  // namespace goldref
