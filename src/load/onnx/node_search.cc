#include "load/onnx/node_search.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "core/fail.h"
#include "load/onnx/functions.h"

namespace goldref {
namespace {

constexpr std::size_t kSuggestions = 5;
constexpr std::size_t kComparedBytes = 256;

std::string labelOf(const onnx::NodeProto& node, int position) {
  return node.name().empty() ? fmt::format("#{}", position) : node.name();
}

std::string described(const NodeProtos& nodes, int position) {
  return fmt::format("'{}' ({})", labelOf(nodes[position], position), nodes[position].op_type());
}

std::string folded(std::string_view name) {
  std::string text(name.substr(name.size() - std::min(name.size(), kComparedBytes)));
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

std::size_t editDistance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::ranges::iota(row, 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i)
      diagonal = std::exchange(row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter != b[i - 1] ? 1 : 0)}));
  }
  return row.back();
}

// Those whose name or operator holds the text come first.
std::string closestTo(const std::string& name, const NodeProtos& nodes) {
  const std::string wanted = folded(name);
  std::vector<std::tuple<bool, std::size_t, int>> ranks;
  for (int i = 0; i < nodes.size(); ++i) {
    const std::string label = folded(labelOf(nodes[i], i));
    const bool holdsIt = (label + " " + folded(nodes[i].op_type())).contains(wanted);
    ranks.emplace_back(!holdsIt, editDistance(wanted, label), i);
  }
  std::ranges::sort(ranks);
  std::vector<std::string> texts;
  for (std::size_t i = 0; i < std::min(ranks.size(), kSuggestions); ++i)
    texts.push_back(described(nodes, std::get<int>(ranks[i])));
  return fmt::to_string(fmt::join(texts, ", "));
}

// Each function is searched once.
class InnerSearch {
 public:
  InnerSearch(const onnx::ModelProto& model, const std::string& name) : functions_(model, ignored_), name_(name) {}

  // By the name alone, or with the path that a diagnostic gives it.
  bool findsIn(const onnx::NodeProto& owner, const std::string& label) {
    const bool isBelow = name_.starts_with(label + "/");
    if (isBelow) searched_.clear();
    std::vector<const NodeProtos*> open;
    const auto enter = [&](const onnx::NodeProto& node) {
      for (const onnx::AttributeProto& attribute : node.attribute()) open.push_back(&attribute.g().node());
      const Function* const function = functions_.calledBy(node);
      if (function != nullptr && searched_.insert(function).second) open.push_back(&function->proto->node());
    };
    for (enter(owner); !open.empty();) {
      const NodeProtos& nodes = *open.back();
      open.pop_back();
      for (int i = 0; i < nodes.size(); ++i) {
        if (nodes[i].name() == name_ || (isBelow && name_.ends_with(fmt::format("/{}", labelOf(nodes[i], i)))))
          return true;
        enter(nodes[i]);
      }
    }
    return false;
  }

 private:
  std::vector<Diagnostic> ignored_;
  Functions functions_;
  const std::string& name_;
  std::set<const Function*> searched_;
};

[[noreturn]] void failForUnknown(const onnx::ModelProto& model, const std::string& name) {
  const NodeProtos& nodes = model.graph().node();
  InnerSearch search(model, name);
  for (int i = 0; i < nodes.size() && !name.empty(); ++i) {
    if (std::ranges::contains(nodes[i].output(), name))
      fail(Status::BadInput, "extract.node", "'{}' is a tensor; the node that makes it is {}", name,
           described(nodes, i));
    if (search.findsIn(nodes[i], labelOf(nodes[i], i))) {
      fail(Status::BadInput, "extract.nested",
           "node '{}' lies in a subgraph or function, where it may run any number of times; extract {}, which holds it",
           name, described(nodes, i));
    }
  }
  fail(Status::BadInput, "extract.node", "the model has no node '{}'{}", name,
       nodes.empty() ? ", nor any other" : fmt::format("; the closest are {}", closestTo(name, nodes)));
}

}  // namespace

int findNode(const onnx::ModelProto& model, const std::string& name) {
  const NodeProtos& nodes = model.graph().node();
  std::vector<int> named;
  for (int i = 0; i < nodes.size(); ++i) {
    if (!name.empty() && nodes[i].name() == name) named.push_back(i);
  }
  if (named.size() > 1) {
    fail(Status::BadInput, "extract.node", "{} nodes are named '{}'; give a position instead: '#{}'", named.size(),
         name, fmt::to_string(fmt::join(named, "', '#")));
  }
  if (!named.empty()) return named.front();
  for (int i = 0; i < nodes.size(); ++i) {
    if (name == fmt::format("#{}", i)) return i;
  }
  failForUnknown(model, name);
}

}  // namespace goldref
