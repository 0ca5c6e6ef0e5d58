#include "verif/gen/recipes.h"

#include "core/fail.h"

namespace goldref::gen {

Recipe recipeFor(std::string_view op) {
  const std::string word = fmt::format(" {} ", op);
  for (const auto family :
       {controlRecipes, elementwiseRecipes, imageRecipes, indexingRecipes, layerRecipes, mlRecipes, movementRecipes,
        productRecipes, quantizedRecipes, sequenceModelRecipes, signalRecipes, textRecipes, windowRecipes}) {
    for (const Recipe& recipe : family()) {
      if (fmt::format(" {} ", recipe.operators).contains(word)) return recipe;
    }
  }
  throw std::logic_error(fmt::format("there is no recipe for {}", op));
}

}  // namespace goldref::gen
