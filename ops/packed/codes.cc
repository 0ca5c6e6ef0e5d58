// Pack and Unpack.
#include <algorithm>
#include <bit>

#include "ops/op.h"
#include "ops/packed/nodes.h"

namespace goldref {
namespace {

constexpr DTypeSet kWordTypes = {DType::UInt8, DType::UInt32};

int groupBitsOf(const PackingNode& node) { return std::bit_width(static_cast<std::uint64_t>(node.groupLimit - 1)); }

Index wordsFor(const PackingNode& node, Index codes, DType wordType) {
  return ceilDivide(checkedMultiply(ceilDivide(codes, node.groupSize), groupBitsOf(node)), bitWidth(wordType));
}

// One row of words, as numbers of fewer than 64 bits.
template <class Word>
struct BitRow {
  static constexpr int kWordBits = 8 * sizeof(Word);

  [[nodiscard]] std::uint64_t read(Index i) const {
    std::uint64_t number = 0;
    forEachWord(i, [&](Word word, int shift, int done) { number |= std::uint64_t{word} >> shift << done; });
    return number & ((std::uint64_t{1} << numberBits) - 1);
  }

  // Over zeros.
  void write(Index i, std::uint64_t number) const {
    forEachWord(i, [&](Word& word, int shift, int done) { word |= static_cast<Word>(number >> done << shift); });
  }

  // Calls visit(word, where the number's bits start in it, how many came before).
  template <class Visit>
  void forEachWord(Index i, const Visit& visit) const {
    for (int done = 0; done < numberBits;) {
      const Index bit = i * numberBits + done;
      const auto shift = static_cast<int>(bit % kWordBits);
      visit(first[bit / kWordBits * step], shift, done);
      done += kWordBits - shift;
    }
  }

  Word* first;
  Index step;
  int numberBits;
};

// Where the codes of one group lie. The last of a row may be short.
struct Digits {
  [[nodiscard]] Index operator[](Index i) const { return first + i * step; }

  Index first;
  Index step;
  Index count;
};

// Calls visit(row, the group's number in it, its digits). `words` must not be empty. It is const unless it is written.
template <class Words, class Visit>
void forEachGroup(const PackingNode& node, const Workers& workers, Words& words, Index codesPerRow,
                  const Visit& visit) {
  const int axis = wrapAxis(node.axis, words.rank());
  const AxisSplit split = splitAround(words.shape(), axis, axis + 1);
  visitDType<kWordTypes>(words.dtype(), [&]<DType T>(DTypeTag<T>) {
    const std::span all = words.template elements<Storage<T>>();
    workers.share(split.outer * split.inner, 10 * static_cast<double>(codesPerRow), [&](Range rows) {
      for (Index i = rows.begin; i < rows.end(); ++i) {
        const auto startIn = [&](Index length) { return i / split.inner * length * split.inner + i % split.inner; };
        const BitRow row{&all[startIn(split.length)], split.inner, groupBitsOf(node)};
        const Index start = startIn(codesPerRow);
        for (Index group = 0; const Range codes : chunksOf({0, codesPerRow}, node.groupSize))
          visit(row, group++, Digits{start + codes.begin * split.inner, split.inner, codes.count});
      }
    });
  });
}

template <int Rank, DType T>
struct OpPack final : PackNode {
  void eval(Operands& io) const override {
    const Tensor& x = io.input(0);
    const std::span codes = x.elements<std::uint8_t>();
    clear(io.output(0));
    forEachGroup(*this, io.workers(), io.output(0), x.shape()[wrapAxis(axis, x.rank())],
                 [&](const auto& row, Index group, const Digits& digits) {
                   std::uint64_t number = 0;
                   for (Index i = digits.count; i-- > 0;) number = number * radix + codes[digits[i]];
                   row.write(group, number);
                 });
  }
};

void unpack(const UnpackNode& node, Operands& io) {
  const std::span codes = io.output(0).elements<std::uint8_t>();
  forEachGroup(node, io.workers(), io.input(0), integersOf(io.input(1)).front(),
               [&](const auto& row, Index group, const Digits& digits) {
                 std::uint64_t number = row.read(group);
                 for (Index i = 0; i < digits.count; ++i, number /= node.radix) codes[digits[i]] = number % node.radix;
               });
}

template <int Rank, DType T>
struct OpUnpack final : UnpackNode {
  void eval(Operands& io) const override { unpack(*this, io); }
};

void checkGroups(const UnpackNode& node, const Tensor& words, Index codesPerRow) {
  if (words.size() == 0) return;
  forEachGroup(node, Workers::callerOnly(), words, codesPerRow, [&](const auto& row, Index group, const Digits&) {
    const auto number = static_cast<Index>(row.read(group));
    require(number < node.groupLimit, "unpack.group", "group {} of a row is {}, but must be below {}", group, number,
            node.groupLimit);
  });
}

}  // namespace

void PackNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  if (!x.hasRank()) return v.setOutput(0, wordType);
  Dims shape = x.dims();
  Dim& length = shape[checkedAxis(axis, x.rank())];
  if (length.isKnown()) length = wordsFor(*this, *length, wordType);
  v.setOutput(0, wordType, shape);

  const Value* const known = v.value(0);
  if (known == nullptr) return;
  const std::span codes = known->tensor().elements<std::uint8_t>();
  const auto wrong = std::ranges::find_if(codes, [&](std::uint8_t code) { return code >= radix; });
  if (wrong != codes.end())
    fail(Status::Invalid, "pack.code", "element {} is {}, but must be below {}", wrong - codes.begin(), *wrong, radix);
}

void UnpackNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  requireScalar(v.input(1), "count");
  const std::optional<Shape> given = v.integers(1);
  const Dim count = given ? given->front() : Dim();
  require(*count.orElse(0) >= 0, "unpack.count", "count is {}, but must not be negative", count.text());
  if (!x.hasRank()) return v.setOutput(0, DType::UInt8);
  const int along = checkedAxis(axis, x.rank());
  Dims shape = x.dims();
  shape[along] = count;
  v.setOutput(0, DType::UInt8, shape);
  if (!given || x.dtype == DType::Undefined) return;

  const Index words = wordsFor(*this, *count, x.dtype);
  require(x[along].mayBe(words), "unpack.count", "{} codes take {} words, but input {} has {} on axis {}", *count,
          words, x.shapeText(), x[along].text(), along);
  if (std::has_single_bit(static_cast<std::uint64_t>(groupLimit))) return;  // then any bits are a group
  if (const Value* const known = v.value(0)) checkGroups(*this, known->tensor(), *count);
}

GOLDREF_INSTANTIATE(PackNode, OpPack, Exact, AnyRank, DTypeSet{DType::UInt8})
GOLDREF_INSTANTIATE(UnpackNode, OpUnpack, Exact, AnyRank, kWordTypes)

}  // namespace goldref
