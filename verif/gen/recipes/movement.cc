// Operators that make tensors, or rearrange their elements.
#include "verif/gen/recipes.h"

namespace goldref::gen {
namespace {

void constant(Draw& d) {
  const DType dtype = d.dtype("T");
  const std::string kind = dtype == DType::Float32 ? "float" : dtype == DType::Int64 ? "int" : "string";
  const bool hasShortForm = d.has("value_int") && (kind != "string" || dtype == DType::String);
  if (hasShortForm && d.chance()) {
    const bool isList = d.chance();
    return d.set("value_" + kind + (isList ? "s" : ""), d.tensor(dtype, data(isList ? Shape{3} : Shape())));
  }
  if (d.has("sparse_value") && dtype == DType::Float32 && d.chance(0.3))
    return d.set("sparse_value", d.tensor(dtype, data({2, 3}).in(-1, 1).of(Whole)));
  d.set("value", d.tensor(dtype, moved(d.shape())));
}

void constantOfShape(Draw& d) {
  d.input(d.shape());
  d.maybe("value", d.tensor(d.outputType(), data({1})), d.outputType() == DType::Float32 ? 0.5 : 1);
}

Index offset(Draw& d) { return d.triesEdges() ? d.pick({INT64_MIN, INT64_MAX}) : d.integer(-4, 4); }

void eyeLike(Draw& d) {
  d.input(data(d.shape(2, 2)));
  d.maybe("dtype", d.outputType(), d.outputType() == d.inputType() ? 0.5 : 1);
  d.maybe("k", offset(d), 0.75);
}

void describe(Draw& d) {
  d.input(data(d.shape()));
  if (!d.has("start")) return;
  d.maybe("start", offset(d));
  d.maybe("end", offset(d));
}

void range(Draw& d) {
  const double unit = isFloat(d.inputType()) ? 0.25 : 1;
  const Index start = d.integer(-9, 9);
  const Index delta = d.pick({-3, -1, 1, 2, 5});
  const Index count = std::min<Index>(d.size(6), 33);
  const Index shortfall = delta < 0 ? d.integer(delta + 1, 0) : d.integer(0, delta - 1);
  for (const Index number : {start, start + count * delta - shortfall, delta})
    d.input(unit * static_cast<double>(number));
  d.trait("delta", delta < 0 ? "negative" : "positive");
  d.maybe("stash_type", DType::Float32);
  d.expectExact();
}

void reshape(Draw& d) {
  const Shape shape = d.shape();
  const Index cut = d.integer(0, rankOf(shape));
  Shape target = joined({elementCount(part(shape, 0, cut))}, part(shape, cut));
  if (d.chance()) target.push_back(1);
  target = d.some(target, rankOf(target));
  d.input(moved(shape));
  if (std::ranges::contains(target, 0)) {
    Draw::require(d.has("allowzero"));
    d.set("allowzero", 1);
    return d.set("shape", target);
  }
  const bool infers = d.chance();
  if (infers) target[d.integer(0, rankOf(target) - 1)] = -1;
  if (d.flag("allowzero") == 0 && d.chance()) {
    for (Index i = 0; i < std::min(rankOf(shape), rankOf(target)); ++i)
      target[i] = target[i] == shape[i] ? 0 : target[i];
  }
  d.trait("inferred size", infers ? "yes" : "no");
  d.trait("copied size", std::ranges::contains(target, 0) ? "yes" : "no");
  d.set("shape", target);
}

void flatten(Draw& d) {
  const Shape shape = d.shape();
  d.input(moved(shape));
  shape.empty() || d.chance(0.2) ? d.set("axis", rankOf(shape)) : void(d.axis(rankOf(shape)));
}

void squeeze(Draw& d) {
  Shape shape = d.shape(1);
  const Shape axes = d.axes(rankOf(shape));
  for (const Index axis : axes) shape[axis] = 1;
  d.input(moved(shape));
  if (d.maybe("axes", d.eitherWay(axes, rankOf(shape)), 0.7))
    d.trait("order", std::ranges::is_sorted(axes) ? "rising" : "other");
}

void unsqueeze(Draw& d) {
  const int rank = static_cast<int>(d.integer(1, 5));
  const Shape axes = d.axes(rank);
  const int kept = rank - static_cast<int>(axes.size());
  d.input(moved(d.shape(kept, kept)));
  d.set("axes", d.eitherWay(axes, rank));
  d.trait("order", std::ranges::is_sorted(axes) ? "rising" : "other");
}

void transpose(Draw& d) {
  const Shape shape = d.shape(0, 5);
  d.input(moved(shape));
  if (!shape.empty()) d.maybe("perm", d.someBelow(rankOf(shape), rankOf(shape)), 0.7);
}

void expand(Draw& d) {
  const Shape shape = d.shape();
  d.input(moved(d.broadcastable(shape)));
  d.input(d.broadcastable(shape));
}

void tile(Draw& d) {
  const Shape shape = d.shape(d.version() == 1 ? 1 : 0, 3);
  d.input(moved(shape));
  Shape repeats = shape;
  for (Index& count : repeats) count = d.size(3);
  if (d.version() > 1) return d.input(repeats);
  d.input(repeats[0]);
  d.axis(rankOf(shape));
}

void concat(Draw& d) {
  const Shape shape = d.shape(1);
  const Index axis = d.axis(rankOf(shape));
  for (Index i = d.integer(1, 3); i > 0; --i) d.input(moved(resized(shape, axis, d.size())));
}

void split(Draw& d) {
  const Shape shape = d.shape(1);
  const Index axis = d.axis(rankOf(shape));
  const Index count = d.integer(1, 3);
  Shape sizes(count, d.size());
  if (d.chance()) {
    for (Index& size : sizes) size = d.size();
    d.set("split", sizes);
  } else if (d.has("num_outputs")) {
    if (count > 1 && sizes.back() > 1) sizes.back() -= d.integer(0, 1);
    d.set("num_outputs", count);
  }
  d.trait("parts", sizes.front() == sizes.back() ? "equal" : "unequal");
  d.input(moved(resized(shape, axis, sumOf(sizes))));
  d.outputs(count);
}

void slice(Draw& d) {
  const Shape shape = d.shape(1);
  Shape axes = d.axesOrAll(rankOf(shape));
  const bool hasSteps = d.has("steps") && d.chance();
  const Index largest = d.version() > 1 && d.dtype("Tind") == DType::Int32 ? INT32_MAX : INT64_MAX;
  Shape starts;
  Shape ends;
  Shape steps;
  for (const Index axis : axes) {
    const Index size = shape[axis];
    const Index step = steps.emplace_back(hasSteps ? d.pick({1, 1, 2, 3, -1, -2}) : 1);
    const Index first = d.integer(0, size / 2);
    const Index last = d.integer(first, size);
    starts.push_back(step > 0 ? first : last);
    ends.push_back(step > 0 ? last + 1 : first - size - 1);
    if (starts.back() < size && d.chance(0.3)) starts.back() -= size;
    if (d.triesEdges()) {
      Index& bound = (d.chance() ? starts : ends).back();
      bound = d.pick({largest, -largest - 1, size + 2, -size - 2});
    }
    d.dispute(step < 0 && (starts.back() < -size || size == 0), "a start before the first element is clamped to it");
    d.dispute(step < 0 && ends.back() == largest, "the largest end is clamped like any other");
  }
  d.input(data(shape));
  d.set("starts", starts);
  d.set("ends", ends);
  if (hasSteps) d.set("steps", steps);
}

void pad(Draw& d) {
  Strings modes{"constant", "reflect", "edge"};
  if (d.version() >= 19) modes.emplace_back("wrap");
  const std::string mode = d.option("mode", modes);
  const Shape shape = mode == "constant" ? d.shape(1, 4) : d.fullShape(1, 4);
  Shape axes = d.axesOrAll(rankOf(shape));
  const bool crops = d.version() > 1 && d.chance(0.3);
  d.dispute(crops && mode != "constant", "cropping comes before padding");
  const bool staysInside = (mode == "reflect" || mode == "wrap") && !d.ventures("padding may be longer than its axis");
  Shape pads;
  for (const Index axis : joined(axes, axes))
    pads.push_back(d.integer(crops && shape[axis] > 2 ? -1 : 0, staysInside ? std::min<Index>(shape[axis] - 1, 2) : 2));
  d.input(moved(shape));
  d.set(d.version() == 1 ? "paddings" : "pads", pads);
  const bool hasValue = d.maybe("value", d.real()) || d.maybe("constant_value", data().nonzero());
  d.dispute(!hasValue && d.inputType() == DType::Float8E8M0, "a type without a zero is padded with zero bits");
}

void centerCropPad(Draw& d) {
  const Shape shape = d.shape(1);
  Shape axes = d.axesOrAll(rankOf(shape));
  const bool onlyCrops = d.inputType() == DType::String && !d.ventures("the zero of strings is the empty one");
  for (Index& axis : axes) axis = std::min(d.length(6), onlyCrops ? shape[axis] : INT64_MAX);
  d.input(moved(shape));
  d.input(axes);
}

void blocks(Draw& d) {
  const Shape s = d.shape(4, 4);
  const Index block = d.integer(1, 3);
  d.input(moved(d.op() == "DepthToSpace" ? resized(s, 1, s[1] * block * block)
                                         : Shape{s[0], s[1], s[2] * block, s[3] * block}));
  d.set("blocksize", block);
  d.option("mode", {"DCR", "CRD"});
}

void trilu(Draw& d) {
  d.input(data(d.shape(2)).with(kNonFinite));
  const bool isUpper = d.flag("upper") != 0;
  if (d.inputType() == DType::String && !d.ventures("the zero of strings is the empty one"))
    return d.input(isUpper ? -300 : 300);
  d.maybeInput(offset(d));
}

void reverseSequence(Draw& d) {
  const Shape shape = d.fullShape(2);
  const Index time = d.integer(0, 1);
  if (time == 1 || d.chance()) {
    d.set("time_axis", time);
    d.set("batch_axis", 1 - time);
  }
  d.input(moved(shape));
  d.input(d.integers(shape[1 - time], d.ventures("a sequence may have the length 0") ? 0 : 1, shape[time]));
}

}  // namespace

Recipes movementRecipes() {
  return {
      {"Constant", constant},
      {"ConstantOfShape", constantOfShape},
      {"EyeLike", eyeLike},
      {"Shape Size", describe},
      {"Range", range},
      {"Reshape", reshape},
      {"Flatten", flatten},
      {"Squeeze", squeeze},
      {"Unsqueeze", unsqueeze},
      {"Transpose", transpose},
      {"Expand", expand},
      {"Tile", tile},
      {"Concat", concat},
      {"Split", split},
      {"Slice", slice},
      {"Pad", pad},
      {"CenterCropPad", centerCropPad},
      {"DepthToSpace SpaceToDepth", blocks},
      {"Trilu", trilu},
      {"ReverseSequence", reverseSequence},
  };
}

}  // namespace goldref::gen
