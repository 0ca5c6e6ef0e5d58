// Subgraphs, sequences and optionals. They only move values.
#include "graph/types.h"
#include "verif/gen/recipes.h"

namespace goldref::gen {
namespace {

const ValueType kCount{DType::Int64};
const ValueType kTruth{DType::Bool};

// Of the types that Identity lacks, a Loop without iterations makes a copy.
void copy(const Draw& d, const ValueType& type, const std::string& source, const std::string& target, Body& body) {
  if (takes("Identity", d.opset(), type)) return body.nodes.push_back({"Identity", {source}, {target}});
  const Slot on{target + "_on", kTruth, Dims()};
  const Slot carried{target + "_carried", type};
  const auto idle =
      std::make_shared<const Body>(Body{{{target + "_i", kCount, Dims()}, on, carried}, {}, {on, carried}});
  body.nodes.push_back(
      {"Constant", {}, {target + "_never"}, {{"value", AttributeKind::Tensor, tensorOf(Shape{0}).reshaped({})}}});
  body.nodes.push_back({"Loop",
                        {target + "_never", "", source},
                        {target},
                        {{.name = "body", .kind = AttributeKind::Graph, .body = idle}}});
}

// Makes an input of the body its next output.
void giveBack(const Draw& d, Slot slot, Body& body) {
  if (takes("Identity", d.opset(), slot.type)) {
    const std::string source = std::exchange(slot.name, slot.name + "_out" + std::to_string(body.outputs.size()));
    copy(d, slot.type, source, slot.name, body);
  }
  body.outputs.push_back(std::move(slot));
}

void branch(Draw& d) {
  const ValueType type = d.type("V");
  const Shape shape = d.shape();
  d.input(data(d.chance() ? Shape() : Shape{1}));
  for (const std::string name : {"then", "else"}) {
    d.capture(name + "_value", type, data(d.version() >= 11 && d.chance(0.3) ? d.shape() : shape));
    Body body{{}, {}, {{name + "_result", type}}};
    copy(d, type, name + "_value", name + "_result", body);
    d.set(name + "_branch", body);
  }
  d.expectExact();
}

// Two values swap places in each iteration.
void loop(Draw& d) {
  const ValueType type = d.type("V");
  const Shape shape = d.shape();
  const std::optional<Dims> dims = type.containers.empty() ? std::optional(dimsOf(shape)) : std::nullopt;
  const Slot on{"on", kTruth, Dims()};
  const Slot a{"a", type, dims};
  const Slot b{"b", type, dims};
  Body body{{{"i", kCount, Dims()}, on, a, b}, {}, {}};
  for (const Slot& slot : {on, b, a}) giveBack(d, slot, body);
  const Index trips = std::min<Index>(d.size(3), 9);
  d.input(trips);
  const bool starts = d.chance(0.8);
  const bool runs = (!d.maybeInput(starts) || starts) && trips > 0;
  const bool scans = dims && runs && d.chance();
  if (scans) giveBack(d, a, body);
  d.trait("iterations", runs ? "some" : "none");
  d.trait("scan output", scans ? "yes" : "no");
  for (int i = 0; i < 2; ++i) d.input(data(shape));
  d.set("body", body);
  d.outputs(scans ? 3 : 2);
  d.expectExact();
}

// Each step outputs the state, and keeps its slice as the next.
void scan(Draw& d) {
  const Shape shape = d.shape(0, 2);
  const Index steps = d.integer(1, 3);
  const Slot state{"state", d.type("V"), dimsOf(shape)};
  const Slot piece{"piece", d.type("V"), dimsOf(shape)};
  Body body{{state, piece}, {}, {}};
  for (const Slot& slot : {piece, state}) giveBack(d, slot, body);
  d.set("body", body);
  d.set("num_scan_inputs", 1);
  for (const char* name : {"directions", "scan_input_directions", "scan_output_directions"})
    d.maybe(name, d.integers(1, 0, 1));
  d.outputs(2);
  d.expectExact();
  if (d.version() == 8) {
    d.maybeInput(Shape{steps, steps});
    d.input(data(joined({2}, shape)));
    return d.input(data(joined({2, steps}, shape)));
  }
  Index axis = d.integer(0, rankOf(shape));
  if (!d.maybe("scan_input_axes", Shape{d.eitherWay(axis, rankOf(shape) + 1)})) axis = 0;
  d.maybe("scan_output_axes", Shape{d.eitherWay(d.integer(0, rankOf(shape)), rankOf(shape) + 1)});
  d.input(data(shape));
  d.input(data(joined(joined(part(shape, 0, axis), {steps}), part(shape, axis))));
}

void sequenceMap(Draw& d) {
  const ValueType item{d.dtype("S")};
  const ValueType extra{d.dtype("V")};
  Body body{{{"a", item}, {"b", extra}}, {}, {{"c", item}}};
  copy(d, item, extra == item && d.chance() ? "b" : "a", "c", body);
  const Index length = std::min<Index>(d.size(3), 9);
  for (int i = 0; i < 2; ++i) d.input(data(d.shape(0, 2)).items(length));
  d.set("body", body);
  d.expectExact();
}

void holdTheSameElements(Draw& d) {
  d.relate("S", "T", [](const ValueType& a, const ValueType& b) { return a.dtype == b.dtype; });
}

void sequenceEmpty(Draw& d) { d.maybe("dtype", d.outputType(), d.outputType() == DType::Float32 ? 0.5 : 1); }

void sequenceConstruct(Draw& d) {
  holdTheSameElements(d);
  for (Index i = d.integer(1, 3); i > 0; --i) d.input(data(d.shape()));
}

void sequenceLength(Draw& d) { d.input(data(d.shape(0, 2))); }

void sequenceAccess(Draw& d) {
  if (d.op() != "SequenceErase") holdTheSameElements(d);
  const bool inserts = d.op() == "SequenceInsert";
  const Index length = d.integer(inserts ? 0 : 1, 3);
  d.input(data(d.shape(0, 2)).items(length));
  if (inserts) d.input(data(d.shape(0, 2)));
  const Index position = d.integer(-length, inserts ? length : length - 1);
  if (d.maybeInput(position)) d.trait("place", position < 0 ? "negative" : position == length ? "end" : "inside");
}

void concatFromSequence(Draw& d) {
  holdTheSameElements(d);
  const Index added = d.flag("new_axis");
  const Shape shape = d.shape(added != 0 ? 0 : 1, 3);
  const Index axis = d.axis(rankOf(shape) + added);
  Value::Sequence items(d.integer(1, 3));
  for (Value& item : items) item = d.tensor(d.dtype("T"), data(added != 0 ? shape : resized(shape, axis, d.size())));
  d.input(Value(items));
}

void splitToSequence(Draw& d) {
  holdTheSameElements(d);
  const Shape shape = d.shape(1, 3);
  const Shape sizes = d.integers(d.integer(1, 3), 1, 3);
  d.input(data(resized(shape, d.axis(rankOf(shape)), sumOf(sizes))));
  d.maybe("split", d.chance() ? Given(sizes) : Given(d.integer(1, 3)), 0.7);
  d.flag("keepdims");
}

void optional(Draw& d) {
  d.relate("V", "O", [](const ValueType& inner, const ValueType& outer) {
    return wrappedIn(Container::Optional, inner) == outer;
  });
  d.chance(0.7) ? d.input(data(d.shape())) : d.set("type", d.type("V"));
}

void optionalGetElement(Draw& d) {
  d.relate("O", "V", [](const ValueType& outer, const ValueType& inner) {
    return unwrappedFrom(Container::Optional, outer) == inner;
  });
  d.input(data(d.shape()));
}

void optionalHasElement(Draw& d) {
  if (d.version() >= 18 && d.chance(0.1)) return;
  const bool isEmpty = isIn(Container::Optional, d.type("O")) && d.chance(0.4);
  d.input(isEmpty ? Given(Value()) : Given(data(d.shape())));
  d.trait("element", isEmpty ? "none" : "some");
}

}  // namespace

Recipes controlRecipes() {
  return {
      {"If", branch},
      {"Loop", loop},
      {"Scan", scan},
      {"SequenceMap", sequenceMap},
      {"SequenceEmpty", sequenceEmpty},
      {"SequenceConstruct", sequenceConstruct},
      {"SequenceLength", sequenceLength},
      {"SequenceAt SequenceErase SequenceInsert", sequenceAccess},
      {"ConcatFromSequence", concatFromSequence},
      {"SplitToSequence", splitToSequence},
      {"Optional", optional},
      {"OptionalGetElement", optionalGetElement},
      {"OptionalHasElement", optionalHasElement},
  };
}

}  // namespace goldref::gen
