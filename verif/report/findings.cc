#include "verif/report/findings.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/fail.h"
#include "verif/mismatch.h"

namespace goldref {
namespace {

constexpr Index kBins = 41;
constexpr Index kCellsPerAxis = 64;

// Counts the wrong elements of a tensor into the cells of a map.
class MapMaker {
 public:
  MapMaker(const Shape& shape, std::vector<int> axes) : shape_(shape), strides_(rowMajorStrides(shape)) {
    for (const int axis : axes) map_.cells.push_back(std::min(shape[axis], kCellsPerAxis));
    map_.axes = std::move(axes);
    map_.shares.resize(elementCount(map_.cells));
  }

  void addWrong(Index offset) {
    Index cell = 0;
    for (std::size_t i = 0; i < map_.axes.size(); ++i) {
      const Index size = shape_[map_.axes[i]];
      cell = cell * map_.cells[i] + offset / strides_[map_.axes[i]] % size * map_.cells[i] / size;
    }
    ++map_.shares[cell];
  }

  Picture::Map finish() && {
    const Shape cellStrides = rowMajorStrides(map_.cells);
    for (Index cell = 0; cell < std::ssize(map_.shares); ++cell) {
      Index elements = elementCount(shape_);
      for (std::size_t i = 0; i < map_.axes.size(); ++i) {
        const Index size = shape_[map_.axes[i]];
        const Index at = cell / cellStrides[i] % map_.cells[i];
        elements =
            elements / size * (ceilDivide((at + 1) * size, map_.cells[i]) - ceilDivide(at * size, map_.cells[i]));
      }
      map_.shares[cell] /= static_cast<double>(elements);
    }
    return std::move(map_);
  }

 private:
  Shape shape_;
  Shape strides_;
  Picture::Map map_;
};

bool isWorse(const ElementError& a, const ElementError& b) {
  return a.share != b.share ? a.share > b.share : std::abs(a.actual - a.expected) > std::abs(b.actual - b.expected);
}

void add(Layer& layer, const Layer& more) {
  layer.isFaulty = layer.isFaulty || more.isFaulty;
  if (layer.unjudged.empty()) layer.unjudged = more.unjudged;
  layer.largestShare = std::max(layer.largestShare, more.largestShare);
  layer.accumulated += more.accumulated;
  layer.own += more.own;
  layer.conversionNoise += more.conversionNoise;
  layer.elements += more.elements;
  layer.saturated += more.saturated;
  layer.overflowed += more.overflowed;
}

std::pair<std::string, std::string> keyOf(const Origin& node) { return {node.path, node.node}; }

}  // namespace

Picture pictureOf(const Comparison& comparison) {
  Picture picture{.shape = comparison.actual.shape()};
  std::vector<int> longAxes;
  for (int axis = 0; axis < comparison.actual.rank(); ++axis) {
    if (picture.shape[axis] > 1) longAxes.push_back(axis);
  }
  std::vector<MapMaker> maps{
      {picture.shape, {longAxes.end() - std::min<Index>(std::ssize(longAxes), 2), longAxes.end()}}};
  for (const int axis : longAxes) maps.emplace_back(picture.shape, std::vector{axis});

  Picture::Histogram& histogram = picture.histogram = {0, std::vector<Index>(kBins), std::vector<Index>(kBins)};
  forEachError(comparison, [&](const ElementError& error) {
    if (error.offset == 0 || isWorse(error, picture.worst)) picture.worst = error;
    if (const double size = std::abs(error.actual - error.expected); std::isfinite(size))
      histogram.limit = std::max(histogram.limit, size);
  });
  forEachError(comparison, [&](const ElementError& error) {
    const bool isWrong = error.share > 1;
    picture.wrong += isWrong ? 1 : 0;
    for (MapMaker& map : maps) {
      if (isWrong) map.addWrong(error.offset);
    }
    const double difference = error.actual - error.expected;
    if (!std::isfinite(difference)) return;
    const double place = difference == 0 ? 0 : difference / histogram.limit;
    const Index bin = std::min(static_cast<Index>((place + 1) / 2 * kBins), kBins - 1);
    ++histogram.counts[bin];
    histogram.wrong[bin] += isWrong ? 1 : 0;
  });
  picture.plane = std::move(maps.front()).finish();
  for (MapMaker& map : std::span(maps).subspan(1)) picture.profiles.push_back(std::move(map).finish());
  return picture;
}

std::string describe(const Picture& picture) {
  const auto& [offset, expected, actual, allowed, share] = picture.worst;
  const Index count = elementCount(picture.shape);
  const std::string how = picture.wrong > 0
                              ? fmt::format("{} of {} elements are wrong", picture.wrong, count)
                              : fmt::format("the errors of its {} elements are too large together", count);
  // Enough digits to tell the two apart, and no more than a float32 has if that will do.
  const int digits = fmt::format("{:.9g}", actual) == fmt::format("{:.9g}", expected) ? 17 : 9;
  const auto text = [&](double x) {
    return std::abs(actual - expected) > 1e-4 * std::abs(x) ? fmt::format("{:.6g}", x)
                                                            : fmt::format("{:.{}g}", x, digits);
  };
  return fmt::format("{}; the worst, at {}, is {}, not {}{}", how, toText(indexAt(offset, picture.shape)), text(actual),
                     text(expected),
                     allowed > 1e-30 && std::isfinite(allowed) ? fmt::format(" ± {:.2g}", allowed) : "");
}

std::vector<Origin> originsOf(const std::vector<Site>& sites) {
  std::vector<Origin> origins;
  for (const Site& site : sites) origins.push_back(site.origin);
  return origins;
}

void Layer::describe(const Value& value) {
  if (!value.isTensor()) return;
  dtype = value.tensor().dtype();
  shape = value.tensor().shape();
  elements = value.tensor().size();
}

void Findings::add(Findings more) {
  std::set<std::size_t> blamed;
  for (const Fault& fault : faults) blamed.insert(fault.position);
  for (Fault& fault : more.faults) {
    fault.sample = samples;
    if (blamed.insert(fault.position).second) faults.push_back(std::move(fault));
  }
  std::ranges::stable_sort(faults, {}, &Fault::position);

  std::map<std::string, std::size_t> known;
  for (std::size_t i = 0; i < layers.size(); ++i) known.emplace(layers[i].tensor, i);
  for (Layer& layer : more.layers) {
    const auto found = known.find(layer.tensor);
    found != known.end() ? goldref::add(layers[found->second], layer) : layers.push_back(std::move(layer));
  }
  std::ranges::stable_sort(layers, {}, &Layer::position);

  std::map<std::pair<std::string, std::string>, std::size_t> risky;
  for (std::size_t i = 0; i < risks.size(); ++i) risky.emplace(keyOf(risks[i].node), i);
  for (OverflowRisk& risk : more.risks) {
    const auto found = risky.find(keyOf(risk.node));
    if (found == risky.end()) {
      risks.push_back(std::move(risk));
    } else {
      risks[found->second].sum = std::max(risks[found->second].sum, risk.sum);
    }
  }

  if (samples++ > 0) return;
  unjudged = std::move(more.unjudged);
  unpairedInFirst = std::move(more.unpairedInFirst);
  unpaired = std::move(more.unpaired);
}

}  // namespace goldref
