#include "python/arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_22_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>

#include "core/dtypes.h"
#include "core/fail.h"
#include "io/raw.h"

// NOLINTBEGIN(*-reinterpret-cast): NumPy's objects are Python's under other C types
namespace goldref::python {
namespace {

// NumPy's descriptor of each dtype. They are never released.
std::array<PyArray_Descr*, kDTypeCount> descriptors;

nb::object checked(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

PyArrayObject* arrayIn(nb::handle object) { return reinterpret_cast<PyArrayObject*>(object.ptr()); }

// A new reference, as NumPy's constructors take over theirs.
PyArray_Descr* descriptorOf(DType dtype) {
  PyArray_Descr* const descriptor = descriptors.at(std::to_underlying(dtype));
  Py_XINCREF(descriptor);
  return descriptor;
}

DType dtypeOf(PyArray_Descr* descriptor) {
  if (const auto* const same = std::ranges::find(descriptors, descriptor); same != descriptors.end()) {
    return static_cast<DType>(same - descriptors.begin());
  }
  if (std::string_view("OUST").contains(descriptor->kind)) return DType::String;
  const nb::handle object(reinterpret_cast<PyObject*>(descriptor));
  return dtypeNamed(textOf(object.attr("name"))).value_or(DType::Undefined);
}

Tensor stringsOf(nb::handle array, Shape shape) {
  Tensor tensor(DType::String, std::move(shape));
  auto next = tensor.elements<std::string>().begin();
  for (const nb::handle item : array.attr("ravel")().attr("tolist")()) *next++ = textOf(item);
  return tensor;
}

// Python's own numbers have no dtype. They may take the declared one if that keeps their kind.
nb::object arrayOf(nb::handle object, const ValueInfo& declared) {
  constexpr int kPlain = NPY_ARRAY_IN_ARRAY | NPY_ARRAY_NOTSWAPPED;
  nb::object array = checked(PyArray_CheckFromAny(object.ptr(), nullptr, 0, 0, kPlain, nullptr));
  if (PyArray_Check(object.ptr()) || nb::hasattr(object, "dtype")) return array;
  const DType natural = dtypeOf(PyArray_DESCR(arrayIn(array)));
  const bool fits = PyArray_SIZE(arrayIn(array)) == 0 ||
                    (natural == DType::Float64 && kAllFloatTypes.contains(declared.dtype)) ||
                    (natural == DType::Int64 && (kAllFloatTypes | kAllIntegerTypes).contains(declared.dtype));
  if (!fits || declared.dtype == DType::Undefined) return array;
  return checked(
      PyArray_CheckFromAny(object.ptr(), descriptorOf(declared.dtype), 0, 0, kPlain | NPY_ARRAY_FORCECAST, nullptr));
}

Tensor tensorOf(nb::handle object, const ValueInfo& declared, std::vector<nb::object>& keep) {
  const nb::object& held = keep.emplace_back(arrayOf(object, declared));
  PyArrayObject* const array = arrayIn(held);
  const DType dtype = dtypeOf(PyArray_DESCR(array));
  if (dtype == DType::Undefined) {
    fail(Status::Invalid, "input.type", "'{}' must be {}, but is given as {}", declared.name, declared.typeText(),
         textOf(held.attr("dtype").attr("name")));
  }
  Shape shape(PyArray_DIMS(array), PyArray_DIMS(array) + PyArray_NDIM(array));
  if (dtype == DType::String) return stringsOf(held, std::move(shape));
  return adopt(dtype, std::move(shape), {PyArray_BYTES(array), static_cast<std::size_t>(PyArray_NBYTES(array))},
               nullptr);
}

Value mapOf(const nb::dict& entries, const ValueInfo& declared, std::vector<nb::object>& keep) {
  ValueInfo keys = declared;
  keys.dtype = declared.keyType;
  return Value::Map{tensorOf(entries.keys(), keys, keep), tensorOf(entries.values(), declared, keep)};
}

Value containedValueOf(nb::handle object, const ValueInfo& declared, std::size_t depth, std::vector<nb::object>& keep) {
  if (object.is_none()) return {};
  if (depth == declared.containers.size()) return tensorOf(object, declared, keep);
  if (declared.containers[depth] == Container::Map && nb::isinstance<nb::dict>(object))
    return mapOf(nb::borrow<nb::dict>(object), declared, keep);
  if (declared.containers[depth] != Container::Sequence ||
      !(nb::isinstance<nb::list>(object) || nb::isinstance<nb::tuple>(object))) {
    return containedValueOf(object, declared, depth + 1, keep);
  }
  Value::Sequence items;
  for (const nb::handle item : object) items.push_back(containedValueOf(item, declared, depth + 1, keep));
  return items;
}

nb::object arrayOf(const Tensor& tensor) {
  const auto make = [&](void* data) {
    return checked(PyArray_NewFromDescr(&PyArray_Type, descriptorOf(tensor.dtype()), tensor.rank(),
                                        tensor.shape().data(), nullptr, data, data != nullptr ? NPY_ARRAY_CARRAY : 0,
                                        nullptr));
  };
  if (tensor.dtype() == DType::String) {
    nb::object array = make(nullptr);
    auto* next = static_cast<PyObject**>(PyArray_DATA(arrayIn(array)));
    for (const std::string& text : tensor.elements<std::string>())
      Py_XDECREF(std::exchange(*next++, toPython(text).release().ptr()));
    return array;
  }
  auto* const kept = new Tensor(tensor);
  nb::capsule owner(kept, [](void* held) noexcept { delete static_cast<Tensor*>(held); });
  nb::object array = make(kept->data());
  if (PyArray_SetBaseObject(arrayIn(array), owner.release().ptr()) != 0) throw nb::python_error();
  return array;
}

}  // namespace

void importNumpy() {
  if (_import_array() < 0) throw nb::python_error();
  nb::module_::import_("ml_dtypes");  // gives NumPy the narrow types, under the names that ours have
  const nb::object make = nb::module_::import_("numpy").attr("dtype");
  for (const DType dtype : kAllTypes.list()) {
    nb::object descriptor = make(toPython(dtype == DType::String ? "object" : nameOf(dtype)));
    descriptors.at(std::to_underlying(dtype)) = reinterpret_cast<PyArray_Descr*>(descriptor.release().ptr());
  }
}

nb::object toPython(std::string_view text) {
  return checked(PyUnicode_DecodeUTF8(text.data(), text.size(), "surrogateescape"));
}

std::string textOf(nb::handle text) {
  if (!nb::isinstance<nb::bytes>(text) && !nb::isinstance<nb::str>(text)) {
    throw nb::type_error(fmt::format("expected a string, not {}", nb::inst_name(text).c_str()).c_str());
  }
  const auto bytes = nb::borrow<nb::bytes>(
      nb::isinstance<nb::bytes>(text) ? nb::borrow(text)
                                      : checked(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape")));
  return {bytes.c_str(), bytes.size()};
}

nb::object toPython(DType dtype) {
  return dtype == DType::Undefined ? nb::none() : nb::steal(reinterpret_cast<PyObject*>(descriptorOf(dtype)));
}

DType dtypeOf(nb::handle dtypeLike) {
  const nb::object descriptor = nb::module_::import_("numpy").attr("dtype")(dtypeLike);
  return dtypeOf(reinterpret_cast<PyArray_Descr*>(descriptor.ptr()));
}

nb::object toPython(const Value& value) {
  if (value.isNone()) return nb::none();
  if (value.isTensor()) return arrayOf(value.tensor());
  if (value.isMap()) {
    const nb::object values = arrayOf(value.map().values).attr("tolist")();
    nb::dict entries;
    for (std::size_t i = 0; const nb::handle key : arrayOf(value.map().keys).attr("tolist")())
      entries[key] = values[i++];
    return entries;
  }
  nb::list items;
  for (const Value& item : value.sequence()) items.append(toPython(item));
  return items;
}

Value valueOf(nb::handle object, const ValueInfo& declared, std::vector<nb::object>& keep) {
  return containedValueOf(object, declared, 0, keep);
}

}  // namespace goldref::python
// NOLINTEND(*-reinterpret-cast)
