#include "graph/types.h"
#include "ops/op.h"
#include "ops/sequence/nodes.h"
#include "ops/sequence/parts.h"

namespace goldref {
namespace {

template <int Rank, DType T>
struct OpOptional final : OptionalNode {
  void eval(Operands& io) const override { io.setOutput(0, io.hasInput(0) ? io.take(0) : Value()); }
};

template <int Rank, DType T>
struct OpOptionalHasElement final : OptionalHasElementNode {
  void eval(Operands& io) const override { io.setOutput(0, truthTensor(io.hasInput(0) && !io.value(0).isNone())); }
};

template <int Rank, DType T>
struct OpOptionalGetElement final : OptionalGetElementNode {
  void eval(Operands& io) const override {
    require(!io.value(0).isNone(), "optional.empty", "the optional has no element");
    io.setOutput(0, io.take(0));
  }
};

}  // namespace

void OptionalNode::checkTensorAttributes(Validation& v) const {
  v.leaveShapesToEval();
  const TensorInfo stated = element.value_or(TensorInfo());
  require(v.hasInput(0) || stated.dtype != DType::Undefined, "optional.type",
          "an optional without an input needs the attribute 'type', with an element type");
  const TensorInfo& held = v.hasInput(0) ? v.input(0) : stated;
  require(mayBeSameType(stated, held), "optional.type", "the input is {}, but the attribute 'type' says {}",
          held.text(), stated.text());
  v.setOutput(0, held.dtype != DType::Undefined ? wrappedIn(Container::Optional, held) : TensorInfo());
}

void OptionalHasElementNode::checkTensorAttributes(Validation& v) const {
  v.leaveShapesToEval();
  v.setOutput(0, DType::Bool, Dims());
}

void OptionalGetElementNode::checkTensorAttributes(Validation& v) const {
  v.leaveShapesToEval();
  const TensorInfo& x = v.input(0);
  v.setOutput(0, x.containers.empty() ? x : unwrappedFrom(Container::Optional, x));
}

GOLDREF_INSTANTIATE(OptionalGetElementNode, OpOptionalGetElement, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(OptionalHasElementNode, OpOptionalHasElement, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(OptionalNode, OpOptional, Copied, AnyRank, kAllTypes)

}  // namespace goldref
