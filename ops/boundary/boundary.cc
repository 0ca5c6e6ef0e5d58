#include <algorithm>

#include "ops/boundary/nodes.h"
#include "ops/op.h"

namespace goldref {
namespace {

void checkFedTensor(const ValueInfo& declared, const TensorInfo& fed, SymbolTable* symbols) {
  const auto requireFit = [&](bool fits, std::string_view rule) {
    if (fits) return;
    fail(Status::Invalid, rule, "input '{}' must be {}, but is given as {}{}", declared.name, declared.typeText(),
         fed.dtype == DType::Undefined && fed.containers.empty() ? "" : fed.text(),
         fed.hasRank() ? fed.shapeText() : "");
  };
  requireFit(fed.containers.empty() && (fed.dtype == declared.dtype || fed.dtype == DType::Undefined), "input.type");
  if (!declared.shape || !fed.hasRank()) return;
  requireFit(declared.shape->size() == fed.dims().size(), "input.rank");
  for (int axis = 0; const auto& [size, symbol] : *declared.shape) {
    requireFit(fed[axis++].mayBe(size ? *size : Dim()), "input.shape");
  }
  for (int axis = 0; const auto& [size, symbol] : *declared.shape) {
    const Dim given = fed[axis++];
    if (symbol.empty() || symbols == nullptr || !given.isKnown()) continue;
    const auto& [bound, binder] = symbols->try_emplace(symbol, *given, declared.name).first->second;
    require(bound == *given, "input.symbol", "dimension '{}' is {} in input '{}', but {} in input '{}'", symbol, *given,
            declared.name, bound, binder);
  }
}

bool hasRepeats(const Tensor& keys) {
  bool found = false;
  visitDType<kIntegerTypes | DTypeSet{DType::String}>(keys.dtype(), [&]<DType T>(DTypeTag<T>) {
    const auto listed = keys.elements<Storage<T>>();
    std::vector<Storage<T>> sorted(listed.begin(), listed.end());
    std::ranges::sort(sorted);
    found = std::ranges::adjacent_find(sorted) != sorted.end();
  });
  return found;
}

void checkFedMap(const ValueInfo& declared, const Value& fed) {
  const TensorInfo type = TensorInfo::like(fed);
  require(type.keyType == declared.keyType && type.dtype == declared.dtype, "input.type",
          "input '{}' must be {}, but is given as {}", declared.name, declared.typeText(), type.text());
  const auto& [keys, values] = fed.map();
  require(keys.rank() == 1 && keys.shape() == values.shape(), "input.map",
          "input '{}' has keys of shape {} and values of shape {}, but needs one scalar for each key", declared.name,
          toText(keys.shape()), toText(values.shape()));
  require(!hasRepeats(keys), "input.map", "input '{}' has a key twice", declared.name);
}

void checkFedContainer(const ValueInfo& declared, std::span<const Container> containers, const Value& fed) {
  if (containers.empty()) return checkFedTensor(declared, TensorInfo::like(fed), nullptr);
  if (containers.front() == Container::Map) return checkFedMap(declared, fed);
  if (containers.front() == Container::Optional) {
    if (!fed.isNone()) checkFedContainer(declared, containers.subspan(1), fed);
    return;
  }
  require(fed.isSequence(), "input.type", "input '{}' must be {}, but is given as {}", declared.name,
          declared.typeText(), fed.isNone() ? "nothing" : TensorInfo::like(fed).text());
  for (const Value& item : fed.sequence()) checkFedContainer(declared, containers.subspan(1), item);
}

template <int Rank, DType T>
struct OpConst final : ConstNode {
  void eval(Operands& io) const override { io.setOutput(0, value); }
};

template <class Node>
struct PassThrough {
  template <int Rank, DType T>
  struct Op final : Node {
    void eval(Operands& io) const override {
      for (int i = 0; i < io.outputCount(); ++i) io.setOutput(i, io.take(i));
    }
  };
};

}  // namespace

void ConstNode::checkTensorAttributes(Validation& v) const { v.setOutput(0, TensorInfo::holding(value)); }

void PlaceholderNode::checkTensorAttributes(Validation& v) const {
  TensorInfo info = TensorInfo::of(declared);
  if (v.hasInput(0) && declared.containers.empty()) {
    checkFedTensor(declared, v.input(0), &v.symbols());
    info.shape = v.input(0).shape;
    info.constant = v.input(0).constant;
  } else if (v.hasInput(0)) {
    if (const Value* const fed = v.value(0)) checkFedContainer(declared, declared.containers, *fed);
  }
  v.setOutput(0, std::move(info));
}

void IdentityNode::checkTensorAttributes(Validation& v) const {
  require(v.inputCount() == v.outputCount(), "node.outputs", "{} inputs need as many outputs, not {}", v.inputCount(),
          v.outputCount());
  for (int i = 0; i < v.inputCount(); ++i) v.setOutput(i, v.input(i));
}

GOLDREF_INSTANTIATE(ConstNode, OpConst, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(PlaceholderNode, PassThrough<PlaceholderNode>::Op, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(IdentityNode, PassThrough<IdentityNode>::Op, Copied, AnyRank, kAllTypes)

}  // namespace goldref
