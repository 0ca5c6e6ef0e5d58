// A recipe draws a small valid node of an operator, at any version and for any types.
#pragma once

#include "verif/gen/draw.h"

namespace goldref::gen {

struct Recipe {
  std::string_view operators;  // separated by spaces
  void (*draw)(Draw&);
};
using Recipes = std::vector<Recipe>;

// Throws if there is none.
Recipe recipeFor(std::string_view op);

Recipes controlRecipes();
Recipes elementwiseRecipes();
Recipes imageRecipes();
Recipes indexingRecipes();
Recipes layerRecipes();
Recipes mlRecipes();
Recipes movementRecipes();
Recipes productRecipes();
Recipes quantizedRecipes();
Recipes sequenceModelRecipes();
Recipes signalRecipes();
Recipes textRecipes();
Recipes windowRecipes();

// What several families share.

inline Data moved(Shape shape) { return data(std::move(shape)).with(kAnyValue); }

inline Shape resized(Shape shape, Index axis, Index size) {
  shape[axis] = size;
  return shape;
}

inline Shape joined(Shape first, const Shape& second) {
  first.append_range(second);
  return first;
}

inline Shape part(const Shape& shape, Index begin, Index end = INT64_MAX) {
  return {shape.begin() + begin, shape.begin() + std::min(end, std::ssize(shape))};
}

inline Index sumOf(const Shape& numbers) { return std::ranges::fold_left(numbers, Index{0}, std::plus()); }
inline Index rankOf(const Shape& shape) { return std::ssize(shape); }

std::pair<Shape, Shape> productShapes(Draw& d);

// Sets the attributes of a convolution, and gives the shapes of its input and weights.
std::pair<Shape, Shape> convolutionShapes(Draw& d);

}  // namespace goldref::gen
