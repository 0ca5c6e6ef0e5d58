// What the module's functions share: their arguments, warnings, and answering Ctrl-C.
#pragma once

#include <nanobind/stl/filesystem.h>

#include <chrono>
#include <optional>

#include "goldref/goldref.h"
#include "python/arrays.h"

namespace goldref::python {

nb::object fromPackage(const char* name);
nb::list toPython(const std::vector<Diagnostic>& diagnostics);
void warn(const std::vector<Diagnostic>& diagnostics, const char* category);

Options optionsOf(std::optional<int> threads, bool strict, const nb::iterable& plugins, nb::handle numerics);

// Adds to `keep` what must outlive the values.
std::vector<NamedValue> feedsOf(nb::handle mapping, const std::vector<ValueInfo>& inputs,
                                std::vector<nb::object>& keep);

// Calls load(source) without the GIL, for a path, serialised bytes or a ModelProto.
template <class Load>
auto withModel(nb::handle model, const Load& load) {
  const nb::object held =
      nb::hasattr(model, "SerializeToString") ? model.attr("SerializeToString")() : nb::borrow(model);
  std::filesystem::path path;
  const bool isBytes = nb::isinstance<nb::bytes>(held);
  if (!isBytes && !nb::try_cast(held, path)) throw nb::type_error("a model is a path, bytes or an onnx.ModelProto");
  const ModelSource source = isBytes ? ModelSource::memory(PyBytes_AS_STRING(held.ptr()), nb::len(held)) : path;
  const nb::gil_scoped_release unlock;
  return load(source);
}

// Lets Python handle Ctrl-C, without taking the GIL for every node.
class SignalCheck {
 public:
  void operator()(const Origin& /*node*/, std::size_t /*done*/, std::size_t /*total*/) {
    if (Clock::now() < last_ + std::chrono::milliseconds(100)) return;
    const nb::gil_scoped_acquire lock;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    last_ = Clock::now();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point last_ = Clock::now();
};

}  // namespace goldref::python
