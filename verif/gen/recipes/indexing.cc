// Operators that select elements by indices or by their values.
#include "verif/gen/recipes.h"

namespace goldref::gen {
namespace {

bool isComplex(DType dtype) { return dtype == DType::Complex64 || dtype == DType::Complex128; }

void gather(Draw& d) {
  const Shape shape = d.shape(1);
  const Index axis = d.axis(rankOf(shape));
  d.input(moved(shape));
  const Shape picked = d.shape(0, 2);
  d.input(d.indices(shape[axis], picked));
  d.trait("index rank", std::to_string(picked.size()));
}

Shape noLargerThan(Draw& d, Shape shape) {
  for (Index& size : shape) size = d.chance(0.7) ? size : std::min(size, d.size());
  return shape;
}

void gatherElements(Draw& d) {
  const Shape shape = d.fullShape(1);
  const Index axis = d.axis(rankOf(shape));
  Shape picked = noLargerThan(d, shape);
  d.trait("other axes", resized(picked, axis, 0) == resized(shape, axis, 0) ? "equal" : "shorter");
  picked[axis] = d.size();
  d.input(moved(shape));
  d.input(d.indices(shape[axis], picked));
}

// Each position in `box` as a tuple of indices.
Tensor tuplesOf(Draw& d, const Shape& positions, const Shape& box, const Shape& outer) {
  const Shape strides = rowMajorStrides(box);
  const bool countsBack = d.chance(0.4);
  Shape indices;
  for (const Index position : positions) {
    for (Index axis = 0; axis < rankOf(box); ++axis) {
      const Index index = position / strides[axis] % box[axis];
      indices.push_back(countsBack ? d.eitherWay(index, box[axis]) : index);
    }
  }
  return tensorOf(indices).reshaped(joined(outer, {rankOf(box)}));
}

void gatherNd(Draw& d) {
  const Shape shape = d.fullShape(1);
  const Index batch = d.choice("batch_dims", {0, d.integer(0, rankOf(shape) - 1), rankOf(shape) - 1});
  const Shape outer = joined(part(shape, 0, batch), d.shape(0, 2));
  const Shape box = part(shape, batch, d.integer(batch + 1, rankOf(shape)));
  d.input(moved(shape));
  d.input(tuplesOf(d, d.integers(elementCount(outer), 0, elementCount(box) - 1), box, outer));
}

// Gives the numbers for it, which neither round nor overflow in any order. Empty for "none".
std::optional<Data> scatterReduction(Draw& d) {
  const DType dtype = d.inputType();
  if (dtype == DType::String || (dtype == DType::Bool && !d.ventures("what arithmetic on bool is")))
    return std::nullopt;
  Strings reductions{"none", "add", "mul"};
  if (d.version() >= 18 && !isComplex(dtype)) reductions.append_range(Strings{"max", "min"});
  if (d.version() >= 29 && kNumberTypes.contains(dtype)) reductions.emplace_back("mean");
  const std::string reduction = d.option("reduction", reductions);
  if (reduction.empty() || reduction == "none") return std::nullopt;
  if (bitWidth(dtype) < 32 || reduction == "mul") d.staySmall();
  if (reduction != "mul") return data().in(-3, 3).of(Whole);
  return data().in(-1, isInteger(dtype) && bitWidth(dtype) < 32 ? 1 : 2).of(Whole);
}

Data shaped(const std::optional<Data>& numbers, const Shape& shape) {
  Data result = numbers.value_or(moved({}));
  result.shape = shape;
  return result;
}

void scatterElements(Draw& d) {
  const Shape shape = d.fullShape(1);
  const Index axis = d.axis(rankOf(shape));
  const std::optional<Data> reduced = scatterReduction(d);
  const Shape picked = noLargerThan(d, shape);
  Tensor indices = d.indices(shape[axis], picked);
  const auto [outer, length, inner] = splitAround(picked, static_cast<int>(axis), static_cast<int>(axis) + 1);
  for (Index line = 0; !reduced && line < outer * inner; ++line) {
    const Shape distinct = d.eitherWay(d.someBelow(shape[axis], length), shape[axis]);
    for (Index i = 0; i < length; ++i)
      indices.elements<Index>()[(line / inner * length + i) * inner + line % inner] = distinct[i];
  }
  d.input(shaped(reduced, shape));
  d.input(indices);
  d.input(shaped(reduced, picked));
}

void scatterNd(Draw& d) {
  const Shape shape = d.fullShape(1);
  const std::optional<Data> reduced = scatterReduction(d);
  const Shape outer = d.shape(0, 2);
  const Shape box = part(shape, 0, d.integer(1, rankOf(shape)));
  const Index count = elementCount(outer);
  Draw::require(count <= (reduced ? 2 * elementCount(box) + 2 : elementCount(box)));
  d.input(shaped(reduced, shape));
  d.input(tuplesOf(d, reduced ? d.integers(count, 0, elementCount(box) - 1) : d.someBelow(elementCount(box), count),
                   box, outer));
  d.input(shaped(reduced, joined(outer, part(shape, rankOf(box)))));
}

void tensorScatter(Draw& d) {
  const Shape shape = d.fullShape(2);
  const Index axis = d.axis(rankOf(shape));
  Draw::require(axis > 0);
  const Index length = std::min(d.size(), shape[axis]);
  const bool isCircular = d.option("mode", {"linear", "circular"}) == "circular";
  d.input(moved(shape));
  d.input(moved(resized(shape, axis, length)));
  d.maybeInput(d.integers(shape[0], 0, isCircular ? 9 : shape[axis] - length));
}

void compress(Draw& d) {
  const Shape shape = d.shape(1);
  const Index length = d.chance() ? shape[d.axis(rankOf(shape))] : elementCount(shape);
  d.input(moved(shape));
  d.input(data({d.chance(0.7) ? length : d.integer(0, length)}));
}

void nonZero(Draw& d) {
  const Data x = data(d.shape(d.version() >= 13 ? 0 : 1)).in(-1, 1).of(Whole).with(kExtremes | kNonFinite);
  d.input(d.inputType() == DType::String && !d.ventures("the zero of strings is the empty one") ? x.nonzero() : x);
}

void oneHot(Draw& d) {
  const Shape shape = d.shape(1, 3);
  d.input(data(shape).in(d.version() >= 11 ? -5 : 0, 5).of(d.pick({Whole, Whole, Eighths})));
  const Index depth = std::min<Index>(d.length(), 65);
  d.input(d.chance() ? Given(depth) : Given(Shape{depth}));
  d.input(data({2}).of(Distinct));
  d.axis(rankOf(shape) + 1);
}

void topK(Draw& d) {
  const Shape shape = d.fullShape(1);
  const Index k = d.integer(1, shape[d.axis(rankOf(shape))]);
  d.input(data(shape).in(-2, 2).of(d.pick({Whole, Fine})).with(kExtremes | kInfinite));
  d.set("K", Shape{k});
  d.set("k", k);
  d.flag("largest");
  d.flag("sorted");
  d.outputs(2);
}

void unique(Draw& d) {
  const Shape shape = d.shape(1, 3);
  d.input(data(shape).in(0, d.pick({1, 4})).of(Whole));
  if (d.chance()) d.axis(rankOf(shape));
  d.dispute(d.flag("sorted") != 0 && isComplex(d.inputType()), "complex numbers are ordered by their real parts first");
  d.outputs({true, d.chance(0.8), d.chance(0.8), d.chance(0.8)});
}

void argExtreme(Draw& d) {
  const Shape shape = d.shape(1);
  Draw::require(shape[d.axis(rankOf(shape))] > 0);
  d.input(data(shape).in(-1, 1).of(d.pick({Whole, Fine})).with(kExtremes | kInfinite));
  d.flag("keepdims");
  d.flag("select_last_index");
}

}  // namespace

Recipes indexingRecipes() {
  return {
      {"Gather", gather},       {"GatherElements", gatherElements},
      {"GatherND", gatherNd},   {"Scatter ScatterElements", scatterElements},
      {"ScatterND", scatterNd}, {"TensorScatter", tensorScatter},
      {"Compress", compress},   {"NonZero", nonZero},
      {"OneHot", oneHot},       {"TopK", topK},
      {"Unique", unique},       {"ArgMax ArgMin Hardmax", argExtreme},
  };
}

}  // namespace goldref::gen
