#include "ops/image/stencils.h"

#include <array>
#include <cmath>

#include "numeric/balls.h"
#include "numeric/convert.h"
#include "ops/indexing/parts.h"

namespace goldref {
namespace {

// Several planes share the reading of each tap, and their sums do not wait for one another.
constexpr Index kPlanesAtOnce = 4;

template <Index Planes, class Element>
void sumTaps(const Stencils& stencils, const Element* elements, Index stride, double* out) {
  const Index count = stencils.size();
  for (Index i = 0; i < count; ++i) {
    std::array<double, Planes> sums{};
    for (const Tap& tap : stencils[i]) {
      for (Index plane = 0; plane < Planes; ++plane) sums[plane] += tap.weight * elements[plane * stride + tap.offset];
    }
    for (Index plane = 0; plane < Planes; ++plane) out[plane * count + i] = sums[plane];
  }
}

template <Index Planes>
void sumTaps(const Stencils& stencils, const Source& elements, Index stride, double* out) {
  if (elements.dtype == DType::Float32) {
    sumTaps<Planes>(stencils, static_cast<const float*>(elements.data), stride, out);
  } else {
    sumTaps<Planes>(stencils, static_cast<const double*>(elements.data), stride, out);
  }
}

}  // namespace

void Stencils::clear() {
  taps_.clear();
  starts_.resize(1);
}

void Stencils::add(std::span<const Tap> taps) {
  for (const Tap& tap : taps) taps_.push_back(tap);
  starts_.push_back(std::ssize(taps_));
}

void Stencils::addProduct(std::span<const Taps> axes) {
  const auto extend = [&](const auto& self, std::size_t axis, Tap outer) -> void {
    for (const Tap& tap : axes[axis]) {
      const Tap both{outer.offset + tap.offset, outer.weight * tap.weight};
      if (axis + 1 == axes.size()) {
        taps_.push_back(both);
      } else {
        self(self, axis + 1, both);
      }
    }
  };
  extend(extend, 0, {0, 1});
  starts_.push_back(std::ssize(taps_));
}

void Stencils::apply(const Source& elements, double* out) const { sumTaps<1>(*this, elements, 0, out); }

void Stencils::applyToPlanes(const Source& first, Index stride, Index planes,
                             FunctionRef<void(Index, double*)> take) const {
  std::vector<double> outputs(kPlanesAtOnce * size());
  for (const Range some : chunksOf({0, planes}, kPlanesAtOnce)) {
    if (some.count == kPlanesAtOnce)
      sumTaps<kPlanesAtOnce>(*this, first.shifted(some.begin * stride), stride, outputs.data());
    for (Index i = 0; i < some.count; ++i) {
      if (some.count < kPlanesAtOnce) apply(first.shifted((some.begin + i) * stride), &outputs[i * size()]);
      take(some.begin + i, &outputs[i * size()]);
    }
  }
}

void readDoubles(const Source& source, Index count, double* out) {
  if (source.dtype == DType::Int64 || source.dtype == DType::UInt64) {
    convert(source, {DType::Float64, out, count});
  } else {
    widen(source, count, out);
  }
}

Tensor asFloats(const Workers& workers, const Tensor& x) {
  if (x.dtype() == DType::Float32 || x.dtype() == DType::Float64) return x;
  Tensor floats(bytesOf(x.dtype()) <= 2 ? DType::Float32 : DType::Float64, x.shape());
  workers.share(x.size(), 2, [&](Range range) { convert(Source::of(x, range.begin), Sink::of(floats).part(range)); });
  return floats;
}

Tensor partsOf(const Tensor& x) {
  Shape shape = x.shape();
  shape.push_back(2);
  return Tensor::view(partTypeOf(x.dtype()), shape, x.data());
}

void requireBlendable(DType dtype, Interpolation interpolation) {
  require(dtype != DType::String || interpolation == Interpolation::Nearest, "type.arithmetic",
          "strings cannot be interpolated: only the mode 'nearest' applies to them");
}

void reportLostCoordinates(Operands& io, const Tensor& coordinates, std::string_view name, bool allowsInfinity) {
  std::array<double, kChunk> values;
  for (const Range chunk : chunksOf({0, coordinates.size()}, kChunk)) {
    widen(Source::of(coordinates, chunk.begin), chunk.count, values.data());
    for (Index i = 0; i < chunk.count; ++i) {
      if (std::isfinite(values[i]) || (allowsInfinity && std::isinf(values[i]))) continue;
      return io.reportUnpredictable("sample.coordinate",
                                    fmt::format("element {} of '{}' is {}, which is no place; its samples are set to 0",
                                                chunk.begin + i, name, values[i]));
    }
  }
}

}  // namespace goldref
