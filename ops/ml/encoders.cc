// Operators that look each element up in a list.
#include <array>

#include "numeric/balls.h"
#include "numeric/convert.h"
#include "numeric/decimal.h"
#include "ops/ml/key_index.h"
#include "ops/ml/nodes.h"
#include "ops/op.h"

namespace goldref::ml {
namespace {

constexpr double kCyclesPerLookup = 30;

const LookupNode::Dictionary& dictionaryFor(const LookupNode& node, DType input) {
  const auto found = std::ranges::find(node.dictionaries, input, [](const auto& d) { return d.keys->dtype(); });
  require(found != node.dictionaries.end(), "ml.key-type", "the input is {}, but the keys are {}", input,
          node.dictionaries.front().keys->dtype());
  return *found;
}

template <int Rank, DType T>
struct OpLookup final : LookupNode {
  void eval(Operands& io) const override {
    const Tensor& x = io.input(0);
    const Sink y = Sink::of(io.output(0));
    const Dictionary& dictionary = dictionaryFor(*this, x.dtype());
    io.workers().share(x.size(), kCyclesPerLookup, [&](Range part) {
      std::array<Index, kChunk> places;
      for (const Range chunk : chunksOf(part, kChunk)) {
        dictionary.keys->find(Source::of(x, chunk.begin), std::span(places).first(chunk.count));
        copyElements({y.dtype, dictionary.values.data(), 1, places.data()}, y.part(chunk));
      }
    });
  }
};

// Calls use(i, place) for a range of the elements. Floats are truncated; one that no int64 holds is in no category.
template <class Use>
void forEachCategory(const KeyIndex& categories, const Tensor& x, Range range, const Use& use) {
  std::array<Index, kChunk> integers;
  std::array<Index, kChunk> places;
  for (const Range chunk : chunksOf(range, kChunk)) {
    const Source items = Source::of(x, chunk.begin);
    const bool isText = x.dtype() == DType::String;
    const bool someAreUnfit = !isText && convert(items, {DType::Int64, integers.data(), chunk.count});
    categories.find(isText ? items : Source{DType::Int64, integers.data()}, std::span(places).first(chunk.count));
    for (Index i = 0; i < chunk.count; ++i) {
      const bool isUnfit = someAreUnfit && convert(items.from(i), {DType::Int64, integers.data(), 1});
      use(chunk.begin + i, isUnfit ? categories.size() : places[i]);
    }
  }
}

template <int Rank, DType T>
struct OpOneHotEncoder final : OneHotEncoderNode {
  void eval(Operands& io) const override {
    const std::span y = io.output(0).elements<float>();
    const Index width = categories->size();
    io.workers().share(io.input(0).size(), kCyclesPerLookup + static_cast<double>(width), [&](Range part) {
      std::ranges::fill(y.subspan(part.begin * width, part.count * width), 0.0F);
      forEachCategory(*categories, io.input(0), part, [&](Index i, Index place) {
        if (place < width) y[i * width + place] = 1;
      });
    });
  }
};

}  // namespace

void LookupNode::addDictionary(std::shared_ptr<const KeyIndex> keys, const Tensor& values, const Tensor& fallback) {
  require(keys->size() == values.size(), "ml.length", "there are {} keys, but {} values", keys->size(), values.size());
  require(fallback.dtype() == values.dtype() && fallback.size() == 1, "ml.default",
          "the default is {}{}, but must be one {}", fallback.dtype(), toText(fallback.shape()), values.dtype());
  Tensor all(values.dtype(), {values.size() + 1});
  copyElements(Source::of(values), Sink::of(all).part({0, values.size()}));
  copyElements(Source::of(fallback), Sink::of(all).part({values.size(), 1}));
  dictionaries.push_back({std::move(keys), std::move(all)});
}

void LookupNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  v.setOutput(0, x.dtype == DType::Undefined ? x.dtype : dictionaryFor(*this, x.dtype).values.dtype(), x.shape);
}

void OneHotEncoderNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  require(x.dtype == DType::Undefined || (x.dtype == DType::String) == (categories->dtype() == DType::String),
          "ml.key-type", "the input is {}, but the categories are {}", x.dtype, categories->dtype());
  if (const Value* const known = allowsUnknown ? nullptr : v.value(0)) {
    const Tensor& items = known->tensor();
    forEachCategory(*categories, items, {0, items.size()}, [&](Index i, Index place) {
      if (place < categories->size()) return;
      fail(Status::Invalid, "ml.unknown-key", "element {} ({}) is in no category, and zeros is 0", i,
           decimalOf(Source::of(items), i));
    });
  }
  std::optional<Dims> shape = x.shape;
  if (shape) shape->emplace_back(categories->size());
  v.setOutput(0, DType::Float32, shape);
}

GOLDREF_INSTANTIATE(LookupNode, OpLookup, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(OneHotEncoderNode, OpOneHotEncoder, Exact, AnyRank, kFeatureTypes | DTypeSet{DType::String})

}  // namespace goldref::ml
