#include "load/onnx/model_file.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <onnx/defs/parser.h>

#include <limits>

#include "core/fail.h"
#include "io/files.h"

namespace goldref {
namespace {

constexpr std::size_t kLargestMessage = std::numeric_limits<int>::max();

// A subgraph takes three levels. This is far past the loader's limit, which has the better message.
constexpr int kDeepestMessage = 1000;

bool parse(google::protobuf::io::ZeroCopyInputStream&& bytes, onnx::ModelProto& model) {
  google::protobuf::io::CodedInputStream stream(&bytes);
  stream.SetRecursionLimit(kDeepestMessage);
  return model.ParseFromCodedStream(&stream) && stream.ConsumedEntireMessage();
}

void requireSmallEnough(std::size_t size, std::string_view what) {
  if (size <= kLargestMessage) return;
  fail(Status::Unsupported, "limit.size",
       "{} is above the 2 GB of a protobuf message: save the model with external data", what);
}

void requireModel(bool parsed, const onnx::ModelProto& model, std::string_view start, std::string_view what) {
  if (parsed && model.has_graph() && model.has_ir_version()) return;
  if (const std::string_view kind = kindOfFile(start); !kind.empty()) {
    fail(Status::BadInput, "file.format", "{} is not an ONNX model: it is {}", what, kind);
  }
  const bool beginsAsModel =
      model.ir_version() > 0 && model.ir_version() < 100 && (!parsed || model.has_producer_name());
  fail(Status::BadInput, "file.format", "{} {}", what,
       beginsAsModel ? "begins like an ONNX model, but is truncated or damaged" : "is not an ONNX model");
}

// ONNX's text parser has no limit of its own, and would run out of stack.
void requireShallow(std::string_view text, const Path& path) {
  int depth = 0;
  char closer = 0;  // of the string or comment that is open
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (closer != 0) {
      if (closer == '"' && c == '\\') ++i;
      if (c == closer) closer = 0;
      continue;
    }
    if (c == '"' || c == '#') closer = c == '#' ? '\n' : '"';
    if (c == '(' || c == '{' || c == '<') ++depth;
    if (c == ')' || c == '}' || (c == '>' && i > 0 && text[i - 1] != '=')) --depth;
    if (depth > kDeepestMessage / 2)
      fail(Status::Unsupported, "limit.nesting", "'{}' nests brackets {} deep", path.string(), depth);
  }
}

onnx::ModelProto parseText(const Path& path) {
  std::string text = readFile(path);
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  requireShallow(text, path);
  onnx::ModelProto model;
  std::string problem;
  try {
    problem = onnx::OnnxParser::Parse(model, text).ErrorMessage();
  } catch (const std::logic_error&) {
    problem = "a number is malformed or out of range";
  }
  if (!problem.empty())
    fail(Status::BadInput, "file.format", "'{}' is not a model in ONNX's text form: {}", path.string(), problem);
  return model;
}

}  // namespace

onnx::ModelProto readOnnxModel(const ModelSource& source) {
  onnx::ModelProto model;
  const std::optional<Path>& path = source.path();
  if (!path) {
    const std::string_view bytes = source.bytes();
    requireSmallEnough(bytes.size(), "the data");
    requireModel(parse(google::protobuf::io::ArrayInputStream(bytes.data(), static_cast<int>(bytes.size())), model),
                 model, bytes, "the data");
    return model;
  }
  if (path->extension() == ".onnxtxt" || path->extension() == ".onnxtext") return parseText(*path);

  // Streamed, so that the file's bytes are never in memory beside the weights.
  const std::string what = fmt::format("'{}'", path->string());
  std::ifstream file = openFile(*path);
  if (!is_regular_file(*path))
    fail(Status::BadInput, "file.read", "cannot read {}: a model must be a regular file", what);
  requireSmallEnough(file_size(*path), what);
  std::string start(32, '\0');
  start.resize(file.read(start.data(), std::ssize(start)).gcount());
  file.clear();
  const bool parsed = parse(google::protobuf::io::IstreamInputStream(&file.seekg(0)), model);
  file.clear();
  if (onnx::TensorProto tensor;
      !model.has_graph() && tensor.ParseFromIstream(&file.seekg(0)) && tensor.has_data_type()) {
    fail(Status::BadInput, "file.format", "{} is not an ONNX model: it is a tensor", what);
  }
  requireModel(parsed, model, start, what);
  return model;
}

}  // namespace goldref
