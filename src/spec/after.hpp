#pragma once

#include <string>
#include <vector>

#include "spec/value.hpp"

namespace allot {

// One entry of `after`.
struct Dependency {
  enum class Kind { succeeded, ended, failed, started };
  enum class Verdict { open, met, impossible };

  // How far the other job has come.
  struct Standing {
    bool started = false;
    bool ended = false;
    bool succeeded = false;
  };

  Kind kind = Kind::succeeded;
  std::string job;  // an id or a name

  Verdict judge(Standing other) const;
  // "job 12 (prepare) to succeed", from the other job's label.
  std::string awaited(const std::string& label) const;
  // Why it can no longer be met.
  std::string missed(const std::string& label) const;
};

std::vector<Dependency> read_after(const Value& value);
// As `read_after` reads them back.
std::vector<std::string> words_of(const std::vector<Dependency>& dependencies);

}  // namespace allot
