// Each element of the image gathers the elements of the blocks that cover it.
#include <algorithm>

#include "numeric/arithmetic.h"
#include "numeric/convert.h"
#include "numeric/rounding.h"
#include "ops/indexing/parts.h"
#include "ops/op.h"
#include "ops/window/nodes.h"

namespace goldref {
namespace {

// For each coordinate of one axis, the share that the axis has in the offsets of its terms.
using Cover = std::vector<std::vector<Index>>;

Cover coverOf(const WindowAxis& axis, Index tapStride, Index blockStride) {
  Cover cover(axis.input);
  for (Index tap = 0; tap < axis.kernel; ++tap) {
    for (Index block = 0; block < axis.output; ++block) {
      const Index at = axis.sourceOf(block, tap);
      if (at >= 0 && at < axis.input) cover[at].push_back(tap * tapStride + block * blockStride);
    }
  }
  return cover;
}

// The terms of a chunk of the image, in rows as long as the chunk. Where an element has fewer terms, they are zero.
class Terms {
 public:
  Terms(std::span<const Cover> covers, Range chunk, DType dtype) : width_(chunk.count), offsets_(width_, kMissing) {
    Shape place(covers.size());
    Index rest = chunk.begin;
    for (std::size_t axis = covers.size(); axis-- > 0; rest /= std::ssize(covers[axis]))
      place[axis] = rest % std::ssize(covers[axis]);
    for (Index i = 0; i < width_; ++i) {
      next_ = i;
      add(covers, place, 0);
      for (std::size_t axis = covers.size(); axis-- > 0;) {
        if (++place[axis] < std::ssize(covers[axis])) break;
        place[axis] = 0;
      }
    }
    for (Index i = 0; i < std::ssize(offsets_); ++i) {
      if (offsets_[i] != kMissing) continue;
      missing_.push_back(i);
      offsets_[i] = 0;
    }
    values_ = Tensor(dtype, {std::ssize(offsets_)});
  }

  void gather(const void* channel) {
    copyElements({values_.dtype(), channel, 1, offsets_.data()}, Sink::of(values_));
    visitWidth(values_.dtype(), [&]<class E>(std::type_identity<E>) {
      for (const Index i : missing_) values_.elements<E>()[i] = E{};
    });
  }

  [[nodiscard]] Index size() const { return values_.size() / width_; }
  [[nodiscard]] Source operator[](Index term) const { return Source::of(values_, term * width_); }

 private:
  static constexpr Index kMissing = -1;

  void add(std::span<const Cover> covers, std::span<const Index> place, Index outer) {
    for (const Index offset : covers.front()[place.front()]) {
      if (covers.size() > 1) {
        add(covers.subspan(1), place.subspan(1), outer + offset);
        continue;
      }
      if (next_ >= std::ssize(offsets_)) offsets_.resize(offsets_.size() + width_, kMissing);
      offsets_[next_] = outer + offset;
      next_ += width_;
    }
  }

  Index width_;
  Index next_ = 0;
  std::vector<Index> offsets_;  // within one channel
  std::vector<Index> missing_;
  Tensor values_;
};

// A sum of floats is exact at a high enough precision. It starts from the +0 of an empty image.
void addUp(const Terms& terms, const Sink& out, bool isBool) {
  if (kFloatTypes.contains(out.dtype)) {
    return roundOnce(out, [&]<class R>() {
      return [&](Range range) {
        return sumAcross<R>(terms.size(), [&](Index term) { return R::load(terms[term], range); }) + 0;
      };
    });
  }
  copyElements(terms[0], out);
  for (Index term = 1; term < terms.size(); ++term)
    combine(isBool ? Arithmetic::Max : Arithmetic::Add, {out.dtype, out.data}, terms[term], out);
}

void col2Im(const Col2ImNode& node, Operands& io) {
  const Tensor& x = io.input(0);
  Tensor& y = io.output(0);
  if (x.size() == 0) return clear(y);
  const Shape kernel = integersOf(io.input(2));
  const bool isBool = x.dtype() == DType::Bool;
  const DType dtype = isBool ? DType::UInt8 : partTypeOf(x.dtype());
  const Index parts = hasTwoParts(x.dtype()) ? 2 : 1;

  std::vector<Cover> covers(kernel.size());
  Index blockStride = parts;
  Index tapStride = parts * x.shape()[2];
  for (std::size_t i = kernel.size(); i-- > 0;) {
    const WindowAxis axis = node.window.resolve(i, y.shape()[2 + i], kernel[i]);
    covers[i] = coverOf(axis, tapStride, blockStride);
    tapStride *= axis.kernel;
    blockStride *= axis.output;
  }
  if (parts == 2) covers.push_back({{0}, {1}});

  const Index channels = y.shape()[0] * y.shape()[1];
  const Index size = x.size() / channels;
  const Index positions = y.size() / channels * parts;
  const Index chunks = ceilDivide(positions, kChunk);
  io.workers().share(chunks, 4 * static_cast<double>(x.size() + y.size()) / static_cast<double>(chunks),
                     [&](Range range) {
                       for (Index first = range.begin * kChunk; first < range.end() * kChunk; first += kChunk) {
                         const Index count = std::min(kChunk, positions - first);
                         Terms terms(covers, {first, count}, dtype);
                         for (Index channel = 0; channel < channels; ++channel) {
                           terms.gather(Source::of(x, channel * size).data);
                           addUp(terms, Sink{dtype, y.data()}.part({channel * positions + first, count}), isBool);
                         }
                       }
                     });
}

template <int Rank, DType T>
struct OpCol2Im final : Col2ImNode {
  void eval(Operands& io) const override { col2Im(*this, io); }
};

void requireNoOverlap(const Window& window, const Shape& image, const Shape& kernel) {
  std::size_t terms = 1;
  for (std::size_t i = 0; i < image.size(); ++i) {
    std::size_t most = 0;
    for (const auto& offsets : coverOf(window.resolve(i, image[i], kernel[i]), 0, 0))
      most = std::max(most, offsets.size());
    terms = std::min<std::size_t>(terms * most, 2);
  }
  require(terms < 2, "type.arithmetic", "blocks of shape {} overlap, and strings cannot be added", toText(kernel));
}

}  // namespace

void Col2ImNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  require(x.mayHaveRank(3), "col2im.shape", "the input must be [N, C x block, blocks], but has shape {}",
          x.shapeText());
  const Dims xDims = x.shape.value_or(Dims(3));
  const Dim imageRank = checkedListLength(v.input(1), "image_shape");
  const Dim blockRank = checkedListLength(v.input(2), "block_shape");
  const Dim rank = imageRank.orElse(blockRank);
  require(imageRank.mayBe(blockRank) && *rank.orElse(2) >= 2, "col2im.shape",
          "image_shape and block_shape must have one length of at least 2, not {} and {}", imageRank.text(),
          blockRank.text());
  const std::optional<Shape> image = v.integers(1);
  const std::optional<Shape> kernel = v.integers(2);
  std::optional<Dims> shape = unknownDims(rank + 2);
  if (!shape) return v.setOutput(0, x.dtype);

  if (image) {
    require(std::ranges::min(*image) >= 0, "shape.negative", "image_shape {} has a negative entry", toText(*image));
    std::ranges::copy(*image, shape->begin() + 2);
  }
  if (kernel) requireList(*kernel, "block_shape", *rank, 1);
  const Dims kernelDims = kernel ? dimsOf(*kernel) : Dims(*rank);
  const Dims windows = window.checkedOutputShape(*shape, kernelDims);
  const Dim blocks = productOf(std::span(windows).subspan(2));
  require(blocks.mayBe(xDims[2]), "col2im.blocks", "the input has {} blocks, but the image takes {}", xDims[2].text(),
          blocks.text());
  shape->front() = xDims[0];
  if (const Dim taps = productOf(kernelDims); taps.isKnown() && xDims[1].isKnown()) {
    require(*xDims[1] % *taps == 0, "col2im.blocks", "the input's {} rows do not split into blocks of shape {}",
            *xDims[1], toText(kernelDims));
    (*shape)[1] = *xDims[1] / *taps;
  }
  v.setOutput(0, x.dtype, shape);
  if (x.dtype == DType::String && image && kernel && *productOf(xDims).orElse(0) > 0)
    requireNoOverlap(window, *image, *kernel);
}

GOLDREF_INSTANTIATE(Col2ImNode, OpCol2Im, RoundedOnce, AnyRank,
                    kNumberTypes | DTypeSet{DType::Bool, DType::Complex64, DType::Complex128, DType::String})

}  // namespace goldref
