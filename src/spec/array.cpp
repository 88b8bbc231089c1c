#include "spec/array.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <unordered_set>

#include "spec/job.hpp"
#include "spec/limits.hpp"
#include "spec/marks.hpp"
#include "spec/shell.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

using Range = Indexes::Range;

// Linux takes no longer command.
constexpr std::size_t most_filled_bytes = std::size_t{2} << 20;

std::int64_t read_index(const Value& item, std::string_view text) {
  text = trim(text);
  std::int32_t index = -1;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), index);
  if (item.text.find('%') != std::string::npos)
    item.fail("has a %; give how many run at once as max_parallel");
  if (error == std::errc::result_out_of_range)
    item.fail(fmt::format("has an index above the limit of {}", INT32_MAX));
  if (end != text.end() || index < 0) item.fail("is not a range, such as 0-99, 1,5-9 or 0-30:10");
  return index;
}

Range read_range(const Value& item) {
  std::string_view text = item.text;
  Range range;
  if (const std::size_t colon = text.find(':'); colon != std::string_view::npos) {
    range.step = read_index(item, text.substr(colon + 1));
    text = text.substr(0, colon);
  }
  const std::size_t dash = text.find('-');
  range.first = read_index(item, text.substr(0, dash));
  range.last =
      dash == std::string_view::npos ? range.first : read_index(item, text.substr(dash + 1));
  if (range.last < range.first) item.fail("ends before it begins");
  if (range.step == 0) item.fail("has a step of zero");
  range.last -= (range.last - range.first) % range.step;
  return range;
}

// Each path's hash stands for it, as there may be a million.
bool outputs_differ(const Value& given, const JobSpec& job, const Pattern& output) {
  if (!output.has_columns()) return !output.pieces().empty() || job.array.size() == 1;
  std::unordered_set<std::size_t> seen;
  for (auto index = job.array.from(0); index; index = job.array.from(*index + 1)) {
    const std::string path = output.filled(*index);
    if (std::max(path.size(), job.output.size()) > PATH_MAX)
      given.fail_at("output", fmt::format("is above the limit of {} bytes for a path", PATH_MAX));
    if (!seen.insert(std::hash<std::string>()(path)).second) return false;
  }
  return true;
}

void check_output(const Value& given, const JobSpec& job) {
  if (!job.is_array() || job.output.empty() || job.output.starts_with("/dev/") ||
      job.output.find("{id}") != std::string::npos)
    return;
  const Marks marks(job.params.get());
  const Pattern output(job.output, marks);
  // A stored array has its `params` apart, and was checked with them.
  if (!job.params && output.has_unknown_marks()) return;
  if (!outputs_differ(given, job, output))
    given.fail_at("output", "would be the same file for several tasks; put {index} or {id} in it");
}

// Of ranges that overlap. One with a step falls apart into its indexes.
Indexes joined(const Value& value, const std::vector<Range>& ranges) {
  std::vector<Range> pieces;
  for (const auto& [first, last, step] : ranges) {
    const std::int64_t length = step == 1 ? last - first : 0;
    for (std::int64_t index = first; index <= last; index += length + step) {
      if (pieces.size() == limits::array_ranges)
        value.fail(fmt::format("makes more than the limit of {} ranges", limits::array_ranges));
      pieces.push_back({index, index + length});
    }
  }
  std::ranges::stable_sort(pieces, {}, &Range::first);
  std::vector<Range> merged;
  for (const Range& piece : pieces) {
    if (merged.empty() || piece.first > merged.back().last + 1) merged.push_back(piece);
    merged.back().last = std::max(merged.back().last, piece.last);
  }
  return Indexes(std::move(merged));
}

}  // namespace

Indexes Indexes::of(std::vector<std::int64_t> indexes) {
  std::ranges::sort(indexes);
  std::vector<Range> ranges;
  for (const std::int64_t index : indexes) {
    if (ranges.empty() || index > ranges.back().last + 1) ranges.push_back({index, index});
    ranges.back().last = index;
  }
  return Indexes(std::move(ranges));
}

std::int64_t Indexes::size() const {
  std::int64_t count = 0;
  for (const Range& range : ranges_) count += (range.last - range.first) / range.step + 1;
  return count;
}

std::optional<std::int64_t> Indexes::from(std::int64_t index) const {
  const auto range = std::ranges::lower_bound(ranges_, index, {}, &Range::last);
  if (range == ranges_.end()) return std::nullopt;
  return range->last - (range->last - std::max(index, range->first)) / range->step * range->step;
}

std::string Indexes::text() const {
  std::vector<std::string> parts;
  for (const auto& [first, last, step] : ranges_) {
    std::string& part = parts.emplace_back(std::to_string(first));
    if (last > first || ranges_.size() == 1) part += fmt::format("-{}", last);
    if (last > first && step > 1) part += fmt::format(":{}", step);
  }
  return join(parts, ",");
}

Indexes read_indexes(const Value& value) {
  const std::vector<Value> items = items_of(value, ",|");
  if (items.empty()) value.fail("is not a range, such as 0-99");
  if (items.size() > limits::array_ranges)
    value.fail(fmt::format("has more than the limit of {} ranges", limits::array_ranges));
  std::vector<Range> ranges(items.size());
  std::ranges::transform(items, ranges.begin(), read_range);
  if (items.size() == 1 && value.kind == Value::Kind::text &&
      value.text.find('-') == std::string::npos) {
    value.fail(fmt::format("is ambiguous: for that many tasks give 1-{0}, and for that one {0}-{0}",
                           ranges[0].first));
  }
  std::ranges::sort(ranges, {}, &Range::first);
  if (const std::int64_t size = Indexes(ranges).size(); size > limits::array_tasks)
    value.fail(fmt::format("has {} tasks, above the limit of {}", size, limits::array_tasks));
  const auto overlap = [](const Range& one, const Range& next) { return next.first <= one.last; };
  if (std::ranges::adjacent_find(ranges, overlap) != ranges.end()) return joined(value, ranges);
  return Indexes(std::move(ranges));
}

void settle_array(const Value& given, JobSpec& job) {
  if (job.params) {
    const std::int64_t last = std::ssize(job.params->rows) - 1;
    if (!job.is_array()) job.array = Indexes({{0, last}});
    if (job.array.from(last + 1))
      given.fail_at("array", fmt::format("goes past the rows of params, which are 0-{}", last));
    if (filled_bytes(job) > most_filled_bytes)
      given.fail_at("params",
                    "would add more than the limit of 2 MiB to a task's command and output");
    check_scripts(given, job);
  }
  if (job.is_array() && job.is_service())
    given.fail_at("array", "cannot be of services, which would all have one port");
  check_output(given, job);
}

void check_max_parallel(const Value& given, const JobSpec& job) {
  if (stated(given, "max_parallel") && !job.is_array())
    given.fail_at("max_parallel", "goes with array or params");
}

JobSpec task_of(JobSpec array, std::int64_t index) {
  JobSpec task = std::move(array);
  const std::shared_ptr<const Params> params = std::exchange(task.params, {});
  const Marks marks(params.get());
  for (std::string& variable : marks.variables(index)) task.env.push_back(std::move(variable));
  const std::vector<std::string> command = task.command;
  const std::vector<bool> scripts = scripts_in(command);
  for (std::size_t word = 0; word < command.size(); ++word)
    task.command[word] = Pattern(command[word], marks).filled(index, scripts[word]);
  // A cell that is empty must not leave the task without a program.
  if (!command.empty() && task.command[0].empty()) task.command[0] = command[0];
  task.output = Pattern(task.output, marks).filled(index);
  task.array = {};
  task.max_parallel = 0;
  return task;
}

}  // namespace allot
