#include <algorithm>
#include <cmath>
#include <numeric>

#include "numeric/convert.h"
#include "ops/image/resize_axis.h"
#include "ops/indexing/parts.h"

namespace goldref {
namespace {

constexpr int kRegionInput = 1;
constexpr int kSizesInput = 3;

int scalesInputOf(const ResizeNode& node) { return node.scalesComeSecond ? 1 : 2; }
bool takesRegion(const ResizeNode& node) { return node.coordinates == ResizeNode::Coordinates::Region; }

// The lists that say how to resize. One that is left out or plays no part is empty.
struct Request {
  std::vector<double> region;
  std::vector<double> scales;
  Shape sizes;
};

// dataOf(input) is null for an input that is left out.
Request requestOf(const ResizeNode& node, FunctionRef<const Tensor*(int)> dataOf) {
  const auto numbersOf = [](const Tensor* list) {
    std::vector<double> numbers(list != nullptr ? list->size() : 0);
    if (!numbers.empty()) widen(Source::of(*list), list->size(), numbers.data());
    return numbers;
  };
  const Tensor* const sizes = dataOf(kSizesInput);
  return {numbersOf(takesRegion(node) ? dataOf(kRegionInput) : nullptr),
          numbersOf(node.fixedScales ? &*node.fixedScales : dataOf(scalesInputOf(node))),
          sizes != nullptr ? integersOf(*sizes) : Shape()};
}

std::vector<int> listedAxes(const ResizeNode& node, int rank) {
  if (node.axes) return checkedAxes(*node.axes, rank);
  std::vector<int> all(rank);
  std::ranges::iota(all, 0);
  return all;
}

Index checkedLength(const Rational& length) {
  const BigInteger whole = floorOf(length);
  require(whole >= 0, "resize.region", "the region ends before it starts, which gives the length {}", whole.get_str());
  if (!whole.fits_slong_p())
    fail(Status::Unsupported, "limit.size", "the size {} does not fit 64 bits", whole.get_str());
  return whole.get_si();
}

// The one scale that all listed axes take. An empty axis has no say, and stays empty.
void keepAspect(const ResizeNode& node, std::span<ResizeAxis* const> listed) {
  const bool isKnown = std::ranges::all_of(listed, [](const ResizeAxis* axis) { return axis->input.isKnown(); });
  std::vector<Rational> scales;
  for (ResizeAxis* const axis : listed) {
    if (isKnown && *axis->input > 0) scales.push_back(axis->scale);
    axis->output = axis->input.is(0) ? 0 : Dim();
  }
  if (scales.empty()) return;
  const auto [least, most] = std::ranges::minmax_element(scales);
  for (ResizeAxis* const axis : listed) {
    axis->scale = node.aspect == ResizeNode::Aspect::NotLarger ? *least : *most;
    axis->output = checkedLength(axis->scale * *axis->input + Rational(1, 2));
  }
}

// The lists must have their right lengths.
std::vector<ResizeAxis> checkedGeometry(const ResizeNode& node, const Dims& x, const Request& request) {
  std::vector<ResizeAxis> axes;
  for (const Dim size : x) axes.push_back({.input = size, .output = size});
  std::vector<ResizeAxis*> listed;
  for (const int axis : listedAxes(node, static_cast<int>(x.size()))) listed.push_back(&axes[axis]);

  for (const double bound : request.region) require(std::isfinite(bound), "resize.region", "'roi' holds {}", bound);
  for (std::size_t i = 0; i < listed.size(); ++i) {
    ResizeAxis& axis = *listed[i];
    if (takesRegion(node)) {
      axis.start = request.region[i];
      axis.end = request.region[listed.size() + i];
    }
    if (request.scales.empty()) {
      require(request.sizes[i] >= 0, "shape.negative", "sizes {} has a negative entry", toText(request.sizes));
      axis.output = request.sizes[i];
      if (axis.input.isKnown() && *axis.input > 0) axis.scale = Rational(*axis.output) / *axis.input;
      continue;
    }
    const double scale = request.scales[i];
    require(std::isfinite(scale) && (node.onlyEnlarges ? scale >= 1 : scale > 0), "resize.scale",
            "scale {} is {}, but must be finite and {}", i, scale, node.onlyEnlarges ? "at least 1" : "positive");
    axis.scale = scale;
    if (axis.input.isKnown()) axis.output = checkedLength(*axis.input * (axis.end - axis.start) * axis.scale);
  }
  if (request.scales.empty() && node.aspect != ResizeNode::Aspect::Stretch) keepAspect(node, listed);
  for (ResizeAxis* const axis : listed) {
    const bool hasLengths = axis->input.isKnown() && axis->output.isKnown() && *axis->input > 0;
    if (takesRegion(node) && hasLengths) axis->scale = Rational(*axis->output) / *axis->input;
  }
  return axes;
}

void extrapolate(const Workers& workers, double value, std::span<const AxisSampling> axes, Tensor& y) {
  Tensor fill(y.dtype(), {});
  clear(fill);
  if (y.dtype() != DType::String) storeResized(&value, {partTypeOf(y.dtype()), fill.data(), 1});
  const Shape strides = rowMajorStrides(y.shape());
  for (int i = 0; i < y.rank(); ++i) {
    const Range inside = axes[i].inside;
    for (const Range outside : {Range{0, inside.begin}, Range{inside.end(), axes[i].output - inside.end()}}) {
      if (outside.count == 0) continue;
      Shape shape = y.shape();
      shape[i] = outside.count;
      copyStrided(workers, shape, fill, {Shape(y.rank())}, y, {strides, outside.begin * strides[i]});
    }
  }
}

void resize(const ResizeNode& node, Operands& io) {
  const Tensor& x = io.input(0);
  const Request request = requestOf(node, [&](int i) { return io.hasInput(i) ? &io.input(i) : nullptr; });
  const std::vector<ResizeAxis> geometry = checkedGeometry(node, dimsOf(x.shape()), request);
  if (std::ranges::all_of(geometry, &ResizeAxis::isUnchanged)) return io.setOutput(0, x);

  Tensor& y = io.output(0);
  std::vector<AxisSampling> axes;
  for (const ResizeAxis& axis : geometry) axes.push_back(samplingOf(node, axis));
  if (node.interpolation == Interpolation::Nearest) {
    pickNearest(io.workers(), axes, x, y);
  } else if (hasTwoParts(x.dtype())) {
    axes.push_back(samplingOf(node, {.input = 2, .output = 2}));
    Tensor parts = partsOf(y);
    interpolate(io.workers(), axes, partsOf(x), parts);
  } else {
    interpolate(io.workers(), axes, x, y);
  }
  if (takesRegion(node)) extrapolate(io.workers(), node.extrapolation, axes, y);
}

template <int Rank, DType T>
struct OpResize final : ResizeNode {
  void eval(Operands& io) const override { resize(*this, io); }
};

// `listed` counts the axes that the lists refer to. An empty list stands for one that is left out.
void checkListLengths(const ResizeNode& node, const Validation& v, Dim listed) {
  const auto lengthOf = [&](int i, std::string_view name) {
    return v.hasInput(i) ? checkedListLength(v.input(i), name) : 0;
  };
  const Dim scales = node.fixedScales ? node.fixedScales->size() : lengthOf(scalesInputOf(node), "scales");
  const Dim sizes = lengthOf(kSizesInput, "sizes");
  require(scales.mayBe(0) || sizes.mayBe(0), "resize.target", "only one of 'scales' and 'sizes' may be given");
  require(!scales.is(0) || !sizes.is(0) || listed.mayBe(0), "resize.target", "'scales' or 'sizes' must be given");
  for (const auto& [name, length] : {std::pair{"scales", scales}, std::pair{"sizes", sizes}}) {
    require(length.is(0) || length.mayBe(listed), "resize.length",
            "'{}' has {} entries, but there are {} axes to resize", name, length.text(), listed.text());
  }
  if (!takesRegion(node)) return;
  const Dim region = lengthOf(kRegionInput, "roi");
  require(region.mayBe(listed * 2), "resize.length", "'roi' has {} entries, but {} axes need a start and an end each",
          region.text(), listed.text());
}

}  // namespace

void ResizeNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  requireBlendable(x.dtype, interpolation);
  checkListLengths(*this, v, axes ? std::ssize(*axes) : x.hasRank() ? x.rank() : Dim());
  if (!x.hasRank()) return v.setOutput(0, x.dtype);

  bool isKnown = true;
  const Request request = requestOf(*this, [&](int i) -> const Tensor* {
    if (!v.hasInput(i) || v.input(i).knownShape() == Shape{0}) return nullptr;
    const Value* const list = v.value(i);
    isKnown = isKnown && list != nullptr;
    return list != nullptr ? &list->tensor() : nullptr;
  });
  Dims shape = x.dims();
  for (const int axis : listedAxes(*this, x.rank())) shape[axis] = Dim();
  if (isKnown) std::ranges::transform(checkedGeometry(*this, x.dims(), request), shape.begin(), &ResizeAxis::output);
  require(!productOf(x.dims()).is(0) || productOf(shape).mayBe(0), "sample.empty",
          "the input {} has no element to sample for an output of shape {}", x.shapeText(), toText(shape));
  v.setOutput(0, x.dtype, shape);
}

GOLDREF_INSTANTIATE(ResizeNode, OpResize, Stepped, AnyRank, kSampledTypes)

}  // namespace goldref
