#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "spec/json.hpp"

namespace allot {

struct JobSpec;

// The indexes of an array's tasks.
class Indexes {
 public:
  struct Range {
    std::int64_t first = 0;
    std::int64_t last = 0;
    std::int64_t step = 1;
  };

  Indexes() = default;
  // REQUIRES: they ascend and do not overlap, and each `last` is on its range's step.
  explicit Indexes(std::vector<Range> ranges) : ranges_(std::move(ranges)) {}
  // From single ones, in any order.
  static Indexes of(std::vector<std::int64_t> indexes);

  bool empty() const { return ranges_.empty(); }
  std::int64_t size() const;
  const std::vector<Range>& ranges() const { return ranges_; }
  // The lowest that is not below `index`.
  std::optional<std::int64_t> from(std::int64_t index) const;
  // As `read_indexes` reads it back.
  std::string text() const;

 private:
  std::vector<Range> ranges_;
};

// A table with one row for each task.
struct Params {
  std::vector<std::string> columns;
  std::vector<std::vector<std::string>> rows;

  std::size_t bytes() const;
};

Indexes read_indexes(const Value& value);

// params.cpp
// From a list of maps or, unless the value came through the API, from the CSV file that it names.
std::shared_ptr<const Params> read_params(const Value& value);
// As that list.
Json params_to_json(const Params& params);

// Gives `params` its indexes, and throws if the job's other keys do not go with an array.
void settle_array(const Value& given, JobSpec& job);
// Throws if `given` states it for a job that is no array.
void check_max_parallel(const Value& given, const JobSpec& job);
// One task of an array, as a job of its own.
JobSpec task_of(JobSpec array, std::int64_t index);

}  // namespace allot
