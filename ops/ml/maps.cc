// Operators between maps and tensors.
#include "numeric/decimal.h"
#include "ops/cast/nodes.h"
#include "ops/ml/key_index.h"
#include "ops/ml/scores.h"

namespace goldref::ml {
namespace {

// A tensor that has each value at its place, and elsewhere zeros or empty strings.
Tensor placed(const Tensor& values, const Shape& places, Shape shape) {
  Tensor y(values.dtype(), std::move(shape));
  clear(y);
  for (Index i = 0; i < values.size(); ++i) copyElements(Source::of(values, i), Sink::of(y).part({places[i], 1}));
  return y;
}

// Where each key comes in ascending order.
Shape ranksOf(const Shape& keys) {
  Shape sorted = keys;
  std::ranges::sort(sorted);
  Shape ranks;
  for (const Index key : keys) ranks.push_back(std::ranges::lower_bound(sorted, key) - sorted.begin());
  return ranks;
}

template <int Rank, DType T>
struct OpCastMap final : CastMapNode {
  void eval(Operands& io) const override {
    const Value::Map& x = io.value(0).map();
    const Shape places = length ? integersOf(x.keys) : ranksOf(integersOf(x.keys));
    const Index size = length.value_or(x.keys.size());
    for (const Index place : places) {
      require(place >= 0 && place < size, "ml.unknown-key", "key {} is outside [0, {}]", place, size - 1);
    }
    CastNode cast;
    cast.to = to;
    io.setOutput(0, placed(applied(io.workers(), cast, x.values, to, io.findings), places, {size}));
  }
};

template <int Rank, DType T>
struct OpDictVectorizer final : DictVectorizerNode {
  void eval(Operands& io) const override {
    const Value::Map& x = io.value(0).map();
    Shape places(x.keys.size());
    vocabulary->find(Source::of(x.keys), places);
    if (const auto unknown = std::ranges::find(places, vocabulary->size()); unknown != places.end()) {
      fail(Status::Invalid, "ml.unknown-key", "key '{}' is not in the vocabulary",
           decimalOf(Source::of(x.keys), unknown - places.begin()));
    }
    io.setOutput(0, placed(x.values, places, {1, vocabulary->size()}));
  }
};

void requireOneColumnEach(const ZipMapNode& node, const TensorInfo& x) {
  require(checkedRows(x).features.mayBe(node.keys.size()), "ml.features", "input {} needs a column for each of {} keys",
          x.shapeText(), node.keys.size());
}

template <int Rank, DType T>
struct OpZipMap final : ZipMapNode {
  void eval(Operands& io) const override {
    requireOneColumnEach(*this, TensorInfo::like(io.value(0)));
    const Tensor x = asRows(io.input(0));
    Value::Sequence maps;
    for (Index row = 0; row < x.shape()[0]; ++row) {
      Tensor values(x.dtype(), keys.shape());
      copyElements(Source::of(x, row * keys.size()), Sink::of(values));
      maps.emplace_back(Value::Map{keys, std::move(values)});
    }
    io.setOutput(0, std::move(maps));
  }
};

}  // namespace

void CastMapNode::checkTensorAttributes(Validation& v) const {
  v.leaveShapesToEval();
  require(length.value_or(0) >= 0, "attribute.value", "max_map is {}, but must not be negative", length.value_or(0));
  v.setOutput(0, to, Dims{length ? *length : Dim()});
}

void DictVectorizerNode::checkTensorAttributes(Validation& v) const {
  v.leaveShapesToEval();
  const TensorInfo& x = v.input(0);
  require(x.keyType == DType::Undefined || x.keyType == vocabulary->dtype(), "ml.key-type",
          "the input is {}, but the vocabulary is {}", x.text(), vocabulary->dtype());
  v.setOutput(0, x.dtype, Dims{1, vocabulary->size()});
}

void ZipMapNode::checkTensorAttributes(Validation& v) const {
  v.leaveShapesToEval();
  requireOneColumnEach(*this, v.input(0));
  TensorInfo maps(DType::Float32);
  maps.containers = {Container::Sequence, Container::Map};
  maps.keyType = keys.dtype();
  v.setOutput(0, maps);
}

void ZipMapNode::setKeys(Tensor distinct) {
  keys = std::move(distinct);
  Shape lastPlaces(keys.size());
  KeyIndex(keys).find(Source::of(keys), lastPlaces);
  for (Index i = 0; i < keys.size(); ++i) {
    if (lastPlaces[i] == i) continue;
    fail(Status::Invalid, "ml.repeated-key", "key '{}' is listed twice", decimalOf(Source::of(keys), i));
  }
}

GOLDREF_INSTANTIATE(CastMapNode, OpCastMap, RoundedOnce, AnyRank, DTypeSet{DType::Float32, DType::String})
GOLDREF_INSTANTIATE(DictVectorizerNode, OpDictVectorizer, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(ZipMapNode, OpZipMap, Copied, AnyRank, kAllTypes)

}  // namespace goldref::ml
