// Operators that read, write, find or make indices.
#pragma once

#include <optional>

#include "goldref/tensor.h"
#include "graph/node.h"
#include "numeric/arithmetic.h"

namespace goldref {

inline constexpr DTypeSet kIndexedTypes =
    kNumberTypes | DTypeSet{DType::Bool, DType::Complex64, DType::Complex128, DType::String};

struct GatherElementsNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Index axis = 0;
};

struct GatherNdNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Index batchAxes = 0;
};

// Inputs: data, indices, updates.
struct ScatterNode : GraphNode {
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;

  std::optional<Arithmetic> reduction;  // else an update replaces its target
  bool averages = false;                // the sum is divided by its number of terms
};

struct ScatterElementsNode : ScatterNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Index axis = 0;
};

struct ScatterNdNode : ScatterNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

// Inputs: the cache, the update, perhaps where each batch entry's update starts.
struct TensorScatterNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Index axis = -2;
  bool isCircular = false;
};

struct CompressNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  std::optional<Index> axis;  // else the input is flattened
};

struct NonZeroNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

struct TopKNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Index axis = -1;
  bool takesLargest = true;
  bool promisesOrder = true;
};

// Outputs: the values, where each first occurs, which value each input is, and how often each occurs.
struct UniqueNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  std::optional<Index> axis;  // else the input is flattened
  bool isSorted = true;
};

// Inputs: start, limit, delta.
struct RangeNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

// Inputs: indices, depth, and the values for off and on.
struct OneHotNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] int keyInput() const override { return 2; }

  Index axis = -1;
  bool wrapsNegative = true;
};

struct EyeLikeNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  std::optional<DType> dtype;  // else the input's
  Index diagonal = 0;
};

}  // namespace goldref
