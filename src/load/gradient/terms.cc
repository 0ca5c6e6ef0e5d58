#include "load/gradient/terms.h"

#include "graph/validation.h"
#include "numeric/convert.h"
#include "ops/elementwise/nodes.h"
#include "ops/gradient/nodes.h"
#include "ops/movement/nodes.h"
#include "ops/reduce/nodes.h"
#include "ops/shape/nodes.h"

namespace goldref::gradient {

std::vector<Term> emit(std::shared_ptr<const GraphNode> node, const std::vector<Term>& inputs,
                       std::size_t outputCount) {
  Tape& tape = *inputs.front().tape;
  Site site{tape.origin, std::move(node), {}, {}};
  for (const Term input : inputs) site.inputs.push_back({input.id});
  std::vector<Term> outputs;
  while (outputs.size() < outputCount) {
    outputs.push_back({&tape, tape.graph.addValue()});
    site.outputs.push_back({outputs.back().id});
  }
  tape.graph.sites.push_back(std::move(site));
  return outputs;
}

Term constant(Tape& tape, Tensor value) {
  auto node = std::make_shared<ConstNode>();
  node->value = std::move(value);
  const ValueId id = tape.graph.addValue();
  tape.graph.sites.push_back({tape.origin, node, {}, {{id}}});
  return {&tape, id};
}

Term fromShapes(const std::vector<Term>& inputs, std::function<Tensor(const Shapes&)> make) {
  FromShapesNode node;
  node.make = std::move(make);
  return emit(inputs, std::move(node));
}

Term listFromShapes(const std::vector<Term>& inputs, const std::function<Shape(const Shapes&)>& make) {
  return fromShapes(inputs, [make](const Shapes& shapes) { return listTensor(make(shapes)); });
}

Term shapeOf(Term x) { return emit<ShapeNode>({x}); }
Term castLike(Term x, Term like) { return emit<FloatCastNode>({x, like}); }

Term wide(Term x) {
  CastNode node;
  node.to = DType::Float64;
  return emit({x}, node);
}

Term number(double value, Term like) {
  return castLike(constant(*like.tape, scalarTensor(DType::Float64, value)), like);
}
Term filled(double value, Term like) { return expanded(number(value, like), shapeOf(like)); }

Term operator+(Term a, Term b) { return emit<AddNode>({a, b}); }
Term operator-(Term a, Term b) { return emit<SubNode>({a, b}); }
Term operator*(Term a, Term b) { return emit<MulNode>({a, b}); }
Term operator/(Term a, Term b) { return emit<DivNode>({a, b}); }
Term operator-(Term a) { return emit<NegNode>({a}); }
Term where(Term condition, Term then, Term otherwise) { return emit<WhereNode>({condition, then, otherwise}); }

Term reshaped(Term x, Term shape) {
  ReshapeNode node;
  node.zeroIsLiteral = true;
  return emit({x, shape}, node);
}

Term expanded(Term x, Term shape) { return emit<ExpandNode>({x, shape}); }

Term transposed(Term x, Shape order) {
  TransposeNode node;
  node.order = std::move(order);
  return emit({x}, node);
}

Term summed(Term x, Term axes) {
  ReduceSumNode node;
  node.unlisted = ReduceNode::Unlisted::None;
  return emit({x, axes}, node);
}

Term summedLike(Term x, Term like) {
  const Term stretched = listFromShapes({x, like}, [](const Shapes& shapes) {
    const Index added = std::ssize(shapes[0]) - std::ssize(shapes[1]);
    Shape axes;
    for (Index axis = 0; axis < std::ssize(shapes[0]); ++axis) {
      if (axis < added || shapes[1][axis - added] != shapes[0][axis]) axes.push_back(axis);
    }
    return axes;
  });
  return reshaped(summed(x, stretched), shapeOf(like));
}

Term positionsOf(Term x) { return emit<PositionsNode>({x}); }
Term summedAt(Term terms, Term positions, Term like) { return emit<SumAtNode>({terms, positions, shapeOf(like)}); }

}  // namespace goldref::gradient
