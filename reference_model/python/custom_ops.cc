// Operators written in Python, behind the same ABI as any other plugin's.
#include "python/custom_ops.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "core/dtypes.h"
#include "core/fail.h"
#include "core/function_ref.h"
#include "goldref/custom_op.hpp"
#include "io/raw.h"
#include "python/arrays.h"

namespace goldref::python {
namespace {

struct PythonOp {
  std::string domain;
  std::string type;
  nb::object definition;
};

nb::handle definitionOf(const goldref_op_call& call) {
  return static_cast<const PythonOp*>(call.user_data)->definition;
}

// A copy, because Python may keep it.
nb::object copyOf(const goldref_tensor& tensor) {
  const bool isKnown =
      tensor.dtype != GOLDREF_UNDEFINED && (tensor.data != nullptr || goldref_element_count(&tensor) == 0);
  return isKnown ? toPython(Value(adopt(tensor, "").clone())) : nb::none();
}

nb::dict attributesOf(const goldref_op_call& call) {
  nb::dict attributes;
  for (const auto& [name, kind, count, values] : std::span(call.attributes, call.attribute_count)) {
    nb::list arrays;
    for (const goldref_tensor& value : std::span(values, count)) arrays.append(copyOf(value));
    nb::object converted = kind == GOLDREF_ATTRIBUTE_TENSORS ? nb::object(arrays) : arrays[0];
    if (kind == GOLDREF_ATTRIBUTE_SCALAR || kind == GOLDREF_ATTRIBUTE_LIST) converted = converted.attr("tolist")();
    attributes[toPython(name)] = converted;
  }
  return attributes;
}

// An ordinary exception becomes the node's diagnostic. KeyboardInterrupt and its like end the run as themselves.
int withPython(const goldref_op_call* call, FunctionRef<int()> action) {
  const nb::gil_scoped_acquire lock;
  try {
    return action();
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    const std::string text =
        fmt::format("{}: {}", textOf(error.type().attr("__name__")), textOf(nb::str(error.value())));
    return goldref_op_fail(call, text.c_str());
  } catch (const std::exception& error) {
    return goldref_op_fail(call, error.what());
  }
}

int shape(const goldref_op_call* call, goldref_output_type* outputs) {
  return withPython(call, [&] {
    const nb::object makeInput = nb::module_::import_("goldref").attr("TensorType");
    nb::list inputs;
    for (const goldref_tensor& input : std::span(call->inputs, call->input_count)) {
      const DType dtype = dtypeOfCode(input.dtype);
      inputs.append(dtype == DType::Undefined
                        ? nb::none()
                        : makeInput(toPython(dtype), nb::tuple(nb::cast(shapeOf(input, ""))), copyOf(input)));
    }
    const nb::object answer = definitionOf(*call).attr("shape")(inputs, attributesOf(*call));
    if (answer.is_none()) return int{GOLDREF_OP_NEEDS_DATA};
    std::vector<custom::OutputType> types;
    for (const nb::handle item : answer) {
      Shape sizes;
      custom::require(nb::try_cast(item[1], sizes), "the shape function must return a (dtype, shape) for each output");
      types.push_back({codeOf(dtypeOf(item[0])), sizes});
    }
    custom::setOutputs(types, *call, outputs);
    return int{GOLDREF_OP_OK};
  });
}

int compute(const goldref_op_call* call, const goldref_tensor* outputs) {
  return withPython(call, [&] {
    nb::list inputs;
    for (const goldref_tensor& input : std::span(call->inputs, call->input_count)) inputs.append(copyOf(input));
    const nb::object results = definitionOf(*call).attr("compute")(inputs, attributesOf(*call));
    custom::require((nb::isinstance<nb::list>(results) || nb::isinstance<nb::tuple>(results)) &&
                        nb::len(results) >= call->output_count,
                    "the compute function must return a list with an array for each output");
    std::vector<nb::object> keep;
    for (std::size_t i = 0; i < call->output_count; ++i) {
      const DType dtype = dtypeOfCode(outputs[i].dtype);
      if (dtype == DType::Undefined) continue;
      const Value value =
          valueOf(results[i], {.name = "the result", .containers = {}, .dtype = dtype, .shape = {}}, keep);
      const Tensor result = value.isTensor() ? value.tensor() : Tensor();
      const Shape promised = shapeOf(outputs[i], "");
      custom::require(result.dtype() == dtype && result.shape() == promised,
                      fmt::format("output {} is {}{}, but the shape function promised {}{}", i, result.dtype(),
                                  toText(result.shape()), dtype, toText(promised)));
      std::memcpy(outputs[i].data, result.data(), result.byteSize());
    }
    return int{GOLDREF_OP_OK};
  });
}

}  // namespace

Plugin pluginOf(nb::handle object) {
  if (std::filesystem::path library; nb::try_cast(object, library)) return Plugin(library);
  if (!nb::isinstance(object, nb::module_::import_("goldref").attr("CustomOp"))) {
    throw nb::type_error("a plugin is a goldref.CustomOp, or the path of a shared library");
  }
  const std::shared_ptr<PythonOp> op(
      new PythonOp{textOf(object.attr("domain")), textOf(object.attr("op_type")), nb::borrow(object)},
      [](const PythonOp* held) {
        const nb::gil_scoped_acquire lock;
        delete held;
      });
  const goldref_custom_op row{op->domain.c_str(), op->type.c_str(), shape, compute, op.get()};
  return Plugin({GOLDREF_CUSTOM_OP_ABI, 1, &row}, op);
}

}  // namespace goldref::python
