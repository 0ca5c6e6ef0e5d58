// Comparisons, Boolean operators and selection.
#include <array>
#include <functional>

#include "numeric/balls.h"
#include "numeric/convert.h"
#include "ops/elementwise/broadcast.h"

namespace goldref {
namespace {

template <class Holds, class E>
void compare(Sources in, const Sink& out) {
  const E* const a = &in[0].at<E>(0);
  const E* const b = &in[1].at<E>(0);
  for (Index i = 0; i < out.count; ++i) out.at<bool>(i) = Holds()(a[i * in[0].stride], b[i * in[1].stride]);
}

template <class Holds>
void compareFloats(Sources in, const Sink& out) {
  std::array<double, kChunk> a;
  std::array<double, kChunk> b;
  for (const Range chunk : chunksOf({0, out.count}, kChunk)) {
    widen(in[0].from(chunk.begin), chunk.count, a.data());
    widen(in[1].from(chunk.begin), chunk.count, b.data());
    std::transform(a.begin(), a.begin() + chunk.count, b.begin(), &out.at<bool>(chunk.begin), Holds());
  }
}

template <class Node, class Holds>
struct Predicate {
  template <int Rank, DType T>
  struct Op final : Node {
    void eval(Operands& io) const override {
      if constexpr (kFloatTypes.contains(T)) {
        forEachBroadcastRun(*this, io, 1, &compareFloats<Holds>);
      } else {
        forEachBroadcastRun(*this, io, 1, &compare<Holds, Storage<T>>);
      }
    }
  };
};

template <int Rank, DType T>
struct OpWhere final : WhereNode {
  void eval(Operands& io) const override {
    visitWidth(io.input(1).dtype(), [&]<class E>(std::type_identity<E>) {
      forEachBroadcastRun(*this, io, 2, [](Sources in, const Sink& out) {
        for (Index i = 0; i < out.count; ++i) out.at<E>(i) = in[in[0].at<bool>(i) ? 1 : 2].at<E>(i);
      });
    });
  }
};

constexpr DTypeSet kBool{DType::Bool};

}  // namespace

GOLDREF_INSTANTIATE(AndNode, Predicate<AndNode, std::logical_and<>>::Op, Exact, AnyRank, kBool)
GOLDREF_INSTANTIATE(OrNode, Predicate<OrNode, std::logical_or<>>::Op, Exact, AnyRank, kBool)
GOLDREF_INSTANTIATE(XorNode, Predicate<XorNode, std::not_equal_to<>>::Op, Exact, AnyRank, kBool)
GOLDREF_INSTANTIATE(EqualNode, Predicate<EqualNode, std::equal_to<>>::Op, Exact, AnyRank,
                    kNumberTypes | DTypeSet{DType::Bool, DType::String})
GOLDREF_INSTANTIATE(GreaterNode, Predicate<GreaterNode, std::greater<>>::Op, Exact, AnyRank, kNumberTypes)
GOLDREF_INSTANTIATE(GreaterOrEqualNode, Predicate<GreaterOrEqualNode, std::greater_equal<>>::Op, Exact, AnyRank,
                    kNumberTypes)
GOLDREF_INSTANTIATE(LessNode, Predicate<LessNode, std::less<>>::Op, Exact, AnyRank, kNumberTypes)
GOLDREF_INSTANTIATE(LessOrEqualNode, Predicate<LessOrEqualNode, std::less_equal<>>::Op, Exact, AnyRank, kNumberTypes)
GOLDREF_INSTANTIATE(WhereNode, OpWhere, Copied, AnyRank, kAllTypes)

}  // namespace goldref
