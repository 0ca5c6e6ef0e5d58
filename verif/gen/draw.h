// What recipes are written with. A recipe gets a Draw whose types are bound, and gives it inputs and attributes.
#pragma once

#include <array>
#include <concepts>
#include <variant>

#include "core/dtypes.h"
#include "core/function_ref.h"
#include "verif/gen/data.h"
#include "verif/gen/sketch.h"

namespace goldref::gen {

// The value of an input or attribute. Numbers are converted to the type that it needs.
struct Given {
  // NOLINTBEGIN(*-explicit-*): each of these is such a value
  Given(std::integral auto number) : Given(tensorOf(Shape{static_cast<Index>(number)}).reshaped({})) {}
  Given(double number) : Given(tensorOf(Reals{number}).reshaped({})) {}
  Given(const std::string& text) : Given(tensorOf(Strings{text}).reshaped({})) {}
  Given(const char* text) : Given(std::string(text)) {}
  Given(DType dtype) : Given(codeOf(dtype)) {}
  Given(const Shape& numbers) : Given(tensorOf(numbers)) {}
  Given(const Reals& numbers) : Given(tensorOf(numbers)) {}
  Given(const Strings& texts) : Given(tensorOf(texts)) {}
  Given(Tensor tensor) : content(Value(std::move(tensor))) {}
  Given(Value value) : content(std::move(value)) {}
  Given(Data numbers) : content(std::move(numbers)) {}
  Given(Body body) : content(std::make_shared<const Body>(std::move(body))) {}
  Given(ValueType type) : content(std::move(type)) {}
  // NOLINTEND(*-explicit-*)

  std::variant<Value, Data, std::shared_ptr<const Body>, ValueType> content;
};

struct Request {
  const Signature& signature;
  int opset;  // of ai.onnx
  Flavour flavour = Flavour::Plain;
  std::map<std::string, ValueType> pinned = {};  // constraints that the node's ports must use
  bool allowsDisputes = false;
};

// Thrown when what has been drawn does not go together.
struct Unfit : std::exception {
  explicit Unfit(bool hopeless = false) : isHopeless(hopeless) {}

  bool isHopeless;  // the recipe offers nothing for that flavour or those types
};

class Draw : public Random {
 public:
  Draw(const Request& request, std::uint64_t seed);
  Sketch finish() &&;

  [[nodiscard]] const std::string& op() const { return signature_.op; }
  [[nodiscard]] int version() const { return signature_.version; }
  [[nodiscard]] int opset() const { return sketch_.opset; }
  [[nodiscard]] bool is(Flavour flavour) const { return request_.flavour == flavour; }
  [[nodiscard]] bool isOneOf(std::initializer_list<std::string_view> ops) const;

  // Whether this version has an attribute or an input of that name.
  [[nodiscard]] bool has(std::string_view name) const;
  [[nodiscard]] bool isAttribute(std::string_view name) const { return signature_.attributes.contains(name); }

  [[nodiscard]] const ValueType& type(const std::string& constraint) const { return types_.at(constraint); }
  [[nodiscard]] DType dtype(const std::string& constraint) const { return type(constraint).dtype; }
  [[nodiscard]] DType inputType(int i = 0) const { return dtype(signature_.input(i).constraint); }
  [[nodiscard]] DType outputType(int i = 0) const { return dtype(signature_.output(i).constraint); }

  // Binds whichever of two constraints is free so that they go together.
  void relate(const std::string& a, const std::string& b, FunctionRef<bool(const ValueType&, const ValueType&)> fit);

  // Binds a constraint anew, if it is free and allows that type.
  void prefer(const std::string& constraint, DType dtype);

  // A length, which the flavour may make that of a vector or its neighbour, or for `size` also 0.
  Index length(Index most = 4);
  Index size(Index most = 4);
  template <std::size_t N>
  std::array<Index, N> lengths(Index most = 4) {
    std::array<Index, N> all{};
    for (Index& one : all) one = length(most);
    return all;
  }

  // Of a rank from `least` to `most`. A full shape has no size of 0.
  Shape shape(int least = 0, int most = 4);
  Shape fullShape(int least = 0, int most = 4);

  // One that broadcasts to `shape`.
  Shape broadcastable(const Shape& shape);

  // Since opset 11, axes and indices may count from the end.
  Index eitherWay(Index index, Index count);
  Shape eitherWay(Shape indices, Index count);
  Tensor indices(Index count, const Shape& shape);
  Shape axes(Index rank, Index least = 1);

  Tensor tensor(DType dtype, const Data& numbers);

  // The next input, by position.
  void input(const Given& given);
  bool maybeInput(const Given& given);
  void skipInput() { ++position_; }

  // An attribute or input by its name. Nothing happens if this version has neither.
  void set(std::string_view name, const Given& given);
  bool maybe(std::string_view name, const Given& given, double probability = 0.5);

  // These draw an attribute, or leave it to its default, and return what then holds.
  Index flag(std::string_view name) { return choice(name, {0, 1}); }
  Index choice(std::string_view name, const Shape& values);
  std::string option(std::string_view name, const Strings& values);
  Index axis(Index rank, std::string_view name = "axis");
  Shape axesOrAll(Index rank);

  // A value of the graph that only a subgraph or an earlier node reads.
  void capture(const std::string& name, const ValueType& type, const Given& given);
  void reuse(const std::string& name);  // as the next input
  void addEarlierNode(Node node) { sketch_.before.push_back(std::move(node)); }

  // There is one by default.
  void outputs(Index count) { wanted_.assign(count, true); }
  void outputs(std::vector<bool> wanted) { wanted_ = std::move(wanted); }
  [[nodiscard]] Index mostOutputs() const { return std::ssize(signature_.outputs); }

  static void require(bool holds);

  // Sums and products that could overflow forgo long axes.
  void staySmall() const;

  // The result rests on a reading, so the case is made only if such cases are asked for.
  void dispute(bool applies, std::string_view reading);

  // Now and then true if they are asked for, and then the case is one.
  bool ventures(std::string_view reading);

  void expectExact() { sketch_.isExact = true; }
  void refuseNan() { sketch_.refusesNan = true; }
  void allowPrecision(DType dtype) { sketch_.precision = dtype; }

  // Names a property that helps to tell the cause of a failure, and that cases should pair with the others.
  void trait(std::string_view name, std::string_view value);

  // For a recipe that places special values itself.
  bool triesEdges();

 private:
  void bindTypes();
  ValueType useType(const Signature::Port& port);
  Value valueOf(const ValueType& type, const Given& given);
  void place(std::size_t position, const Given& given);
  void requireFlavour() const;
  void chooseConstants();

  const Request& request_;
  const Signature& signature_;
  std::map<std::string, ValueType> types_;
  Sketch sketch_;
  std::size_t position_ = 0;
  std::vector<bool> wanted_{true};
  bool hasOffered_ = false;  // a place for the flavour
  bool hasTaken_ = false;
  Index specials_ = 0;
};

}  // namespace goldref::gen
