// Results in JSON Lines, written as they come, so that a run can be resumed and shards can be merged.
#pragma once

#include <optional>

#include "io/files.h"
#include "verif/suite/result.h"

namespace goldref {

// Every Nth case. Shard 0 is shard N, so that jobs may be counted from either 0 or 1.
struct Shard {
  static Shard parse(std::string_view text);
  [[nodiscard]] std::vector<Path> partOf(const std::vector<Path>& cases) const;

  bool operator==(const Shard&) const = default;

  Index number = 1;
  Index count = 1;
};

// The first line.
struct RunHeader {
  std::string subject;
  std::string settings;  // the options that change its results
  Shard shard;
  Index cases;        // in all shards
  std::string suite;  // tells those from as many others
};

// From a sample of them.
std::string digestOfSuite(const std::vector<Path>& cases);

struct Results {
  RunHeader header;
  std::vector<CaseResult> cases;
};

// Those of an earlier run that still hold for `cases`. Throws if the file is of another run.
std::vector<CaseResult> resumableResults(const Path& path, const RunHeader& header, const std::vector<Path>& cases);

// Throws unless the files are the whole shards of one run.
Results mergedResults(const std::vector<std::string>& paths);

class ResultsFile {
 public:
  // Replaces the file, but only if it is one of results.
  ResultsFile(Path path, const Results& start);

  void add(const CaseResult& result);

 private:
  Path path_;
  std::ofstream file_;
};

}  // namespace goldref
