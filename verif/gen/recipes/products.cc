// Matrix products and reductions.
#include "verif/gen/recipes.h"

namespace goldref::gen {

std::pair<Shape, Shape> productShapes(Draw& d) {
  const Shape sizes = d.shape(3, 3);
  const Shape batch = d.shape(0, 2);
  const Shape a = d.chance(0.15) ? Shape{sizes[1]} : joined(d.broadcastable(batch), {sizes[0], sizes[1]});
  const Shape b = d.chance(0.15) ? Shape{sizes[1]} : joined(d.broadcastable(batch), {sizes[1], sizes[2]});
  d.trait("second rank", std::to_string(b.size()));
  return {a, b};
}

namespace {

void matMul(Draw& d) {
  const auto [a, b] = productShapes(d);
  d.input(data(a).with(kModerate | kNonFinite));
  d.input(data(b));
}

void gemm(Draw& d) {
  const Shape sizes = d.shape(3, 3);
  const auto [rows, depth, columns] = std::tuple(sizes[0], sizes[1], sizes[2]);
  d.input(data(d.flag("transA") != 0 ? Shape{depth, rows} : Shape{rows, depth}).with(kModerate));
  d.input(data(d.flag("transB") != 0 ? Shape{columns, depth} : Shape{depth, columns}));
  Shape c{rows, columns};
  if (!d.has("broadcast")) c = d.broadcastable(c);
  if (d.flag("broadcast") != 0) c = part(c, d.integer(0, 2));
  if (d.maybeInput(data(c))) d.trait("C is", c == Shape{rows, columns} ? "whole" : "broadcast");
  for (const char* name : {"alpha", "beta"}) d.maybe(name, isFloat(d.inputType()) ? d.real() : d.integer(1, 3));
}

void groupedMatMul(Draw& d) {
  const auto [groups, depth, columns] = d.lengths<3>();
  const Shape selections = d.shape(2, 2);
  d.input(data({selections[0], depth}));
  d.input(data(d.flag("transB") != 0 ? Shape{groups, columns, depth} : Shape{groups, depth, columns}));
  d.input(data(selections).in(0, static_cast<double>(groups - 1)));
  d.maybeInput(data({groups, columns}));
}

void einsum(Draw& d) {
  const bool hasIntegers = isInteger(d.inputType());
  if (hasIntegers) d.staySmall();
  const Shape sizes{d.size(3), d.size(3), d.size(3)};
  const std::string dots = d.pick({"", "..."});
  const Shape batch = dots.empty() ? Shape() : d.shape(0, 2);
  std::string equation;
  bool repeats = false;
  for (Index operands = d.integer(1, 3); operands > 0; --operands) {
    std::string term;
    Shape shape = batch;
    for (const Index label : d.integers(d.integer(1, 3), 0, 2)) {
      repeats = repeats || term.contains("ijk"[label]);
      term += "ijk"[label];
      shape.push_back(sizes[label]);
    }
    equation += dots + term + (operands > 1 ? "," : "");
    d.input(hasIntegers ? data(shape).in(-1, 1) : data(shape).in(-2, 2));
  }
  std::string kept;
  for (const Index label : d.axes(3, 0)) kept += equation.contains("ijk"[label]) ? std::string(1, "ijk"[label]) : "";
  const std::string output = d.pick<std::string>({"", "->" + dots + kept, " -> " + kept + dots});
  d.set("equation", equation + output);
  d.trait("output", output.empty() ? "implicit" : "explicit");
  d.trait("ellipsis", dots.empty() ? "no" : "yes");
  d.trait("diagonal", repeats ? "yes" : "no");
}

void det(Draw& d) {
  const Index side = d.integer(1, 4);
  d.input(data(joined(d.shape(0, 2), {side, side})).in(-1, 1));
}

// The text does not say how an integer result is rounded, so these have none to round.
Data wholeResults(Draw& d, const Data& x, Index terms) {
  if (d.ventures("an integer result is truncated")) return x;
  if (d.op() == "ReduceMean") return x.in(3, 3);
  Draw::require(terms == 1);
  return d.op() == "ReduceL2" ? x : d.op() == "ReduceLogSum" ? x.in(1, 1) : x.in(0, 0);
}

void reduce(Draw& d) {
  const Shape shape = d.shape(0, 3);
  const Shape axes = d.axes(rankOf(shape), d.isAttribute("axes") && !shape.empty() ? 1 : 0);
  const bool hasAxes =
      !(axes.empty() && d.isAttribute("axes")) && d.maybe("axes", d.eitherWay(axes, rankOf(shape)), 0.75);
  d.flag("keepdims");
  const bool keepsAll = d.flag("noop_with_empty_axes") != 0;
  Index terms = (!hasAxes || axes.empty()) && !keepsAll ? elementCount(shape) : 1;
  for (const Index axis : hasAxes ? axes : Shape()) terms *= shape[axis];
  if (hasAxes) d.trait("listed", axes.empty() ? "none" : axes.size() == 1 ? "one" : "several");
  d.dispute(terms == 0 && (d.op() == "ReduceMean" || d.version() < 18), "the reduction of nothing");

  Data x = data(shape).in(d.op() == "ReduceLogSum" ? 1 : -2, 2).with(kSmall | kNonFinite);
  if (d.isOneOf({"ReduceMax", "ReduceMin"})) x = x.in(-4, d.pick({-1, 4})).with(kFinite | kInfinite);
  if (isUnsigned(d.inputType()) || d.inputType() == DType::Bool) x = x.in(std::max(x.low, 0.0), 2);
  if (d.op() == "ReduceLogSumExp") x = x.in(-2, d.is(Flavour::Edges) ? 100 : 2).with(kSmall | kNan);
  if (d.op() == "ReduceProd") {
    Draw::require(terms <= 9);
    x = x.nonzero().with(kNonFinite);
  }
  const bool rounds = d.isOneOf({"ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMean"});
  d.input(rounds && isInteger(d.inputType()) ? wholeResults(d, x, terms) : x);
}

void cumulative(Draw& d) {
  const Shape shape = d.shape(1);
  const Index axis = d.axis(rankOf(shape));
  Draw::require(d.op() != "CumProd" || shape[axis] <= 9);
  const Data x = data(shape).with(d.op() == "LogCumSumExp" ? kModerate | kNonFinite : kNonFinite);
  d.input(d.op() == "CumProd" ? x.in(-2, 2).nonzero() : x);
  d.flag("exclusive");
  d.flag("reverse");
}

}  // namespace

Recipes productRecipes() {
  return {
      {"MatMul", matMul},
      {"Gemm", gemm},
      {"GroupedMatMul", groupedMatMul},
      {"Einsum", einsum},
      {"Det", det},
      {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
       "ReduceSumSquare",
       reduce},
      {"CumProd CumSum LogCumSumExp", cumulative},
  };
}

}  // namespace goldref::gen
