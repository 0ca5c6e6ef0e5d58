#include "io/stored_value.h"

#include <algorithm>

#include "core/fail.h"
#include "io/hash.h"
#include "io/npy.h"
#include "io/npz.h"
#include "io/value_files.h"

namespace goldref {
namespace {

Tensor parseTensor(const StoredValue& stored, const Description& description) {
  if (stored.archive) {
    return reading(fmt::format("{}/{}.npy", stored.file.string(), stored.name),
                   [&] { return parseNpy(stored.archive->read(stored.name), description.dtype); });
  }
  if (const std::optional<FileFormat> format = formatOfFile(stored.file); format && isMemoryImage(format)) {
    std::string bytes = readFile(stored.file);
    return reading(stored.file, [&] { return parseImage(std::move(bytes), *format, description); });
  }
  ValueInfo expected;
  expected.dtype = description.dtype;
  return readValueFile(stored.file, expected).value.tensor();
}

}  // namespace

bool StoredValue::isSaved() const {
  return kind == Kind::Tensor ? !file.empty() : std::ranges::all_of(items, &StoredValue::isSaved);
}

Tensor StoredValue::readTensor(const Description& assumed, std::vector<Diagnostic>& faults) const {
  Tensor tensor = parseTensor(*this, description.value_or(assumed));
  const auto note = [&](const std::string& listed, const std::string& found) {
    faults.push_back(
        {Status::BadInput, "manifest.hash",
         fmt::format("'{}' is not what its manifest describes: it has {}, not {}", file.string(), found, listed)});
  };
  if (description && (tensor.dtype() != description->dtype || tensor.shape() != description->shape)) {
    note(fmt::format("{}{}", description->dtype, toText(description->shape.value_or(Shape()))),
         fmt::format("the type {}{}", tensor.dtype(), toText(tensor.shape())));
  } else if (const std::string hash = sha256.empty() ? "" : hashOf(tensor); hash != sha256) {
    note(sha256, "the hash " + hash);
  }
  return tensor;
}

Value StoredValue::read(const ValueInfo& expected, const Description& assumed, std::vector<Diagnostic>& faults) const {
  switch (kind) {
    case Kind::None: return {};
    case Kind::Map: return Value::Map{items[0].readTensor(assumed, faults), items[1].readTensor(assumed, faults)};
    case Kind::Sequence: {
      Value::Sequence values;
      for (const StoredValue& item : items) values.push_back(item.read(expected, assumed, faults));
      return values;
    }
    default:
      return description || archive || isBare() ? readTensor(assumed, faults) : readValueFile(file, expected).value;
  }
}

}  // namespace goldref
