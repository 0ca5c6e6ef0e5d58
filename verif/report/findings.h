// What `check` and `diff` find. schemas/report.schema.json describes each field.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "goldref/diagnostic.h"
#include "graph/graph.h"
#include "verif/judge/margin.h"

namespace goldref {

// Where a tensor is wrong, and by how much.
struct Picture {
  // Of actual - expected, in equal bins from -limit to limit.
  struct Histogram {
    double limit = 0;
    std::vector<Index> counts;
    std::vector<Index> wrong;
  };

  // The share of wrong elements in each cell. A cell covers whole indices of one or two axes.
  struct Map {
    std::vector<int> axes;
    Shape cells;
    std::vector<double> shares;
  };

  Shape shape;
  Index wrong = 0;
  ElementError worst = {};
  Histogram histogram = {};
  Map plane = {};
  std::vector<Map> profiles = {};  // one for each axis that is longer than 1
};

Picture pictureOf(const Comparison& comparison);

// Something that paired nodes state differently.
struct Difference {
  std::string kind;  // "attribute", "weights" or "quantization"
  Origin node;
  std::string name;
  std::string a;
  std::string b;
};

struct Fault {
  std::string kind = {};  // "values", "statistics", "type", "shape", "weights" or "quantization"
  Origin node;
  std::string tensor = {};
  std::string reason = {};
  std::size_t position = 0;         // of the node in its graph
  std::vector<Origin> region = {};  // the nodes that were judged together
  std::vector<Difference> differences = {};
  std::optional<Picture> picture = std::nullopt;
  std::size_t sample = 0;
};

// A tensor that was judged, with the conversions that follow it. Sums and counts are over all samples.
struct Layer {
  // Sets the type and the size.
  void describe(const Value& value);

  Origin node;
  std::size_t position = 0;
  std::string tensor;
  std::string partner = {};  // in the first model
  DType dtype = DType::Undefined;
  Shape shape = {};
  std::vector<Origin> region = {};
  std::vector<Difference> differences = {};
  bool isFaulty = false;
  std::string unjudged = {};  // why, if it is
  double largestShare = 0;

  simd::PairSums accumulated = {};  // against the first model's own run
  simd::PairSums own = {};          // against what its inputs should give
  double conversionNoise = 0;       // squares, added by those conversions
  simd::PairSums weights = {};
  Index elements = 0;
  Index saturated = 0;
  Index overflowed = 0;
};

// A sum that is right in goldref, but would not fit an accumulator of its tensor's type.
struct OverflowRisk {
  Origin node;
  DType dtype;
  double sum;
};

struct Findings {
  // Takes in those of a further sample. Each node keeps its first fault.
  void add(Findings more);

  std::vector<Fault> faults = {};  // in graph order
  std::vector<Layer> layers = {};
  std::vector<OverflowRisk> risks = {};
  std::vector<Origin> unjudged = {};              // nodes that lead to no judged tensor
  std::vector<std::string> unpairedInFirst = {};  // outputs, for `diff`
  std::vector<std::string> unpaired = {};         // outputs for `diff`, and given tensors for `check`
  std::size_t samples = 0;
};

std::vector<Origin> originsOf(const std::vector<Site>& sites);

// Such as "3 of 40 elements are wrong; the worst, at [0, 2], is 1.5, not 1 ± 2e-07".
std::string describe(const Picture& picture);

}  // namespace goldref
