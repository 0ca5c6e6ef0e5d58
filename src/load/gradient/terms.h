// Formulas whose operations add nodes to a graph. Types and shapes are not known yet, so they are read as it runs.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "graph/graph.h"

namespace goldref::gradient {

// Where new sites go, and whose they are.
struct Tape {
  Graph& graph;
  Origin origin;
};

struct Term {
  Tape* tape = nullptr;
  ValueId id = kLeftOut;

  explicit operator bool() const { return id != kLeftOut; }
};

using Shapes = std::vector<Shape>;

// The first input must not be left out.
std::vector<Term> emit(std::shared_ptr<const GraphNode> node, const std::vector<Term>& inputs, std::size_t outputCount);

template <class Node>
Term emit(const std::vector<Term>& inputs, Node node = {}) {
  return emit(std::make_shared<Node>(std::move(node)), inputs, 1).front();
}

Term constant(Tape& tape, Tensor value);
Term fromShapes(const std::vector<Term>& inputs, std::function<Tensor(const Shapes&)> make);
Term listFromShapes(const std::vector<Term>& inputs, const std::function<Shape(const Shapes&)>& make);
Term shapeOf(Term x);

Term castLike(Term x, Term like);
Term wide(Term x);  // in float64

// A scalar, and a tensor of the other's shape.
Term number(double value, Term like);
Term filled(double value, Term like);

Term operator+(Term a, Term b);
Term operator-(Term a, Term b);
Term operator*(Term a, Term b);
Term operator/(Term a, Term b);
Term operator-(Term a);
inline Term operator-(double a, Term b) { return number(a, b) - b; }
inline Term operator*(double a, Term b) { return number(a, b) * b; }

Term where(Term condition, Term then, Term otherwise);
inline Term keptWhere(Term condition, Term x) { return where(condition, x, number(0, x)); }

Term reshaped(Term x, Term shape);
Term expanded(Term x, Term shape);
Term transposed(Term x, Shape order);

// Keeps the axes, with length 1.
Term summed(Term x, Term axes);

// Undoes the broadcasting of `like` to the shape of x.
Term summedLike(Term x, Term like);

// See PositionsNode and SumAtNode.
Term positionsOf(Term x);
Term summedAt(Term terms, Term positions, Term like);

}  // namespace goldref::gradient
