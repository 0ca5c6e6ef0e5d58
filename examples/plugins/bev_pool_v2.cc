// BEVDet's bev_pool_v2, as its ONNX export has it. Each camera point weights one pixel's features by one depth
// score, and each interval of points is summed into one cell of the bird's-eye view.
#include <array>
#include <goldref/custom_op.hpp>

namespace {

using namespace goldref::custom;

enum Input : std::uint8_t {
  kDepth,            // float32 [cameras, depths, height, width]
  kFeatures,         // float32 [cameras, height, width, channels]
  kDepthRanks,       // int32 [points]: into the flattened depth scores
  kFeatureRanks,     // int32 [points]: into the flattened pixels
  kCellRanks,        // int32 [points]: into the flattened cells
  kIntervalStarts,   // int32 [intervals]
  kIntervalLengths,  // int32 [intervals]
  kInputCount,
};

std::vector<OutputType> shape(const Call& call) {
  const auto in = call.inputs();
  require(in.size() == kInputCount, "bev_pool_v2 has seven inputs");
  require(in[kDepth].dtype == GOLDREF_FLOAT32 && in[kFeatures].dtype == GOLDREF_FLOAT32 && in[kFeatures].rank > 0,
          "depth and feat must be float32, and feat must have channels");
  for (int i = kDepthRanks; i < kInputCount; ++i) {
    require(in[i].dtype == GOLDREF_INT32 && in[i].rank == 1, "the ranks and intervals must be lists of int32");
    require(in[i].shape[0] == in[i < kIntervalStarts ? kDepthRanks : kIntervalStarts].shape[0],
            "the three ranks must be of one length, and so must the starts and lengths");
  }
  const auto size = [&](const char* name) { return call.has(name) ? call.scalar<std::int64_t>(name) : 128; };
  return {{GOLDREF_FLOAT32, {1, size("out_height"), size("out_width"), shapeOf(in[kFeatures]).back()}}};
}

// The products are exact as doubles, and are summed there in order.
void compute(const Call& call, std::span<const goldref_tensor> outputs) {
  const auto list = [&](Input i) { return elementsOf<const std::int32_t>(call.inputs()[i]); };
  const auto depth = elementsOf<const float>(call.inputs()[kDepth]);
  const auto features = elementsOf<const float>(call.inputs()[kFeatures]);
  const auto cells = elementsOf<float>(outputs[0]);
  const auto channels = static_cast<std::size_t>(shapeOf(outputs[0]).back());
  const auto checked = [](std::int64_t index, std::size_t count) {
    require(index >= 0 && static_cast<std::size_t>(index) < count, "a rank or an interval points outside its tensor");
    return static_cast<std::size_t>(index);
  };

  std::vector<double> sums;
  for (std::size_t interval = 0; interval < list(kIntervalStarts).size(); ++interval) {
    const std::int64_t start = list(kIntervalStarts)[interval];
    const std::int64_t end = start + list(kIntervalLengths)[interval];
    if (end <= start) continue;
    sums.assign(channels, 0);
    for (std::int64_t i = start; i < end; ++i) {
      const std::size_t point = checked(i, list(kDepthRanks).size());
      const double score = depth[checked(list(kDepthRanks)[point], depth.size())];
      const std::size_t pixel = checked(list(kFeatureRanks)[point], features.size() / channels);
      for (std::size_t c = 0; c < channels; ++c) sums[c] += score * features[pixel * channels + c];
    }
    const std::size_t cell = checked(list(kCellRanks)[start], cells.size() / channels);
    for (std::size_t c = 0; c < channels; ++c) cells[cell * channels + c] = static_cast<float>(sums[c]);
  }
}

}  // namespace

const goldref_plugin* goldref_plugin_table() {
  static constexpr std::array kOps{op<shape, compute>("mmdeploy", "bev_pool_v2")};
  static constexpr goldref_plugin kTable{GOLDREF_CUSTOM_OP_ABI, kOps.size(), kOps.data()};
  return &kTable;
}
