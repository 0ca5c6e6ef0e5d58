#include "goldref/c_api.h"

#include <algorithm>
#include <deque>

#include "core/c_tensors.h"
#include "core/dtypes.h"
#include "core/fail.h"
#include "goldref/goldref.h"
#include "io/raw.h"

using goldref::Diagnostic;
using goldref::Status;
using Diagnostics = std::vector<Diagnostic>;

namespace {

// This thread's diagnostics.
struct Report {
  Report() = default;
  explicit Report(Diagnostics found) : diagnostics(std::move(found)) {
    for (const Diagnostic& d : diagnostics) {
      views.push_back({static_cast<goldref_status>(d.status), d.tolerated ? 1 : 0, d.rule.c_str(), d.message.c_str(),
                       d.origin.node.c_str(), d.origin.op.c_str(), d.origin.domain.c_str(), d.origin.opset});
      text.append(text.empty() ? "" : "\n").append(d.text());
    }
  }

  Diagnostics diagnostics;
  std::vector<goldref_diagnostic> views;
  std::string text;
};
thread_local Report report;

// Runs `action`, which may put diagnostics in the report, and returns their status.
template <class Action>
goldref_status guarded(const Action& action) noexcept {
  try {
    try {
      report = {};
      return static_cast<goldref_status>(action());
    } catch (const goldref::Error& error) {
      report = Report(error.diagnostics());
    } catch (const std::bad_alloc&) {
      report = Report({{Status::Unsupported, "limit.memory", "out of memory"}});
    } catch (const std::exception& error) {
      report = Report({{Status::BadInput, "system", error.what()}});
    }
    return static_cast<goldref_status>(statusOf(report.diagnostics));
  } catch (...) {  // no memory even for the report
    return GOLDREF_UNSUPPORTED;
  }
}

Status reported(Diagnostics diagnostics) {
  report = Report(std::move(diagnostics));
  return statusOf(report.diagnostics);
}

template <class T>
T* required(T* pointer, std::string_view name) {
  if (pointer == nullptr) goldref::fail(Status::BadInput, "usage.argument", "'{}' must not be null", name);
  return pointer;
}

template <class T>
std::span<T> listed(T* items, std::size_t count, std::string_view name) {
  return {count == 0 ? items : required(items, name), count};
}

template <class T>
const T* itemAt(const std::vector<T>& items, std::size_t index) {
  return index < items.size() ? &items[index] : nullptr;
}

// The C form of a session's inputs or outputs.
class InfoViews {
 public:
  explicit InfoViews(const std::vector<goldref::ValueInfo>& infos) {
    for (const goldref::ValueInfo& info : infos) {
      Storage& kept = storage_.emplace_back(Storage{info.typeText(), {}, {}});
      for (const goldref::Dimension& dimension :
           info.shape ? std::span(*info.shape) : std::span<const goldref::Dimension>()) {
        kept.shape.push_back(dimension.size.value_or(-1));
        kept.symbols.push_back(dimension.symbol.c_str());
      }
      views.push_back({info.name.c_str(), kept.type.c_str(),
                       info.containers.empty() ? codeOf(info.dtype) : GOLDREF_UNDEFINED,
                       info.shape ? static_cast<std::int32_t>(kept.shape.size()) : -1, kept.shape.data(),
                       kept.symbols.data(), info.hasDefault ? 1 : 0});
    }
  }

  std::vector<goldref_value_info> views;

 private:
  struct Storage {
    std::string type;
    goldref::Shape shape;
    std::vector<const char*> symbols;
  };
  std::deque<Storage> storage_;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are C's
struct goldref_options : goldref::Options {};

struct goldref_session {
  goldref::Session session;
  InfoViews inputs{session.inputs()};
  InfoViews outputs{session.outputs()};
};

struct goldref_result {
  goldref::RunResult run;
  goldref::CTensors tensors = {};
  std::vector<goldref_named_tensor> views = {};
};

namespace {

goldref::Options optionsOf(const goldref_options* options) { return options != nullptr ? *options : goldref_options(); }

Status validate(const goldref::ModelSource& source, std::span<const goldref_named_tensor> given,
                const goldref_options* options) {
  goldref::InputShapes shapes;
  for (const auto& [name, tensor] : given)
    shapes[required(name, "name")] = goldref::shapeOf(tensor, required(name, "name"));
  return reported(goldref::validate(source, shapes, optionsOf(options)));
}

Status open(const goldref::ModelSource& source, const goldref_options* options, goldref_session*& session) {
  const goldref::Session loaded(source, optionsOf(options));
  reported(loaded.warnings());
  session = new goldref_session{loaded};
  return Status::Ok;
}

goldref::RunOptions runOptionsOf(const goldref_run_options& given) {
  goldref::RunOptions options;
  for (const char* name : listed(given.outputs, given.output_count, "outputs"))
    options.outputs.emplace_back(required(name, "outputs"));
  if (given.observe == nullptr) return options;
  options.observe = [given](const goldref::Origin& origin, const std::string& name, const goldref::Value& value) {
    if (!value.isTensor()) return;
    goldref::CTensors tensors;
    const goldref_named_tensor view{name.c_str(), tensors.viewOf(value.tensor())};
    if (given.observe(given.user_data, origin.node.c_str(), &view) != 0) {
      goldref::fail(Status::Interrupted, "run.interrupted", "the observer ended the run at '{}'", name);
    }
  };
  return options;
}

template <class Change>
goldref_status change(goldref_options* options, const Change& apply) {
  return guarded([&] {
    apply(*required(options, "options"));
    return Status::Ok;
  });
}

}  // namespace

const char* goldref_version() { return goldref::version().data(); }  // NOLINT(*-stringview-data-usage): a literal
const char* goldref_message() { return report.text.c_str(); }
const goldref_diagnostic* goldref_diagnostic_at(size_t index) { return itemAt(report.views, index); }

goldref_status goldref_options_create(goldref_options** options) {
  return guarded([&] {
    goldref_options*& created = *required(options, "options");
    created = new goldref_options;
    return Status::Ok;
  });
}

void goldref_options_free(goldref_options* options) { delete options; }

goldref_status goldref_options_set_threads(goldref_options* options, int32_t threads) {
  return change(options, [&](goldref::Options& target) { target.threads = threads; });
}

goldref_status goldref_options_set_strict(goldref_options* options, int32_t strict) {
  return change(options, [&](goldref::Options& target) { target.strict = strict != 0; });
}

goldref_status goldref_options_set_numerics(goldref_options* options, const char* numerics) {
  return change(options, [&](goldref::Options& target) { target.numerics = required(numerics, "numerics"); });
}

goldref_status goldref_options_set_accumulators(goldref_options* options, int32_t accumulators) {
  return change(options, [&](goldref::Options& target) { target.accumulators = accumulators != 0; });
}

goldref_status goldref_options_load_plugin(goldref_options* options, const char* library) {
  return change(options, [&](goldref::Options& target) { target.plugins.emplace_back(required(library, "library")); });
}

goldref_status goldref_options_add_plugin(goldref_options* options, const goldref_plugin* table) {
  return change(options, [&](goldref::Options& target) { target.plugins.emplace_back(*required(table, "table")); });
}

goldref_status goldref_validate_file(const char* path, const goldref_named_tensor* shapes, size_t shape_count,
                                     const goldref_options* options) {
  return guarded([&] { return validate(required(path, "path"), listed(shapes, shape_count, "shapes"), options); });
}

goldref_status goldref_validate_memory(const void* model, size_t size, const goldref_named_tensor* shapes,
                                       size_t shape_count, const goldref_options* options) {
  return guarded([&] {
    return validate(goldref::ModelSource::memory(required(model, "model"), size), listed(shapes, shape_count, "shapes"),
                    options);
  });
}

goldref_status goldref_session_from_file(const char* path, const goldref_options* options, goldref_session** session) {
  return guarded([&] {
    *required(session, "session") = nullptr;
    return open(required(path, "path"), options, *session);
  });
}

goldref_status goldref_session_from_memory(const void* model, size_t size, const goldref_options* options,
                                           goldref_session** session) {
  return guarded([&] {
    *required(session, "session") = nullptr;
    return open(goldref::ModelSource::memory(required(model, "model"), size), options, *session);
  });
}

void goldref_session_free(goldref_session* session) { delete session; }

const goldref_value_info* goldref_session_input(const goldref_session* session, size_t index) {
  return session != nullptr ? itemAt(session->inputs.views, index) : nullptr;
}

const goldref_value_info* goldref_session_output(const goldref_session* session, size_t index) {
  return session != nullptr ? itemAt(session->outputs.views, index) : nullptr;
}

goldref_status goldref_run(const goldref_session* session, const goldref_named_tensor* feeds, size_t feed_count,
                           const goldref_run_options* options, goldref_result** result) {
  return guarded([&] {
    *required(result, "result") = nullptr;
    std::vector<goldref::NamedValue> values;
    for (const auto& [name, tensor] : listed(feeds, feed_count, "feeds")) {
      values.push_back({required(name, "name"), goldref::adopt(tensor, name)});
    }
    const goldref::RunOptions runOptions = runOptionsOf(options != nullptr ? *options : goldref_run_options{});
    auto made = std::make_unique<goldref_result>();
    made->run = required(session, "session")->session.run(std::move(values), runOptions);
    for (const auto& [name, value] : made->run.outputs) {
      if (!value.isTensor())
        goldref::fail(Status::Unsupported, "support.feature", "'{}' is no tensor, which the C API cannot return", name);
      made->views.push_back({name.c_str(), made->tensors.viewOf(value.tensor())});
    }
    std::vector<goldref::Diagnostic> findings = made->run.unpredictable;
    findings.insert(findings.end(), made->run.overflows.begin(), made->run.overflows.end());
    reported(findings);
    const Status status = statusOf(made->run.unpredictable);
    *result = made.release();
    return status;
  });
}

const goldref_named_tensor* goldref_result_at(const goldref_result* result, size_t index) {
  return result != nullptr ? itemAt(result->views, index) : nullptr;
}

void goldref_result_free(goldref_result* result) { delete result; }
// NOLINTEND(readability-identifier-naming)
