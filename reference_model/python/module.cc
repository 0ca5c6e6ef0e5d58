// The extension module. goldref/_native.pyi documents what it defines.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "core/fail.h"
#include "goldref/goldref.h"
#include "numeric/rounding.h"
#include "numeric/simd/targets.h"
#include "python/calls.h"
#include "python/judges.h"
#include "python/suites.h"

namespace goldref::python {
namespace {

using nb::literals::operator""_a;

void raiseInPython(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const char* type = error.status() == Status::Invalid ? "InvalidError" : "InputError";
    if (error.status() == Status::Unsupported) type = "UnsupportedError";
    PyErr_SetObject(fromPackage(type).ptr(), fromPackage(type)(toPython(error.diagnostics())).ptr());
  }
}

std::string onnxNameOf(DType dtype) {
  std::string name(dtype == DType::Float32 ? "float" : nameOf(dtype));
  if (dtype == DType::Float64) name = "double";
  if (dtype == DType::Float8E8M0 || bitWidth(dtype) < 8) name.erase(std::min(name.find("fn"), name.size()));
  std::erase(name, '_');
  return name;
}

// Such as "seq(tensor(float))".
std::string onnxTypeText(const ValueInfo& info) {
  std::string text;
  for (const Container container : info.containers) {
    if (container == Container::Map) {
      text += fmt::format("map({},", onnxNameOf(info.keyType));
    } else {
      text += container == Container::Sequence ? "seq(" : "optional(";
    }
  }
  return fmt::format("{}tensor({}){}", text, onnxNameOf(info.dtype), std::string(info.containers.size(), ')'));
}

nb::list listOf(const std::vector<ValueInfo>& infos, bool withDefaults) {
  nb::list list;
  for (const ValueInfo& info : infos) {
    if (info.hasDefault != withDefaults) continue;
    nb::list shape;
    for (const auto& [size, symbol] : info.shape.value_or(std::vector<Dimension>())) {
      const nb::object open = symbol.empty() ? nb::none() : toPython(symbol);
      shape.append(size ? nb::cast(*size) : open);
    }
    list.append(fromPackage("ValueInfo")(toPython(info.name), toPython(info.dtype),
                                         info.shape ? nb::object(shape) : nb::none(), toPython(onnxTypeText(info))));
  }
  return list;
}

nb::list namesOf(const std::vector<ValueInfo>& infos) {
  nb::list names;
  for (const ValueInfo& info : infos) {
    if (!info.hasDefault) names.append(toPython(info.name));
  }
  return names;
}

void construct(Session* self, nb::handle model, std::optional<int> threads, nb::handle numerics, bool strict,
               const nb::iterable& plugins, bool accumulators) {
  Options options = optionsOf(threads, strict, plugins, numerics);
  options.accumulators = accumulators;
  const Session session = withModel(model, [&](const ModelSource& source) { return Session(source, options); });
  warn(session.warnings(), "ModelWarning");
  new (self) Session(session);
}

nb::object run(const Session& session, nb::handle names, nb::handle feed, nb::handle /*runOptions*/, bool intermediate,
               nb::handle referenceFeed) {
  std::vector<nb::object> keep;
  std::vector<NamedValue> feeds = feedsOf(feed.is_none() ? referenceFeed : feed, session.inputs(), keep);

  RunOptions options{.progress = SignalCheck()};
  if (nb::isinstance<nb::str>(names)) throw nb::type_error("output_names is a list of names, or None");
  if (!names.is_none()) {
    for (const nb::handle name : names) options.outputs.push_back(textOf(name));
  }
  if (intermediate) options.outputs = session.valueNames();
  RunResult result;
  {
    const nb::gil_scoped_release unlock;
    result = session.run(std::move(feeds), options);
  }
  warn(result.unpredictable, "UnpredictableWarning");
  warn(result.overflows, "OverflowWarning");

  if (intermediate) {
    nb::dict values;
    for (const auto& [name, value] : result.outputs) values[toPython(name)] = toPython(value);
    return values;
  }
  nb::list values;
  for (const NamedValue& output : result.outputs) values.append(toPython(output.value));
  return values;
}

nb::list validateModel(nb::handle model, const std::optional<InputShapes>& shapes, const nb::iterable& plugins) {
  const Options options = optionsOf(1, false, plugins, nb::none());
  return toPython(withModel(
      model, [&](const ModelSource& source) { return validate(source, shapes.value_or(InputShapes()), options); }));
}

}  // namespace

NB_MODULE(_native, module) {  // NOLINT
  importNumpy();
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raiseInPython);
  module.attr("__version__") = version();

  nb::class_<Session>(module, "Session", "A validated model, which any number of threads may run at once.")
      .def("__init__", construct, "model"_a, "threads"_a = nb::none(), "numerics"_a = nb::none(), nb::kw_only(),
           "strict"_a = false, "plugins"_a = nb::tuple(), "accumulators"_a = false)
      .def("run", run, "output_names"_a.none(), "input_feed"_a = nb::none(), "run_options"_a = nb::none(),
           "intermediate"_a = false, nb::kw_only(), "feed_inputs"_a = nb::none(),
           "Returns the named tensors, or the graph's outputs for None.")
      .def("get_inputs", [](const Session& session) { return listOf(session.inputs(), false); })
      .def("get_overridable_initializers", [](const Session& session) { return listOf(session.inputs(), true); })
      .def("get_outputs", [](const Session& session) { return listOf(session.outputs(), false); })
      .def_prop_ro("input_names", [](const Session& session) { return namesOf(session.inputs()); })
      .def_prop_ro("output_names", [](const Session& session) { return namesOf(session.outputs()); });
  module.def("validate", validateModel, "model"_a, "shapes"_a = nb::none(), nb::kw_only(), "plugins"_a = nb::tuple(),
             "Lists every independent fault of a model.");

  defineJudges(module);
  defineSuites(module);

  module.def("simd_targets", simd::availableTargets);
  module.def("use_simd_target", simd::useTarget);
  module.def("tier_counts", [] {
    const TierCounts counts = tierCounts();
    return std::map<std::string, std::int64_t>{{"second_look", counts.secondLook},
                                               {"double_double", counts.doubleDouble},
                                               {"mpfr", counts.mpfr},
                                               {"long_mpfr", counts.longMpfr}};
  });
}

}  // namespace goldref::python
