#include "verif/diff/ends.h"

#include <algorithm>

#include "core/fail.h"
#include "core/names.h"
#include "core/strided.h"
#include "verif/diff/coding.h"
#include "verif/judge/disturbance.h"

namespace goldref {
namespace {

Arrangement arrangementFor(const Shape& fed, const ValueInfo& declared) {
  const TensorInfo wanted = TensorInfo::of(declared);
  for (const std::vector<int>& order : channelOrders(static_cast<int>(fed.size()))) {
    if (!wanted.mayHaveShape(dimsOf(fed)) && wanted.mayHaveShape(dimsOf(permuted(fed, order))))
      return {fed, permuted(fed, order), order};
  }
  return {fed, fed};
}

bool isRead(const Graph& graph, const GraphInput& input) {
  const auto reads = [](ValueId id) {
    return [id](const Site& site) { return std::ranges::contains(site.inputs, id, &Port::value); };
  };
  const ValueId id = std::ranges::find_if(graph.sites, reads(input.feed))->outputs[0].value;
  return std::ranges::any_of(graph.sites, reads(id)) || std::ranges::contains(graph.outputs, id, &GraphOutput::value);
}

std::optional<Coding> codingOfInput(const Replay& replay, const std::string& name) {
  return codingOf(replay, replay.inputNamed(name), {});
}

}  // namespace

std::vector<std::optional<std::size_t>> pairEnds(const std::vector<std::string>& a, const std::vector<std::string>& b) {
  std::unordered_map<std::string_view, std::size_t> positions;
  for (std::size_t i = 0; i < a.size(); ++i) positions.emplace(a[i], i);
  std::vector<std::optional<std::size_t>> partners(b.size());
  for (std::size_t i = 0; i < b.size(); ++i) {
    if (const auto found = positions.find(b[i]); found != positions.end()) partners[i] = found->second;
  }
  for (const std::string& name : b) positions.erase(name);
  if (std::ranges::count(partners, std::optional<std::size_t>()) != std::ssize(positions)) return partners;
  std::size_t next = 0;
  for (std::optional<std::size_t>& partner : partners) {
    while (next < a.size() && !positions.contains(a[next])) ++next;
    if (!partner) partner = next++;
  }
  return partners;
}

FeedsOfSecond feedsOfSecond(const Graph& a, const Graph& b, const std::vector<NamedValue>& feeds,
                            const Workers& workers) {
  const auto feedOf = [&](const std::string& name) { return std::ranges::find(feeds, name, &NamedValue::name); };
  std::vector<NamedValue> unread;
  for (const GraphInput& input : b.inputs) {
    // onnxruntime keeps the inputs of weights that it has folded away.
    const std::optional<Shape> shape = TensorInfo::of(input.info).knownShape();
    if (input.fallback || feedOf(input.info.name) != feeds.end() || !shape || isRead(b, input)) continue;
    clear(unread.emplace_back(NamedValue{input.info.name, Tensor(input.info.dtype, *shape)}).value.tensor());
  }
  const auto namesIn = [&](const Graph& graph) {
    std::vector<std::string> names;
    for (const GraphInput& input : graph.inputs) {
      if (feedOf(input.info.name) != feeds.end() ||
          (&graph == &b && !input.fallback && !std::ranges::contains(unread, input.info.name, &NamedValue::name)))
        names.push_back(input.info.name);
    }
    return names;
  };
  const std::vector<std::string> ofA = namesIn(a);
  const std::vector<std::string> ofB = namesIn(b);
  const auto partners = pairEnds(ofA, ofB);
  FeedsOfSecond second;
  bool changesCoding = false;
  for (std::size_t i = 0; i < ofB.size(); ++i) {
    if (!partners[i])
      fail(Status::BadInput, "diff.input", "input '{}' of the second model has no partner in the first", ofB[i]);
    const ValueInfo& declared =
        std::ranges::find(b.inputs, ofB[i], [](const GraphInput& input) { return input.info.name; })->info;
    PairedInput& pair = second.pairs.emplace_back(PairedInput{ofA[partners[i].value()], ofB[i]});
    Value value = feedOf(pair.a)->value;
    if (hasNumbers(value) && kRealTypes.contains(declared.dtype)) {
      pair.arrangement = arrangementFor(value.tensor().shape(), declared);
      changesCoding = changesCoding || bytesOf(declared.dtype) == 1 || bytesOf(value.tensor().dtype()) == 1;
      value = inType(pair.arrangement.toSecond(value.tensor(), workers), declared.dtype, workers);
    }
    second.values.push_back({pair.b, value});
  }
  second.values.insert(second.values.end(), unread.begin(), unread.end());
  if (!changesCoding) return second;

  // Only the graphs say what codes mean.
  const Replay first(a, feeds, workers);
  const Replay other(b, second.values, workers);
  for (std::size_t i = 0; i < second.pairs.size(); ++i) {
    const auto& [from, to, arrangement] = second.pairs[i];
    Value& value = second.values[i].value;
    if (!hasNumbers(value)) continue;
    const Reading fed = readingOf(feedOf(from)->value.tensor(), codingOfInput(first, from), workers);
    const Tensor numbers = arrangement.toSecond(fed.numbers, workers);
    const std::optional<Coding> coding = codingOfInput(other, to);
    value = coding ? coding->encode(numbers, value.tensor().dtype(), workers)
                   : inType(numbers, value.tensor().dtype(), workers);
  }
  return second;
}

}  // namespace goldref
