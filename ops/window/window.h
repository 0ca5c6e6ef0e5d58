// The window that convolutions and pools slide over their input.
#pragma once

#include <optional>
#include <vector>

#include "core/workers.h"
#include "graph/tensor_info.h"

namespace goldref {

// For b > 0.
constexpr Index floorDivide(Index a, Index b) { return a / b - (a % b < 0 ? 1 : 0); }

// A list with an entry for each spatial axis, or none.
void requireList(const Shape& list, std::string_view name, std::size_t length, Index least);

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
  [[nodiscard]] Index span() const { return checkedAdd(checkedMultiply(kernel - 1, dilation), 1); }

  Index input, kernel, stride, dilation, padBegin, padEnd, output;
};

// An empty list stands for its default.
struct Window {
  enum class Padding : std::uint8_t { Explicit, Valid, SameUpper, SameLower };

  // Checks the attributes, and returns the shape of `x` with the output's spatial sizes.
  [[nodiscard]] Dims checkedOutputShape(const Dims& x, const Dims& kernelSizes) const;
  void checkAttributes(std::size_t spatialRank) const;
  [[nodiscard]] WindowAxis resolve(std::size_t axis, Index input, Index kernelSize) const;

  // As checkedOutputShape, with the sizes that sizeOf(axis, size, kernel size) gives.
  [[nodiscard]] Dims checkedShape(const Dims& x, const Dims& kernelSizes,
                                  FunctionRef<Index(std::size_t, Index, Index)> sizeOf) const;

  // The axis with that many windows under the explicit pads, and `extra` elements after the last. Its input may come
  // out negative.
  [[nodiscard]] WindowAxis invert(std::size_t axis, Index windows, Index kernelSize, Index extra = 0) const;

  // What the attributes say of an axis, without its input and output.
  [[nodiscard]] WindowAxis given(std::size_t axis, Index kernelSize) const;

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
