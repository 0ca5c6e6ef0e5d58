#include "verif/gen/draw.h"

#include <numeric>

#include "core/fail.h"
#include "graph/types.h"
#include "numeric/convert.h"

namespace goldref::gen {
namespace {

constexpr Index kMostElements = 4096;
constexpr Index kLeastEdges = 10;

// Types that most backends have come first, so that a case is not skipped for a type that it does not try.
int rarityOf(const ValueType& type, const ValueType* kin) {
  constexpr DTypeSet kCommon{DType::Bool, DType::Int8, DType::UInt8, DType::Int32, DType::Int64, DType::String};
  if (kin != nullptr && type.dtype == kin->dtype) return 0;
  return type.dtype == DType::Float32 ? 1 : kCommon.contains(type.dtype) ? 2 : 3;
}

DType elementTypeOf(AttributeKind kind) {
  if (kind == AttributeKind::Int || kind == AttributeKind::Ints) return DType::Int64;
  return kind == AttributeKind::Float || kind == AttributeKind::Floats ? DType::Float32 : DType::Undefined;
}

}  // namespace

Draw::Draw(const Request& request, std::uint64_t seed)
    : Random(seed, ""), request_(request), signature_(request.signature), types_(request.pinned) {
  sketch_.signature = &signature_;
  sketch_.opset = request.opset;
  sketch_.node.op = signature_.op;
  bindTypes();
}

void Draw::bindTypes() {
  const ValueType* const kin = request_.pinned.empty() ? nullptr : &request_.pinned.begin()->second;
  for (const Signature::Constraint& constraint : signature_.constraints) {
    if (types_.contains(constraint.name)) continue;
    std::vector<ValueType> choices = constraint.allowed;
    const auto rarity = [kin](const ValueType& type) { return rarityOf(type, kin); };
    const int least = rarity(std::ranges::min(choices, {}, rarity));
    std::erase_if(choices, [&](const ValueType& type) { return rarity(type) > least; });
    types_[constraint.name] = pick(choices);
  }
}

void Draw::relate(const std::string& a, const std::string& b,
                  FunctionRef<bool(const ValueType&, const ValueType&)> fit) {
  if (fit(type(a), type(b))) return;
  const bool changesB = !request_.pinned.contains(b);
  if (!changesB && request_.pinned.contains(a)) throw Unfit(true);
  std::vector<ValueType> choices = signature_.constraint(changesB ? b : a).allowed;
  std::erase_if(choices,
                [&](const ValueType& other) { return !(changesB ? fit(type(a), other) : fit(other, type(b))); });
  require(!choices.empty());
  types_[changesB ? b : a] = pick(choices);
}

void Draw::prefer(const std::string& constraint, DType dtype) {
  const ValueType plain{dtype};
  if (!request_.pinned.contains(constraint) && std::ranges::contains(signature_.constraint(constraint).allowed, plain))
    types_[constraint] = plain;
}

bool Draw::isOneOf(std::initializer_list<std::string_view> ops) const { return std::ranges::contains(ops, op()); }

bool Draw::has(std::string_view name) const {
  return isAttribute(name) || std::ranges::contains(signature_.inputs, name, &Signature::Port::name);
}

Index Draw::length(Index most) {
  hasOffered_ = hasOffered_ || is(Flavour::Wide);
  if (is(Flavour::Wide) && !hasTaken_ && chance(0.3)) {
    hasTaken_ = true;
    return pick({7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 129, 257});
  }
  return integer(1, is(Flavour::Edges) ? 2 * most : most);
}

Index Draw::size(Index most) {
  hasOffered_ = hasOffered_ || is(Flavour::Empty);
  if (!is(Flavour::Empty) || !chance(0.3)) return length(most);
  hasTaken_ = true;
  return 0;
}

Shape Draw::shape(int least, int most) {
  Shape sizes(integer(least, most));
  for (Index& one : sizes) one = size();
  return sizes;
}

Shape Draw::fullShape(int least, int most) {
  Shape sizes(integer(least, most));
  for (Index& one : sizes) one = length();
  return sizes;
}

Shape Draw::broadcastable(const Shape& shape) {
  Shape sizes(shape.begin() + (chance() ? 0 : integer(0, std::ssize(shape))), shape.end());
  for (Index& one : sizes) one = chance(0.3) ? 1 : one;
  return sizes;
}

Index Draw::eitherWay(Index index, Index count) { return version() >= 11 && chance(0.4) ? index - count : index; }

Shape Draw::eitherWay(Shape indices, Index count) {
  if (chance()) return indices;
  for (Index& index : indices) index = eitherWay(index, count);
  return indices;
}

Tensor Draw::indices(Index count, const Shape& shape) {
  require(count > 0);
  return tensorOf(eitherWay(integers(elementCount(shape), 0, count - 1), count)).reshaped(shape);
}

Shape Draw::axes(Index rank, Index least) { return someBelow(rank, integer(least, rank)); }

Tensor Draw::tensor(DType dtype, const Data& numbers) {
  require(elementCount(numbers.shape) <= kMostElements);
  SpecialSet possible = isInteger(dtype) ? kExtremes : isFloat(dtype) ? kAnyValue : 0;
  if (isFloat(dtype) && bitWidth(dtype) < 8) possible = kFinite;
  possible &= is(Flavour::Edges) ? kFinite : is(Flavour::NonFinite) ? kNonFinite : 0;
  SpecialSet specials = numbers.specials & possible;
  if (specials != possible && numbers.specials != 0 && ventures("special values of which the text says nothing"))
    specials = possible;
  hasOffered_ = hasOffered_ || specials != 0;
  return drawTensor(*this, dtype, numbers, specials, specials_);
}

bool Draw::triesEdges() {
  if (!is(Flavour::Edges)) return false;
  specials_ += kLeastEdges;
  return hasOffered_ = true;
}

Value Draw::valueOf(const ValueType& type, const Given& given) {
  const Data* const numbers = std::get_if<Data>(&given.content);
  if (numbers == nullptr) {
    const auto& value = std::get<Value>(given.content);
    return value.isTensor() ? converted(value.tensor(), type.dtype) : value;
  }
  if (isIn(Container::Optional, type)) return valueOf(unwrappedFrom(Container::Optional, type), given);
  if (!isIn(Container::Sequence, type)) return tensor(type.dtype, *numbers);
  Value::Sequence items(numbers->length ? *numbers->length : std::min<Index>(size(3), 9));
  for (Value& item : items) item = tensor(type.dtype, *numbers);
  return items;
}

ValueType Draw::useType(const Signature::Port& port) {
  if (signature_.constraint(port.constraint).isNamed) sketch_.types[port.constraint] = type(port.constraint);
  return type(port.constraint);
}

void Draw::capture(const std::string& name, const ValueType& type, const Given& given) {
  sketch_.operands.push_back({name, type, valueOf(type, given)});
}

void Draw::place(std::size_t position, const Given& given) {
  Strings& names = sketch_.node.inputs;
  names.resize(std::max(names.size(), position + 1));
  const Signature::Port& port = signature_.input(position);
  names[position] = port.isVariadic ? fmt::format("{}_{}", port.name, position) : port.name;
  capture(names[position], useType(port), given);
}

void Draw::input(const Given& given) { place(position_++, given); }

void Draw::reuse(const std::string& name) {
  sketch_.node.inputs.push_back(name);
  ++position_;
}

bool Draw::maybeInput(const Given& given) {
  const bool isGiven = !signature_.input(position_).isOptional || chance();
  isGiven ? input(given) : skipInput();
  return isGiven;
}

void Draw::set(std::string_view name, const Given& given) {
  const auto found = signature_.attributes.find(name);
  if (found == signature_.attributes.end()) {
    const auto port = std::ranges::find(signature_.inputs, name, &Signature::Port::name);
    if (port != signature_.inputs.end()) place(port - signature_.inputs.begin(), given);
    return;
  }
  Attribute& attribute = sketch_.node.attributes.emplace_back(std::string(name), found->second.kind);
  if (attribute.kind == AttributeKind::Graph) {
    attribute.body = std::get<std::shared_ptr<const Body>>(given.content);
  } else if (attribute.kind == AttributeKind::Type) {
    attribute.type = std::get<ValueType>(given.content);
  } else {
    const DType dtype = elementTypeOf(attribute.kind);
    attribute.value = (dtype == DType::Undefined ? std::get<Value>(given.content) : valueOf({dtype}, given)).tensor();
  }
}

bool Draw::maybe(std::string_view name, const Given& given, double probability) {
  const bool isRequired = isAttribute(name) && signature_.attributes.find(name)->second.isRequired;
  if (!has(name) || !(isRequired || chance(probability))) return false;
  set(name, given);
  return true;
}

Index Draw::choice(std::string_view name, const Shape& values) {
  if (!isAttribute(name)) return 0;
  const Index value = pick(values);
  return maybe(name, value, 0.75) ? value : signature_.attributes.find(name)->second.integer.value_or(0);
}

std::string Draw::option(std::string_view name, const Strings& values) {
  if (!isAttribute(name)) return "";
  const std::string value = pick(values);
  const std::optional<std::string>& fallback = signature_.attributes.find(name)->second.text;
  return maybe(name, value, fallback && std::ranges::contains(values, *fallback) ? 0.8 : 1) ? value : *fallback;
}

Index Draw::axis(Index rank, std::string_view name) {
  const std::optional<Index> fallback =
      isAttribute(name) ? signature_.attributes.find(name)->second.integer : std::nullopt;
  if (fallback && *fallback >= -rank && *fallback < rank && chance(0.25)) return (*fallback + rank) % rank;
  const Index chosen = integer(0, rank - 1);
  set(name, eitherWay(chosen, rank));
  return chosen;
}

Shape Draw::axesOrAll(Index rank) {
  Shape chosen = axes(rank);
  if (maybe("axes", eitherWay(chosen, rank))) return chosen;
  chosen.resize(rank);
  std::ranges::iota(chosen, 0);
  return chosen;
}

void Draw::require(bool holds) {
  if (!holds) throw Unfit();
}

void Draw::staySmall() const { require(!is(Flavour::Wide)); }

void Draw::dispute(bool applies, std::string_view reading) {
  if (!applies) return;
  require(request_.allowsDisputes);
  if (sketch_.disputed.empty()) sketch_.disputed = reading;
}

bool Draw::ventures(std::string_view reading) {
  const bool does = request_.allowsDisputes && chance();
  dispute(does, reading);
  return does;
}

void Draw::trait(std::string_view name, std::string_view value) {
  sketch_.traits.push_back(fmt::format("{}={}", name, value));
}

void Draw::requireFlavour() const {
  if (is(Flavour::Plain)) return;
  if (!hasOffered_) throw Unfit(true);
  require(hasTaken_ || specials_ >= (is(Flavour::Edges) ? kLeastEdges : 3));
}

// Backends take other paths for weights, and for sizes that they learn late.
void Draw::chooseConstants() {
  const std::string_view form = pick<std::string_view>({"fed", "fed", "weights", "weights", "constant", "open"});
  sketch_.hasOpenSizes = form == "open";
  for (Operand& operand : sketch_.operands) {
    const bool isWeight = form == "weights" && &operand != &sketch_.operands.front();
    operand.isConstant = (isWeight || form == "constant") && operand.type.containers.empty() && sketch_.before.empty();
  }
  const bool hasConstants = std::ranges::any_of(sketch_.operands, &Operand::isConstant);
  if (!sketch_.operands.empty()) trait("inputs", hasConstants || sketch_.hasOpenSizes ? form : "fed");
}

Sketch Draw::finish() && {
  requireFlavour();
  while (!wanted_.back()) wanted_.pop_back();
  for (std::size_t i = 0; i < wanted_.size(); ++i) {
    const Signature::Port& port = signature_.output(i);
    const bool needsNumber = port.isVariadic || has(port.name);
    const std::string name = !wanted_[i] ? "" : needsNumber ? fmt::format("{}_out{}", port.name, i) : port.name;
    sketch_.node.outputs.push_back(name);
    if (wanted_[i]) sketch_.outputs.push_back({name, useType(port)});
  }
  for (const auto& [constraint, type] : request_.pinned) require(sketch_.types.contains(constraint));
  // Runners bind the files of a data set to the graph's inputs in order, and users expect that to be the node's.
  std::ranges::stable_sort(sketch_.operands, {}, [&](const Operand& operand) {
    return std::ranges::find(sketch_.node.inputs, operand.name) - sketch_.node.inputs.begin();
  });
  chooseConstants();
  trait("data", std::array{"plain", "empty", "wide", "edges", "non-finite"}[std::to_underlying(request_.flavour)]);
  return std::move(sketch_);
}

}  // namespace goldref::gen
