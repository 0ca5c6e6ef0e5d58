// Replaces the result in a folder so that, whenever the process dies, its manifest describes whole files.
#pragma once

#include <string>
#include <vector>

#include "core/function_ref.h"
#include "io/files.h"

namespace goldref {

// A hidden folder inside the target. Runs with one target take turns.
class Staging {
 public:
  explicit Staging(Path folder);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging() { cleanUp(); }

  // Where to write a file that is to have this name.
  Path add(const std::string& file);

  // `manifestFor` gives the manifest's text, with a prefix before the name of each added file.
  void publish(FunctionRef<std::string(const std::string& prefix)> manifestFor);

  // For a result without a manifest, whose parts may be folders. The `earlier` ones go in their order, and then the
  // added ones come in theirs, so old and new never lie side by side. If a step fails, all are undone.
  void replace(const std::vector<std::string>& earlier);

 private:
  void makeAndLockFolder();
  void removeLeftovers() const;
  void cleanUp() noexcept;

  Path folder_;
  std::vector<Path> madeFolders_;  // the innermost first
  int descriptor_ = -1;            // of the folder
  bool isLocked_ = false;          // some network file systems have no locks
  Path staging_;
  std::vector<std::string> files_;
};

}  // namespace goldref
