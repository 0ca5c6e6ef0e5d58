// Compares the values at two paths by name, with one pair of tensors in memory at a time.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/value_store.h"
#include "verif/mismatch.h"

namespace goldref {

enum class Verdict : std::uint8_t { Equal, Close, Differs, OnlyInA, OnlyInB, Unreadable };

struct ValueComparison {
  std::string name;
  Verdict verdict;
  std::string reason = {};  // for a difference that no element shows: of types, shapes or hashes

  // If the elements were compared:
  DType dtype = DType::Undefined;
  Shape shape = {};
  Mismatches mismatches = {};
};

struct ComparisonOptions {
  Allowance allowance;
  bool allowsMissing = false;

  // For a raw or hex file that no manifest describes. What is not given here is taken from the other side.
  DType dtype = DType::Undefined;
  std::optional<Shape> shape;
  std::optional<Encoding> encoding;
};

struct StoreComparison {
  std::vector<ValueComparison> values;  // in the order of the side that is a run, else of A
  std::vector<Diagnostic> faults;       // files that are unreadable, or not what their manifests say
  Status status = Status::Ok;
};

StoreComparison compareStores(const ValueStore& a, const ValueStore& b, const ComparisonOptions& options);

}  // namespace goldref
