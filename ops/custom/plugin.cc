#include <dlfcn.h>

#include "core/fail.h"
#include "core/float_environment.h"
#include "goldref/options.h"

namespace goldref {
namespace {

bool provides(const goldref_custom_op& op, std::string_view domain, std::string_view type) {
  const auto canonical = [](std::string_view name) { return name.empty() ? "ai.onnx" : name; };
  return canonical(op.domain) == canonical(domain) && op.op_type == type;
}

std::vector<goldref_custom_op> checkedOps(const goldref_plugin& table, std::string_view what) {
  if (table.abi_version != GOLDREF_CUSTOM_OP_ABI) {
    fail(Status::BadInput, "plugin.abi",
         "{} is built for version {} of the custom-operator ABI, but goldref has version {}", what, table.abi_version,
         GOLDREF_CUSTOM_OP_ABI);
  }
  std::vector<goldref_custom_op> ops;
  for (std::size_t i = 0; i < table.op_count; ++i) {
    const goldref_custom_op op = table.ops != nullptr ? table.ops[i] : goldref_custom_op{};
    if (op.domain == nullptr || op.op_type == nullptr || op.shape == nullptr || op.compute == nullptr) {
      fail(Status::BadInput, "plugin.table", "operator {} of {} lacks its domain, its type or one of its functions", i,
           what);
    }
    for (const goldref_custom_op& earlier : ops) {
      if (provides(earlier, op.domain, op.op_type))
        fail(Status::BadInput, "plugin.table", "{} lists {} twice", what, op.op_type);
    }
    ops.push_back(op);
  }
  return ops;
}

}  // namespace

Plugin::Plugin(const std::filesystem::path& library) {
  const DefaultFloatEnvironment environment;  // a library built with fast-math sets flush-to-zero as it loads
  const std::string what = fmt::format("plugin '{}'", library.string());
  // By its full path, so that no search finds another library of that name.
  void* const handle = dlopen(absolute(library).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr)
    fail(Status::BadInput, "plugin.load", "cannot load {}: {}", what, dlerror());  // NOLINT(*-mt-unsafe)
  owner_ = std::shared_ptr<void>(handle, dlclose);
  // NOLINTNEXTLINE(*-reinterpret-cast)
  const auto entry = reinterpret_cast<const goldref_plugin* (*)()>(dlsym(handle, "goldref_plugin_table"));
  if (entry == nullptr) fail(Status::BadInput, "plugin.symbol", "{} does not export goldref_plugin_table", what);
  const goldref_plugin* const table = entry();
  if (table == nullptr) fail(Status::BadInput, "plugin.table", "{} gives no table", what);
  ops_ = checkedOps(*table, what);
}

Plugin::Plugin(const goldref_plugin& table, std::shared_ptr<const void> owner)
    : ops_(checkedOps(table, "the plugin")), owner_(std::move(owner)) {}

const goldref_custom_op* Plugin::find(std::string_view domain, std::string_view op) const {
  for (const goldref_custom_op& candidate : ops_) {
    if (provides(candidate, domain, op)) return &candidate;
  }
  return nullptr;
}

}  // namespace goldref
