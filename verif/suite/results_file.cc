#include "verif/suite/results_file.h"

#include <charconv>
#include <set>

#include "verif/suite/cases.h"

namespace goldref {
namespace {

constexpr int kFormatVersion = 1;

std::string lineOf(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n"; }

Index sizeOfShard(const RunHeader& header) {
  return header.cases / header.shard.count + (header.shard.number <= header.cases % header.shard.count ? 1 : 0);
}

Results read(const Path& path) {
  std::ifstream file = openFile(path);
  std::string line;
  try {
    std::getline(file, line);
    const Json first = Json::parse(line);
    if (first.at("format_version") != kFormatVersion)
      fail(Status::BadInput, "file.format", "'{}' is of format version {}, which needs a later goldref", path.string(),
           first["format_version"].dump());
    Results results{{first.at("subject"), first.at("settings"), Shard::parse(first.at("shard").get<std::string>()),
                     first.at("cases"), first.at("suite")},
                    {}};
    // A run that was killed may have left a line without its end.
    while (std::getline(file, line) && (!file.eof() || Json::accept(line)))
      results.cases.push_back(CaseResult::of(Json::parse(line)));
    return results;
  } catch (const Json::exception& error) {
    fail(Status::BadInput, "file.format", "'{}' is not a file of test results: {}", path.string(), error.what());
  }
}

bool holdsSomething(const Path& path) { return is_regular_file(path) && !is_empty(path); }

}  // namespace

Shard Shard::parse(std::string_view text) {
  Shard shard{-1, 0};
  const char* const end = text.end();
  const char* const slash = std::from_chars(text.begin(), end, shard.number).ptr;
  const bool isWhole = slash != end && *slash == '/' && std::from_chars(slash + 1, end, shard.count).ptr == end;
  if (!isWhole || shard.count < 1 || shard.number < 0 || shard.number > shard.count)
    fail(Status::BadInput, "usage.shard", "'{}' is not a shard such as 3/8", text);
  if (shard.number == 0) shard.number = shard.count;
  return shard;
}

std::vector<Path> Shard::partOf(const std::vector<Path>& cases) const {
  std::vector<Path> part;
  for (Index i = 0; i < std::ssize(cases); ++i) {
    if (i % count == number - 1) part.push_back(cases[i]);
  }
  return part;
}

std::string digestOfSuite(const std::vector<Path>& cases) {
  constexpr std::size_t kSample = 32;
  std::string digest;
  for (std::size_t i = 0; i < kSample; ++i) digest += digestOfCase(cases[i * cases.size() / kSample]).substr(0, 2);
  return digest;
}

std::vector<CaseResult> resumableResults(const Path& path, const RunHeader& header, const std::vector<Path>& cases) {
  if (!holdsSomething(path)) return {};
  Results earlier = read(path);
  if (earlier.header.subject != header.subject || earlier.header.settings != header.settings ||
      earlier.header.shard != header.shard) {
    fail(Status::BadInput, "test.results", "'{}' holds shard {}/{} of '{}' ({}), so this run cannot resume it",
         path.string(), earlier.header.shard.number, earlier.header.shard.count, earlier.header.subject,
         earlier.header.settings);
  }
  std::set<std::string> wanted(cases.begin(), cases.end());
  std::erase_if(earlier.cases, [&](const CaseResult& result) {
    return wanted.erase(result.path) == 0 || result.outcome == Outcome::Unreadable ||
           digestOfCase(result.path) != result.digest;
  });
  return earlier.cases;
}

Results mergedResults(const std::vector<std::string>& paths) {
  std::optional<Results> all;
  std::set<Index> seen;
  for (const std::string& path : paths) {
    Results part = read(path);
    const auto& [subject, settings, shard, cases, suite] = part.header;
    if (!all) all = {part.header, {}};
    const RunHeader& first = all->header;
    if (std::tie(subject, settings, shard.count, cases, suite) !=
        std::tie(first.subject, first.settings, first.shard.count, first.cases, first.suite))
      fail(Status::BadInput, "test.results", "'{}' and '{}' are not of one run", paths.front(), path);
    if (!seen.insert(shard.number).second)
      fail(Status::BadInput, "test.results", "shard {}/{} is given twice", shard.number, shard.count);
    if (std::ssize(part.cases) != sizeOfShard(part.header)) {
      fail(Status::BadInput, "test.results", "'{}' holds {} of its {} results: finish it with --resume", path,
           part.cases.size(), sizeOfShard(part.header));
    }
    all->cases.append_range(part.cases);
  }
  for (Index number = 1; number <= all->header.shard.count; ++number) {
    if (!seen.contains(number))
      fail(Status::BadInput, "test.results", "shard {}/{} is missing", number, all->header.shard.count);
  }
  all->header.shard = {};
  return *all;
}

ResultsFile::ResultsFile(Path path, const Results& start) : path_(std::move(path)) {
  if (holdsSomething(path_)) read(path_);
  const auto& [subject, settings, shard, cases, suite] = start.header;
  std::string text = lineOf({{"format_version", kFormatVersion},
                             {"subject", subject},
                             {"settings", settings},
                             {"suite", suite},
                             {"shard", fmt::format("{}/{}", shard.number, shard.count)},
                             {"cases", cases}});
  for (const CaseResult& result : start.cases) text += lineOf(result.json());
  replaceFile(path_, text);
  file_.open(path_, std::ios::binary | std::ios::app);
}

void ResultsFile::add(const CaseResult& result) {
  if (!(file_ << lineOf(result.json()) << std::flush))
    fail(Status::BadInput, "file.write", "cannot write '{}': {}", path_.string(),
         std::generic_category().message(errno));
}

}  // namespace goldref
