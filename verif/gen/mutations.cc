#include "verif/gen/mutations.h"

#include "core/fail.h"
#include "numeric/convert.h"
#include "verif/gen/data.h"

namespace goldref::gen {
namespace {

using Visit = FunctionRef<void(const Sketch&, const std::string&)>;
using Replace = FunctionRef<void(const Tensor&, const std::string&)>;

// With the same elements, repeated as far as needed.
Tensor resized(const Tensor& tensor, Shape shape) {
  Tensor result(tensor.dtype(), std::move(shape));
  for (const Range part : chunksOf({0, result.size()}, tensor.size()))
    copyElements(Source::of(tensor), Sink::of(result).part(part));
  return result;
}

void changeElements(const Tensor& tensor, Replace replace) {
  const auto withFirst = [&](const Tensor& element, std::string_view text) {
    Tensor changed = tensor.clone();
    copyElements(Source::of(element), Sink::of(changed).part({0, 1}));
    replace(changed, fmt::format("{} {}", tensor.size() == 1 ? "is" : "starts with", text));
  };
  if (tensor.dtype() == DType::String) withFirst(tensorOf(Strings{"(none"}), "'(none'");
  if (kNumberTypes.contains(tensor.dtype())) {
    for (const int number : {99, -99, 0, -1}) {
      if (number >= 0 || !isUnsigned(tensor.dtype()))
        withFirst(scalarTensor(tensor.dtype(), number), std::to_string(number));
    }
  }
  if (tensor.rank() != 1 || tensor.size() < 2) return;
  Tensor repeating = tensor.clone();
  copyElements(Source::of(tensor), Sink::of(repeating).part({1, 1}));
  replace(repeating, "repeats its first element");
}

void changeLengths(const Tensor& tensor, Replace replace) {
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    for (const Index step : {1, -1}) {
      Shape shape = tensor.shape();
      shape[axis] += step;
      if (shape[axis] > 0)
        replace(resized(tensor, shape), fmt::format("has shape {}, not {}", toText(shape), toText(tensor.shape())));
    }
  }
}

void changeRank(const Tensor& tensor, Replace replace) {
  Shape longer = tensor.shape();
  longer.insert(longer.begin(), 2);
  for (const Shape& shape :
       {longer, Shape(tensor.shape().begin() + std::min(1, tensor.rank()), tensor.shape().end()), Shape()}) {
    if (shape != tensor.shape())
      replace(resized(tensor, shape), fmt::format("has shape {}, not {}", toText(shape), toText(tensor.shape())));
  }
}

class Mutator {
 public:
  Mutator(const Sketch& valid, Visit visit) : valid_(valid), signature_(*valid.signature), visit_(visit) {}

  void operands() const {
    for (std::size_t i = 0; i < valid_.operands.size(); ++i) {
      const Operand& operand = valid_.operands[i];
      const auto replace = [&](const Value& value, const std::string& how) {
        edit(fmt::format("input {} {}", operand.name, how), [&](Sketch& sketch) { sketch.operands[i].value = value; });
      };
      if (operand.value.isSequence()) replace(Value::Sequence(), "is empty");
      if (!operand.value.isTensor() || operand.value.tensor().size() == 0) continue;
      changeLengths(operand.value.tensor(), replace);
      changeRank(operand.value.tensor(), replace);
      changeElements(operand.value.tensor(), replace);
    }
  }

  void attributes() const {
    for (std::size_t i = 0; i < valid_.node.attributes.size(); ++i) {
      const Attribute& attribute = valid_.node.attributes[i];
      const auto change = [&](std::string_view how, FunctionRef<void(std::vector<Attribute>&)> apply) {
        edit(fmt::format("attribute {} {}", attribute.name, how),
             [&](Sketch& sketch) { apply(sketch.node.attributes); });
      };
      const auto replace = [&](const Tensor& value, const std::string& how) {
        change(how, [&](std::vector<Attribute>& all) { all[i].value = value; });
      };
      change("is missing", [&](std::vector<Attribute>& all) { all.erase(all.begin() + i); });
      if (attribute.kind == AttributeKind::Int)
        change("is a float", [&](std::vector<Attribute>& all) { all[i].kind = AttributeKind::Float; });
      if (attribute.value.size() == 0) continue;
      changeLengths(attribute.value, replace);
      changeElements(attribute.value, replace);
    }
  }

  // Without its limits a loop would not end.
  void ports() const {
    for (std::size_t i = 0; i < valid_.node.inputs.size() && signature_.op != "Loop"; ++i) {
      const std::string& name = valid_.node.inputs[i];
      if (name.empty()) continue;
      edit(fmt::format("input {} is left out", name), [&](Sketch& sketch) {
        sketch.node.inputs[i].clear();
        while (!sketch.node.inputs.empty() && sketch.node.inputs.back().empty()) sketch.node.inputs.pop_back();
        std::erase_if(sketch.operands, [&](const Operand& operand) { return operand.name == name; });
      });
    }
    edit("there is one more output", [](Sketch& sketch) {
      sketch.node.outputs.emplace_back("extra");
      sketch.outputs.push_back({"extra", sketch.outputs.back().type, sketch.outputs.back().shape});
    });
  }

  void types() const {
    for (std::size_t i = 0; i < valid_.node.inputs.size(); ++i) {
      const Operand* const operand = valid_.operandAt(i);
      if (operand == nullptr || !operand->type.containers.empty() || !kRealTypes.contains(operand->type.dtype))
        continue;
      const std::string& constraint = signature_.input(i).constraint;
      for (const DType dtype : {DType::Float32, DType::Int64, DType::Int32, DType::Float64, DType::Bool}) {
        const bool isAllowed = std::ranges::contains(signature_.constraint(constraint).allowed, ValueType{dtype});
        // A type that is not allowed goes to every port of the constraint, so that it is the one fault.
        edit(fmt::format("input {} is {}", operand->name, dtype), [&](Sketch& sketch) {
          for (std::size_t j = 0; j < sketch.node.inputs.size(); ++j) {
            if (j == i || (!isAllowed && signature_.input(j).constraint == constraint)) retypeInput(sketch, j, dtype);
          }
          for (std::size_t j = 0; j < sketch.node.outputs.size(); ++j) {
            if ((!isAllowed || i == 0) && signature_.output(j).constraint == constraint) retypeOutput(sketch, j, dtype);
          }
        });
      }
    }
  }

 private:
  void edit(const std::string& what, FunctionRef<void(Sketch&)> apply) const {
    Sketch changed = valid_;
    apply(changed);
    visit_(changed, what);
  }

  static void retypeInput(Sketch& sketch, std::size_t position, DType dtype) {
    const auto operand = std::ranges::find(sketch.operands, sketch.node.inputs[position], &Operand::name);
    if (operand == sketch.operands.end()) return;
    operand->type.dtype = dtype;
    operand->value = converted(operand->value.tensor(), dtype);
  }

  static void retypeOutput(Sketch& sketch, std::size_t position, DType dtype) {
    const auto output = std::ranges::find(sketch.outputs, sketch.node.outputs[position], &Slot::name);
    if (output != sketch.outputs.end()) output->type.dtype = dtype;
  }

  const Sketch& valid_;
  const Signature& signature_;
  Visit visit_;
};

}  // namespace

void forEachMutation(const Sketch& valid, Visit visit) {
  const Mutator mutator(valid, visit);
  mutator.operands();
  mutator.attributes();
  mutator.ports();
  mutator.types();
}

bool restsOnReading(const Sketch& changed, const Diagnostic& fault) {
  const std::string& op = changed.node.op;
  // Only Unsqueeze forbids it. A flag that is not 0 may count as set, and a window that does not fit may give no
  // output.
  if (fault.rule == "axis.repeated") return op != "Unsqueeze";
  return fault.message.ends_with("must be 0 or 1") || fault.rule == "window.size" ||
         (fault.rule == "ml.unknown-key" && op == "CastMap");
}

}  // namespace goldref::gen
