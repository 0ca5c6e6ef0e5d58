#include <algorithm>
#include <cmath>

#include "ops/image/nodes.h"
#include "ops/op.h"

namespace goldref {
namespace {

constexpr int kMostInput = 2;
constexpr int kOverlapInput = 3;
constexpr int kScoreInput = 4;

// Every step is in float32, so that an overlap of 7/10 equals the threshold 0.7.
struct Box {
  static Box of(const float* n, bool isCentred) {
    if (std::any_of(n, n + 4, [](float number) { return std::isnan(number); })) return {};
    if (isCentred) return {n[0] - n[2] / 2, n[1] - n[3] / 2, n[0] + n[2] / 2, n[1] + n[3] / 2};
    return {std::min(n[1], n[3]), std::min(n[0], n[2]), std::max(n[1], n[3]), std::max(n[0], n[2])};
  }

  [[nodiscard]] float area() const { return (right - left) * (bottom - top); }

  [[nodiscard]] bool overlaps(const Box& other, float threshold) const {
    const float width = std::min(right, other.right) - std::max(left, other.left);
    const float height = std::min(bottom, other.bottom) - std::max(top, other.top);
    if (!(std::min(width, height) > 0)) return false;
    const float shared = width * height;
    return shared / (area() + other.area() - shared) > threshold;
  }

  float left = 0, top = 0, right = 0, bottom = 0;
};

struct Candidate {
  float score;
  Index box;

  // The best is the greatest.
  bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && box > other.box);
  }
};

template <class T>
T scalarOr(const Operands& io, int input, T absent) {
  return io.hasInput(input) ? io.input(input).elements<T>()[0] : absent;
}

// The boxes that one class of one image keeps, best first.
Shape select(const NonMaxSuppressionNode& node, const Operands& io, const float* boxes, std::span<const float> scores) {
  const auto most = scalarOr<Index>(io, kMostInput, 0);
  const auto overlap = scalarOr<float>(io, kOverlapInput, 0);
  const auto least = scalarOr<float>(io, kScoreInput, -HUGE_VALF);
  std::vector<Candidate> candidates;
  for (Index i = 0; i < std::ssize(scores); ++i) {
    if (!(scores[i] < least) && !std::isnan(scores[i])) candidates.push_back({scores[i], i});
  }
  std::make_heap(candidates.begin(), candidates.end());

  Shape selected;
  std::vector<Box> kept;
  for (; !candidates.empty() && std::ssize(selected) < most; candidates.pop_back()) {
    std::pop_heap(candidates.begin(), candidates.end());
    const Box box = Box::of(boxes + 4 * candidates.back().box, node.boxesAreCentred);
    if (std::ranges::any_of(kept, [&](const Box& better) { return box.overlaps(better, overlap); })) continue;
    kept.push_back(box);
    selected.push_back(candidates.back().box);
  }
  return selected;
}

void suppress(const NonMaxSuppressionNode& node, Operands& io) {
  const std::span<const float> scores = io.input(1).elements<float>();
  const Index classes = io.input(1).shape()[1];
  const Index boxes = io.input(1).shape()[2];
  const bool selectsAny = !scores.empty() && scalarOr<Index>(io, kMostInput, 0) > 0;
  const auto unranked = std::ranges::find_if(scores, [](float score) { return std::isnan(score); });
  if (selectsAny && unranked != scores.end()) {
    io.reportUnpredictable("nms.score", fmt::format("element {} of the scores is NaN, and its box is left out",
                                                    unranked - scores.begin()));
  }

  std::vector<Shape> selected(selectsAny ? std::ssize(scores) / boxes : 0);
  io.workers().share(std::ssize(selected), 30 * static_cast<double>(boxes), [&](Range range) {
    for (Index i = range.begin; i < range.end(); ++i) {
      selected[i] =
          select(node, io, &io.input(0).elements<float>()[i / classes * boxes * 4], scores.subspan(i * boxes, boxes));
    }
  });
  Shape rows;
  for (Index i = 0; i < std::ssize(selected); ++i) {
    for (const Index box : selected[i]) rows.insert(rows.end(), {i / classes, i % classes, box});
  }
  io.setOutput(0, listTensor(rows).reshaped({std::ssize(rows) / 3, 3}));
}

template <int Rank, DType T>
struct OpNonMaxSuppression final : NonMaxSuppressionNode {
  void eval(Operands& io) const override { suppress(*this, io); }
};

}  // namespace

void NonMaxSuppressionNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& boxes = v.input(0);
  const TensorInfo& scores = v.input(1);
  require(boxes.mayHaveShape({Dim(), Dim(), 4}) &&
              scores.mayHaveShape(boxes.hasRank() ? Dims{boxes[0], Dim(), boxes[1]} : Dims(3)),
          "nms.shapes", "boxes {} and scores {} must be [batch, boxes, 4] and [batch, classes, boxes]",
          boxes.shapeText(), scores.shapeText());
  if (v.hasInput(kMostInput)) requireScalar(v.input(kMostInput), "max_output_boxes_per_class");
  if (v.hasInput(kScoreInput)) requireScalar(v.input(kScoreInput), "score_threshold");
  if (v.hasInput(kOverlapInput)) {
    requireScalar(v.input(kOverlapInput), "iou_threshold");
    if (const Value* const value = v.value(kOverlapInput)) {
      const float overlap = value->tensor().elements<float>()[0];
      require(overlap >= 0 && overlap <= 1, "nms.threshold", "iou_threshold is {}, outside [0, 1]", overlap);
    }
  }
  v.setOutput(0, DType::Int64, Dims{Dim(), 3});
}

GOLDREF_INSTANTIATE(NonMaxSuppressionNode, OpNonMaxSuppression, Stepped, AnyRank, DTypeSet{DType::Float32})

}  // namespace goldref
