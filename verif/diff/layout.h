// How the elements of a tensor of the first model lie in its partner.
#pragma once

#include <vector>

#include "core/workers.h"
#include "goldref/tensor.h"

namespace goldref {

struct Arrangement {
  [[nodiscard]] Tensor toSecond(const Tensor& tensor, const Workers& workers) const;
  [[nodiscard]] Tensor toFirst(const Tensor& tensor, const Workers& workers) const;

  Shape first;
  Shape second;
  std::vector<int> order = {};  // as a Transpose has it; empty if the elements keep their order
};

enum class Reordering : std::uint8_t {
  None,
  Channels,  // from axis 1 to the last, or back
  Evident,   // those, or any if the shapes differ
  Any,
};

// Those that the shapes allow. The one that keeps the order comes first, and is left out if it would reshape and
// `mayReshape` is false.
std::vector<Arrangement> arrangementsOf(const Shape& first, const Shape& second, Reordering reordering,
                                        bool mayReshape = true);

// The orders that take channels from axis 1 to the last, and back.
std::vector<std::vector<int>> channelOrders(int rank);

Shape permuted(const Shape& shape, const std::vector<int>& order);

}  // namespace goldref
