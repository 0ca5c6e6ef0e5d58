#include "python/calls.h"

#include <nanobind/stl/string.h>

#include "core/names.h"
#include "python/custom_ops.h"

namespace goldref::python {
namespace {

nb::dict dictOf(nb::handle mapping) {
  if (nb::isinstance<nb::dict>(mapping)) return nb::borrow<nb::dict>(mapping);
  nb::dict copy;
  if (!mapping.is_none() && !nb::hasattr(mapping, "keys"))
    throw nb::type_error("the feeds are a dict from input names to arrays");
  if (!mapping.is_none()) copy.update(mapping);
  return copy;
}

}  // namespace

nb::object fromPackage(const char* name) { return nb::module_::import_("goldref").attr(name); }

nb::list toPython(const std::vector<Diagnostic>& diagnostics) {
  nb::list list;
  for (const Diagnostic& d : diagnostics) {
    const auto ofNode = [&](const nb::object& field) { return d.origin.op.empty() ? nb::none() : field; };
    list.append(fromPackage("Diagnostic")(nameOf(d.status), toPython(d.rule), toPython(d.message),
                                          ofNode(toPython(d.origin.node)), ofNode(toPython(d.origin.op)),
                                          ofNode(toPython(d.origin.domain)), ofNode(nb::int_(d.origin.opset)),
                                          d.tolerated, toPython(d.text()), ofNode(toPython(d.origin.path))));
  }
  return list;
}

void warn(const std::vector<Diagnostic>& diagnostics, const char* category) {
  for (const Diagnostic& diagnostic : diagnostics) {
    nb::module_::import_("warnings").attr("warn")(toPython(diagnostic.text()), fromPackage(category));
  }
}

Options optionsOf(std::optional<int> threads, bool strict, const nb::iterable& plugins, nb::handle numerics) {
  if (nb::isinstance<nb::str>(plugins)) throw nb::type_error("plugins is a list");
  Options options{.threads = threads.value_or(0), .strict = strict};
  for (const nb::handle plugin : plugins) options.plugins.push_back(pluginOf(plugin));
  if (!numerics.is_none()) {
    const bool isProfile = nb::isinstance<nb::dict>(numerics);
    options.numerics =
        textOf(nb::module_::import_(isProfile ? "json" : "os").attr(isProfile ? "dumps" : "fspath")(numerics));
  }
  return options;
}

std::vector<NamedValue> feedsOf(nb::handle mapping, const std::vector<ValueInfo>& inputs,
                                std::vector<nb::object>& keep) {
  std::vector<NamedValue> feeds;
  for (const auto& [key, object] : dictOf(mapping)) {
    std::string name = textOf(key);
    const ValueInfo* const input = findNamed(inputs, name);
    if (input == nullptr) failForUnknownInput(name, inputs);
    feeds.push_back({std::move(name), valueOf(object, *input, keep)});
  }
  return feeds;
}

}  // namespace goldref::python
