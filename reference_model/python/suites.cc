#include "python/suites.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/calls.h"
#include "verif/suite/runner.h"
#include "verif/suite/summary.h"

namespace goldref::python {
namespace {

using Texts = std::vector<std::string>;

std::string lineOf(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

Texts runCases(Runner& runner, const std::vector<Path>& cases) {
  Texts results;
  SignalCheck signals;
  const auto tick = [&] { signals({}, 0, 0); };
  runner.run(cases, [&](const CaseResult& result) { results.push_back(lineOf(result.json())); }, tick);
  return results;
}

void summarize(Summary* self, const std::string& subject, const Texts& lines, const std::optional<Path>& known) {
  std::vector<CaseResult> results;
  for (const std::string& line : lines) results.push_back(CaseResult::of(Json::parse(line)));
  new (self) Summary(subject, std::move(results), known ? KnownFailures(*known) : KnownFailures());
}

}  // namespace

void defineSuites(nb::module_& module) {
  const auto withoutGil = nb::call_guard<nb::gil_scoped_release>();
  module.def("find_cases", findCases, withoutGil);
  nb::class_<Runner>(module, "Runner")
      .def("__init__", [](Runner* self, const std::string& command, const std::string& backend,
                          const std::string& python, double timeout,
                          int jobs) { new (self) Runner({command, backend, python, timeout, {.threads = 1}}, jobs); })
      .def("run", runCases, withoutGil);
  nb::class_<Summary>(module, "Summary")
      .def("__init__", summarize, nb::arg(), nb::arg(), nb::arg().none())
      .def("text", &Summary::text)
      .def("junit", &Summary::junit)
      .def("page", &Summary::page)
      .def("json", [](const Summary& summary) { return lineOf(summary.json()); });
}

}  // namespace goldref::python
