// Tensors of attention heads: [batch, head, token, channel], or packed as [batch, token, head and channel].
#pragma once

#include "ops/steps/array.h"
#include "ops/steps/shapes.h"

namespace goldref {

inline steps::Array unpackHeads(const steps::Array& x, Index heads) {
  if (x.tensor().rank() == 4) return x;
  return x.reshaped({x.length(0), x.length(1), heads, x.length(2) / heads}).transposed({0, 2, 1, 3});
}

// The shape of an input once it is unpacked. `heads` is the attribute that counts them.
inline Dims checkedHeads(const TensorInfo& x, std::string_view name, std::optional<Index> heads) {
  require(x.mayHaveRank(3) || x.mayHaveRank(4), "attention.shape", "{} has shape {}, but must have rank 3 or 4", name,
          x.shapeText());
  if (!x.hasRank()) return Dims(4);
  if (x.rank() == 4) {
    require(!heads || x[1].mayBe(*heads), "attention.heads", "{} has {} heads, but the attribute says {}", name,
            x[1].text(), heads.value_or(0));
    return x.dims();
  }
  require(heads.has_value(), "attention.heads", "{} has rank 3, so an attribute must count its heads", name);
  const Index count = heads.value_or(0);
  return {x[0], count, x[1], steps::checkedPart(x[2], count, name, "attention.heads")};
}

inline void requireHeadGroups(Dim queryHeads, Dim keyHeads) {
  if (!queryHeads.isKnown() || !keyHeads.isKnown()) return;
  require(*keyHeads > 0 && *queryHeads % *keyHeads == 0, "attention.heads",
          "{} query heads do not share {} key heads evenly", *queryHeads, *keyHeads);
}

// In the dtype of `like`.
inline steps::Array scaleOf(const steps::Array& like, std::optional<double> given, Index headSize) {
  return given ? like.filled(*given) : 1 / sqrt(like.filled(static_cast<double>(headSize)));
}

}  // namespace goldref
