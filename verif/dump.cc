#include "verif/dump.h"

#include <memory>

#include "io/value_store.h"

namespace goldref {

ValueInfo declarationOf(const std::string& name, const ValueType& type) {
  return {.name = name, .containers = type.containers, .dtype = type.dtype, .shape = {}, .keyType = type.keyType};
}

Dump dumpAt(const Path& path, const Encoding& encoding) {
  const auto store = std::make_shared<const ValueStore>(path);
  Dump dump;
  for (const StoredValue& value : store->values()) {
    if (value.isSaved()) dump.names.push_back(value.name);
  }
  dump.find = [store](const std::string& tensor) {
    const StoredValue* const value = store->find(tensor);
    return value != nullptr && value->isSaved() ? std::optional(value->name) : std::nullopt;
  };
  dump.read = [store, encoding](const std::string& name, const TensorInfo& expected) {
    // A file that is not what its manifest says is what is to be judged all the same.
    std::vector<Diagnostic> edits;
    return store->find(name)->read(declarationOf(name, expected), {expected.dtype, expected.knownShape(), encoding},
                                   edits);
  };
  return dump;
}

}  // namespace goldref
