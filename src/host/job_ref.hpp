#pragma once

#include <optional>
#include <string>

#include "core/placement.hpp"

namespace allot {

// How users name a job: by its id, "12", or by its array and its index there, "12_3".
struct JobRef {
  JobId id = 0;
  std::optional<std::int64_t> index;

  // Nothing if it has neither form.
  static std::optional<JobRef> parse(std::string_view text);
  std::string text() const;
};

}  // namespace allot
