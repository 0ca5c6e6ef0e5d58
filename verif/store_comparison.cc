#include "verif/store_comparison.h"

#include <algorithm>
#include <array>
#include <set>

#include "core/fail.h"
#include "io/hash.h"

namespace goldref {
namespace {

using Pair = std::array<const StoredValue*, 2>;

// The side that says more of itself is read first, and describes the other.
int selfKnowledgeOf(const StoredValue& value) {
  const std::optional<FileFormat> format = formatOfFile(value.file);
  if (value.description) return 4;
  if (value.isBare()) return format == FileFormat::Hex ? 1 : 0;
  return format == FileFormat::Pb ? 3 : 2;
}

std::string kindOf(const StoredValue& value) {
  switch (value.kind) {
    case StoredValue::Kind::Sequence: return fmt::format("a sequence of {}", value.items.size());
    case StoredValue::Kind::Map: return "a map";
    case StoredValue::Kind::None: return "nothing";
    default: return "a tensor";
  }
}

// One side of a pair of tensors.
struct Operand {
  Description description;
  std::optional<Tensor> tensor;  // unless its manifest has only its hash
};

class Comparer {
 public:
  Comparer(const ValueStore& a, const ValueStore& b, const ComparisonOptions& options)
      : stores_{&a, &b}, options_(options) {}

  StoreComparison compare() && {
    const auto isFile = [&](int side) { return stores_[side]->kind() == ValueStore::Kind::File; };
    const auto isSingle = [&](int side) {
      return isFile(side) ||
             (stores_[side]->kind() == ValueStore::Kind::Archive && stores_[side]->values().size() == 1);
    };
    if ((isFile(0) && isSingle(1)) || (isFile(1) && isSingle(0))) {
      const Pair pair{stores_[0]->values().data(), stores_[1]->values().data()};
      comparePair(pair[pair[1]->description && !pair[0]->description ? 1 : 0]->name, pair);
    } else if (isFile(0) || isFile(1)) {
      const int side = isFile(0) ? 0 : 1;
      compareByName(stores_[side]->values().front(), side, true);
    } else {
      const int first = stores_[0]->kind() != ValueStore::Kind::Run && stores_[1]->kind() == ValueStore::Kind::Run;
      for (const int side : {first, 1 - first}) {
        for (const StoredValue& value : stores_[side]->values()) {
          if (!paired_.contains(&value)) compareByName(value, side, !value.isMereInput);
        }
      }
    }
    settleStatus();
    return std::move(result_);
  }

 private:
  void compareByName(const StoredValue& value, int side, bool isNeeded) {
    const ValueStore& others = *stores_[1 - side];
    if (const StoredValue* const other = others.find(value.name); other != nullptr && !paired_.contains(other)) {
      paired_.insert({&value, other});
      comparePair(value.name, side == 0 ? Pair{&value, other} : Pair{other, &value});
    } else if (!value.items.empty() && others.kind() != ValueStore::Kind::Run) {
      // Only a manifest groups files.
      for (const StoredValue& item : value.items) compareByName(item, side, isNeeded);
    } else if (isNeeded && (value.kind == StoredValue::Kind::Tensor || others.kind() == ValueStore::Kind::Run)) {
      result_.values.push_back({value.name, side == 0 ? Verdict::OnlyInA : Verdict::OnlyInB});
    }
  }

  void comparePair(const std::string& name, const Pair& pair) {
    const auto& [a, b] = pair;
    if (kindOf(*a) != kindOf(*b)) {
      result_.values.push_back({name, Verdict::Differs, fmt::format("A is {}, B is {}", kindOf(*a), kindOf(*b))});
    } else if (a->kind != StoredValue::Kind::Tensor) {
      if (a->items.empty()) result_.values.push_back({name, Verdict::Equal});
      for (std::size_t i = 0; i < a->items.size(); ++i) comparePair(a->items[i].name, {&a->items[i], &b->items[i]});
    } else {
      try {
        result_.values.push_back(compareTensors(name, pair));
      } catch (const Error& error) {
        result_.faults.insert(result_.faults.end(), error.diagnostics().begin(), error.diagnostics().end());
        result_.values.push_back({name, Verdict::Unreadable});
      }
    }
  }

  Operand read(const StoredValue& value, const Description& other) {
    const Description assumed{options_.dtype != DType::Undefined ? options_.dtype : other.dtype,
                              options_.shape ? options_.shape : other.shape,
                              options_.encoding.value_or(other.encoding)};
    Operand operand{value.description.value_or(assumed), std::nullopt};
    if (!value.isSaved()) return operand;
    const Tensor& tensor = operand.tensor.emplace(value.readTensor(assumed, result_.faults));
    operand.description.dtype = tensor.dtype();
    operand.description.shape = tensor.shape();
    return operand;
  }

  ValueComparison compareTensors(const std::string& name, const Pair& pair) {
    std::array<Operand, 2> operands;
    const int first = selfKnowledgeOf(*pair[1]) > selfKnowledgeOf(*pair[0]) ? 1 : 0;
    operands[first] = read(*pair[first], {});
    // Of two bare files, each tells its own length, and each hex file the width of its words.
    Description known = operands[first].description;
    if (pair[first]->isBare()) known.shape.reset();
    if (pair[first]->isBare() && formatOfFile(pair[1 - first]->file) == FileFormat::Hex) known.dtype = DType::Undefined;
    operands[1 - first] = read(*pair[1 - first], known);

    const auto typeOf = [&](int side) {
      const Description& description = operands[side].description;
      return fmt::format("{}{}", description.dtype, toText(description.shape.value_or(Shape())));
    };
    if (typeOf(0) != typeOf(1)) return {name, Verdict::Differs, fmt::format("A is {}, B is {}", typeOf(0), typeOf(1))};
    const std::optional<Tensor>& a = operands[0].tensor;
    const std::optional<Tensor>& b = operands[1].tensor;
    if (!a || !b) {
      if ((a ? hashOf(*a) : pair[0]->sha256) == (b ? hashOf(*b) : pair[1]->sha256)) return {name, Verdict::Equal};
      return {name, Verdict::Differs, "the hashes differ, and the elements were not saved"};
    }
    const Mismatches mismatches = mismatchesOf(*a, *b, options_.allowance);
    const Verdict ifPassed = mismatches.allowed > 0 ? Verdict::Close : Verdict::Equal;
    return {name, mismatches.count > 0 ? Verdict::Differs : ifPassed, "", a->dtype(), a->shape(), mismatches};
  }

  void settleStatus() {
    const auto countOf = [&](Verdict verdict) {
      return std::ranges::count(result_.values, verdict, &ValueComparison::verdict);
    };
    const Index missing = countOf(Verdict::OnlyInA) + countOf(Verdict::OnlyInB);
    if (missing == std::ssize(result_.values))
      result_.faults.push_back({Status::BadInput, "compare.empty", "A and B have no tensor of the same name"});
    const bool differs = countOf(Verdict::Differs) > 0 || (missing > 0 && !options_.allowsMissing);
    result_.status = differs ? Status::ResultsDiffer : statusOf(result_.faults);
  }

  std::array<const ValueStore*, 2> stores_;
  const ComparisonOptions& options_;
  std::set<const StoredValue*> paired_;
  StoreComparison result_;
};

}  // namespace

StoreComparison compareStores(const ValueStore& a, const ValueStore& b, const ComparisonOptions& options) {
  return Comparer(a, b, options).compare();
}

}  // namespace goldref
