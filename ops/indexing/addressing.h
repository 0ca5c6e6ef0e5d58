// The two ways in which gathering and scattering address a tensor: by one index for each element, or by tuples.
#pragma once

#include <functional>

#include "ops/op.h"

namespace goldref {

// Input 0 is the data, and input 1 the indices. `valueRule` is broken by an index that is out of range.
void checkElementIndices(Validation& v, Index axis, std::string_view valueRule);

// The same for tuples of at least `shortest` indices. Returns the shape of all that they address.
std::optional<Dims> checkedTuples(Validation& v, Index batchAxes, Index shortest, std::string_view valueRule);

// Slices of the data, each of consecutive elements.
struct AddressedSlices {
  // Is given the numbers of some slices, and the offset in the data of each.
  using Visit = FunctionRef<void(Range slices, const Index* offsets)>;

  Index size;
  std::function<void(const Workers&, Visit)> forEachBatch;  // a single thread visits them in order
};

// The tensors must outlive the result.
AddressedSlices addressElements(const Tensor& x, const Tensor& indices, Index axis);
AddressedSlices addressTuples(const Tensor& x, const Tensor& indices, int batchAxes);

}  // namespace goldref
