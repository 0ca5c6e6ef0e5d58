// The window that convolutions and pools slide over their input.
#pragma once

#include <optional>
#include <vector>

#include "core/workers.h"
#include "graph/tensor_info.h"

namespace goldref {

// Which axis holds the channels. Axis 0 is the batch, or a convolution's output channel; the rest are spatial.
enum class ChannelAxis : std::uint8_t { First, Last };

struct AxisRoles {
  AxisRoles(ChannelAxis layout, int rank)
      : channel(layout == ChannelAxis::First ? 1 : rank - 1),
        firstSpatial(layout == ChannelAxis::First ? 2 : 1),
        spatialRank(rank - 2) {}

  template <class Sizes>
  [[nodiscard]] Sizes spatialOf(const Sizes& sizes) const {
    return {sizes.begin() + firstSpatial, sizes.begin() + firstSpatial + spatialRank};
  }

  int channel;
  int firstSpatial;
  int spatialRank;
};

// One spatial axis, with every size resolved.
struct WindowAxis {
  // Where a tap of one output's window falls in the input: perhaps outside it.
  [[nodiscard]] Index sourceOf(Index position, Index tap) const {
    return position * stride + tap * dilation - padBegin;
  }

  Index input, kernel, stride, dilation, padBegin, padEnd, output;
};

// An empty list stands for its default.
struct Window {
  enum class Padding : std::uint8_t { Explicit, Valid, SameUpper, SameLower };

  // Checks the attributes, and returns the shape of `x` with the output's spatial sizes.
  [[nodiscard]] Dims checkedOutputShape(const Dims& x, const Dims& kernelSizes) const;
  void checkAttributes(std::size_t spatialRank) const;
  [[nodiscard]] WindowAxis resolve(std::size_t axis, Index input, Index kernelSize) const;

  ChannelAxis layout = ChannelAxis::First;
  Shape kernel;
  Shape strides;
  Shape dilations;
  Shape pads;  // all the beginnings, then all the ends
  Padding padding = Padding::Explicit;
  bool ceilMode = false;
};

// How many taps of each window count. Those past the padding, in ceil mode, never do.
std::vector<double> divisorsOf(const std::vector<WindowAxis>& axes, bool countsPadding);

// An input, padded so that every window lies inside it.
class Patches {
 public:
  Patches(const Workers& workers, const Window& window, const Shape& kernel, const Tensor& x, double fill);

  [[nodiscard]] bool isPadded() const { return isPadded_; }

  // Where a tap of an output position's window lies among the input's positions, all counted in row-major order.
  // Nothing if it is padding.
  [[nodiscard]] std::optional<Index> sourceOf(Index position, Index tap) const;

  std::vector<WindowAxis> axes;
  Tensor padded;
  Index batchStride;
  Index channelStride;
  Shape outputShape, outputStrides;  // from one window to the next, in `padded`
  Shape tapShape, tapStrides;

 private:
  bool isPadded_;
};

}  // namespace goldref
