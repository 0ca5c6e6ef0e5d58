// Arithmetic on broadcast inputs.
#include "numeric/arithmetic.h"

#include <cmath>
#include <utility>

#include "numeric/convert.h"
#include "numeric/rounding.h"
#include "ops/elementwise/broadcast.h"

namespace goldref {
namespace {

// Applies the operation from left to right. One input is combined with itself, which only Min and Max allow.
void combineAll(Arithmetic operation, const BroadcastNode& node, Operands& io) {
  forEachBroadcastRun(node, io, 0.5, [&](Sources in, const Sink& out) {
    combine(operation, in.front(), in.back(), out);
    for (std::size_t i = 1; i + 1 < in.size(); ++i) combine(operation, {out.dtype, out.data}, in[i], out);
  });
}

// Reports the first output element whose two inputs are `undefined`.
void reportFirst(const BroadcastNode& node, Operands& io, FunctionRef<bool(double, double)> undefined,
                 std::string_view rule, std::string_view what) {
  Index done = 0;
  forEachBroadcastRun(Workers::callerOnly(), alignedInputs(node, io), io.output(0), 0,
                      [&](Sources in, const Sink& out) {
                        std::array<double, kChunk> a;
                        std::array<double, kChunk> b;
                        for (const Range chunk : chunksOf({0, out.count}, kChunk)) {
                          widen(in[0].from(chunk.begin), chunk.count, a.data());
                          widen(in[1].from(chunk.begin), chunk.count, b.data());
                          for (Index i = 0; i < chunk.count && io.findings.empty(); ++i) {
                            if (undefined(a[i], b[i]))
                              io.reportUnpredictable(rule, fmt::format("element {} {}", done + i, what));
                          }
                          done += chunk.count;
                        }
                      });
}

void reportDivisionByZero(const BroadcastNode& node, Operands& io) {
  reportFirst(node, io, [](double, double b) { return b == 0; }, "div.zero", "divides by zero, and is set to 0");
}

template <class Node, Arithmetic Operation>
struct Combined {
  template <int Rank, DType T>
  struct Op final : Node {
    void eval(Operands& io) const override {
      combineAll(Operation, *this, io);
      if (Operation == Arithmetic::Divide && kIntegerTypes.contains(T)) reportDivisionByZero(*this, io);
    }
  };
};

// The sum is exact at a high enough precision, and the one division comes last.
void sumAll(const BroadcastNode& node, Operands& io, int divisor) {
  forEachBroadcastRun(node, io, io.inputCount(), [&](Sources in, const Sink& out) {
    if (in.size() == 2 && divisor == 1) return combine(Arithmetic::Add, in[0], in[1], out);
    roundOnce(out, [&]<class R>() {
      return [&](Range range) {
        const R sum = sumAcross<R>(std::ssize(in), [&](Index i) { return R::load(in[i], range); });
        return divisor == 1 ? sum : sum / divisor;
      };
    });
  });
}

template <int Rank, DType T>
struct OpSum final : SumNode {
  void eval(Operands& io) const override { sumAll(*this, io, 1); }
};

template <int Rank, DType T>
struct OpMean final : MeanNode {
  void eval(Operands& io) const override { sumAll(*this, io, io.inputCount()); }
};

// fmod is exact in every libm. Only the addition rounds, and rounding a sum twice is harmless, as in combine.
double floatRemainder(double a, double b, bool truncates) {
  const double rest = std::fmod(a, b);
  if (truncates) return rest;
  if (rest == 0) return std::copysign(0.0, b);
  return (rest < 0) == (b < 0) ? rest : rest + b;
}

template <class Integer>
Integer integerRemainder(Integer a, Integer b, bool truncates) {
  if (b == 0 || std::cmp_equal(b, -1)) return 0;
  const auto rest = static_cast<Integer>(a % b);
  return truncates || rest == 0 || (rest > 0) == (b > 0) ? rest : static_cast<Integer>(rest + b);
}

template <int Rank, DType T>
struct OpMod final : ModNode {
  void eval(Operands& io) const override {
    using E = Storage<T>;
    forEachBroadcastRun(*this, io, 20, [&](Sources in, const Sink& out) {
      if constexpr (kFloatTypes.contains(T)) {
        zipDoubles(in, out, [&](std::span<double> a, const double* b) {
          for (double& x : a) x = floatRemainder(x, *b++, truncates);
        });
      } else {
        zipIntegers<E>(in, out, [&](E a, E b) { return integerRemainder(a, b, truncates); });
      }
    });
    if (kIntegerTypes.contains(T)) reportDivisionByZero(*this, io);
  }
};

// MPFR recognises every power that is exact.
void realPower(Sources in, const Sink& out) {
  roundEach(out, [](const auto& x, const auto& y) { return pow(x, y); }, in[0], in[1]);
}

// Wraps. A negative exponent gives the truncated reciprocal, and 0 for a base of 0.
void wholePower(Sources in, const Sink& out) {
  for (Index i = 0; i < out.count; ++i) {
    std::uint64_t base = 0;
    std::uint64_t exponent = 0;
    convert(in[0].from(i), {DType::UInt64, &base, 1});
    convert(in[1].from(i), {DType::UInt64, &exponent, 1});
    std::uint64_t power = widened(in[1], i) < 0 && std::abs(widened(in[0], i)) != 1 ? 0 : 1;
    for (; exponent != 0; exponent /= 2, base *= base) power *= exponent % 2 == 1 ? base : 1;
    convert({DType::UInt64, &power}, out.part({i, 1}));
  }
}

void reportUndefinedPower(const PowNode& node, Operands& io) {
  const bool isWhole = kIntegerTypes.contains(io.input(1).dtype());
  const auto undefined = [&](double x, double y) {
    if (isWhole) return x == 0 && y < 0;
    double power = 0;
    std::int64_t converted = 0;
    realPower(std::array{Source{DType::Float64, &x}, Source{DType::Float64, &y}}, {DType::Float64, &power, 1});
    return convert({DType::Float64, &power}, {io.input(0).dtype(), &converted, 1}).has_value();
  };
  reportFirst(node, io, undefined, "pow.range", "has no value in the integer type");
}

template <int Rank, DType T>
struct OpPow final : PowNode {
  void eval(Operands& io) const override {
    const bool isWhole = kIntegerTypes.contains(T) && kIntegerTypes.contains(io.input(1).dtype());
    forEachBroadcastRun(*this, io, 8,
                        [&](Sources in, const Sink& out) { (isWhole ? wholePower : realPower)(in, out); });
    if (kIntegerTypes.contains(T)) reportUndefinedPower(*this, io);
  }
};

using enum Arithmetic;

}  // namespace

void ModNode::checkTensorAttributes(Validation& v) const {
  require(truncates || mayFloorFloats || !kFloatTypes.contains(v.input(0).dtype), "mod.float",
          "this version needs fmod = 1 for {}", v.input(0).dtype);
  BroadcastNode::checkTensorAttributes(v);
}

GOLDREF_INSTANTIATE(AddNode, Combined<AddNode, Add>::Op, RoundedOnce, AnyRank, kNumberTypes)
GOLDREF_INSTANTIATE(DivNode, Combined<DivNode, Divide>::Op, RoundedOnce, AnyRank, kNumberTypes)
GOLDREF_INSTANTIATE(MaxNode, Combined<MaxNode, Max>::Op, Exact, AnyRank, kNumberTypes)
GOLDREF_INSTANTIATE(MeanNode, OpMean, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(MinNode, Combined<MinNode, Min>::Op, Exact, AnyRank, kNumberTypes)
GOLDREF_INSTANTIATE(ModNode, OpMod, RoundedOnce, AnyRank, kNumberTypes)
GOLDREF_INSTANTIATE(MulNode, Combined<MulNode, Multiply>::Op, RoundedOnce, AnyRank, kNumberTypes)
GOLDREF_INSTANTIATE(PowNode, OpPow, RoundedOnce, AnyRank, kFloatTypes | DTypeSet{DType::Int32, DType::Int64})
GOLDREF_INSTANTIATE(SubNode, Combined<SubNode, Subtract>::Op, RoundedOnce, AnyRank, kNumberTypes)
GOLDREF_INSTANTIATE(SumNode, OpSum, RoundedOnce, AnyRank, kFloatTypes)

}  // namespace goldref
