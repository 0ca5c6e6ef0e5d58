#include "verif/diff/layout.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "core/strided.h"

namespace goldref {
namespace {

constexpr int kLargestPermutedRank = 5;

std::vector<int> ascending(int rank) {
  std::vector<int> order(rank);
  std::ranges::iota(order, 0);
  return order;
}

}  // namespace

Tensor Arrangement::toSecond(const Tensor& tensor, const Workers& workers) const {
  return order.empty() ? tensor.reshaped(second) : transposed(workers, tensor, order);
}

Tensor Arrangement::toFirst(const Tensor& tensor, const Workers& workers) const {
  if (order.empty()) return tensor.reshaped(first);
  std::vector<int> inverse(order.size());
  for (int axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
  return transposed(workers, tensor, inverse);
}

Shape permuted(const Shape& shape, const std::vector<int>& order) {
  Shape result;
  for (const int axis : order) result.push_back(shape[axis]);
  return result;
}

std::vector<std::vector<int>> channelOrders(int rank) {
  if (rank < 3) return {};
  std::vector orders(2, ascending(rank));
  std::rotate(orders[0].begin() + 1, orders[0].begin() + 2, orders[0].end());
  std::rotate(orders[1].begin() + 1, orders[1].end() - 1, orders[1].end());
  return orders;
}

std::vector<Arrangement> arrangementsOf(const Shape& first, const Shape& second, Reordering reordering,
                                        bool mayReshape) {
  std::vector<Arrangement> found;
  if (elementCount(first) != elementCount(second)) return found;
  const auto rank = static_cast<int>(first.size());
  const bool isFree = reordering == Reordering::Any || (reordering == Reordering::Evident && first != second);
  std::vector<std::vector<int>> orders;
  if (reordering != Reordering::None) orders = channelOrders(rank);
  for (std::vector<int> order = ascending(rank);
       isFree && rank <= kLargestPermutedRank && std::ranges::next_permutation(order).found;)
    orders.push_back(order);

  // Orders that differ only in axes of length 1 are the same.
  const auto essenceOf = [&](std::vector<int> order) {
    std::erase_if(order, [&](int axis) { return first[axis] == 1; });
    return order;
  };
  std::set<std::vector<int>> seen;
  if (mayReshape || first == second) {
    found.push_back({first, second});
    seen.insert(essenceOf(ascending(rank)));
  }
  for (const std::vector<int>& order : orders) {
    if (permuted(first, order) == second && seen.insert(essenceOf(order)).second)
      found.push_back({first, second, order});
  }
  return found;
}

}  // namespace goldref
