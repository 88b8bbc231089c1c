#include "spec/sizing_keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "spec/instants.hpp"
#include "spec/job.hpp"
#include "spec/limits.hpp"
#include "spec/mig.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

// A map, or "1g=0.4,7g=1" as a flag or a cell has it. Each entry's key is its size.
std::vector<Value> speed_entries(const Value& value) {
  if (value.kind == Value::Kind::map) return value.items;
  std::vector<Value> entries;
  for (const Value& part : value.kind == Value::Kind::list ? value.items : std::vector{value}) {
    if (entries.size() > limits::sizes) break;  // enough to be refused
    if (trim(part.as_text()).starts_with('{')) {
      const Value map = read_nested(part);
      entries.insert(entries.end(), map.as_map().begin(), map.as_map().end());
      continue;
    }
    for (const Value& item : items_of(part, "|,")) {
      const std::size_t mark = item.text.find_first_of("=:");
      if (mark == std::string::npos)
        item.fail("is not a size and its speed, as in {1g: 0.4, 7g: 1} or 2=0.6,4=1");
      entries.push_back({Value::Kind::text,
                         item.text.substr(0, mark),
                         item.text.substr(mark + 1),
                         {},
                         item.origin});
    }
  }
  return entries;
}

Speed read_speed(const Value& speeds, Value entry) {
  const Value size{Value::Kind::text, speeds.key, entry.key, {}, entry.origin};
  const std::string name = lower(trim(entry.key));
  Speed read;
  if (name.find('g') == std::string::npos) {
    read.count = static_cast<int>(read_integer(size, 1, limits::replicas));
  } else {
    read.slice = read_mig(size);
    read.count = std::stoi(read.slice);
  }
  entry.key = speeds.key + " of " + name;
  read.speed = read_number(entry);
  if (read.speed <= 0) entry.fail("must be above zero; leave out a size at which it cannot run");
  if (read.speed < limits::least_speed || read.speed > limits::most_speed) {
    entry.fail(fmt::format("is not between {:f} and {}: it is relative to full size, which is 1",
                           limits::least_speed, limits::most_speed));
  }
  return read;
}

void check_slices(const Value& given, const JobSpec& job) {
  if (job.replicas > 1) given.fail_at("speeds", "goes by slice, so the job must have one replica");
  if (job.gpu_memory.any() || (job.mig.empty() && job.gpus != one_gpu))
    given.fail_at("speeds", "goes by slice, so the job's full size must be one GPU or a mig slice");
  if (!job.mig.empty() && job.speeds.back().count > std::stoi(job.mig)) {
    given.fail_at("speeds", fmt::format("lists {}, which is above the job's mig of {}",
                                        job.speeds.back().name(), job.mig));
  }
}

void check_counts(const Value& given, const JobSpec& job) {
  const int most = job.speeds.back().count;
  if (most > job.replicas)
    given.fail_at("speeds", fmt::format("lists {}, which is above replicas, which is {}", most,
                                        job.replicas));
  if (most < job.min_replicas)
    given.fail_at("speeds",
                  fmt::format("lists no size of at least min_replicas, {}", job.min_replicas));
}

}  // namespace

std::vector<Speed> read_speeds(const Value& value) {
  const std::vector<Value> entries = speed_entries(value);
  if (entries.size() > limits::sizes)
    value.fail(fmt::format("has more than the limit of {} sizes", limits::sizes));
  std::vector<Speed> speeds;
  for (const Value& entry : entries) {
    const Speed read = read_speed(value, entry);
    if (!speeds.empty() && speeds[0].slice.empty() != read.slice.empty())
      value.fail("mixes slices and replica counts; give one kind");
    if (std::ranges::count(speeds, read.count, &Speed::count) > 0)
      value.fail("lists the size " + read.name() + " twice");
    speeds.push_back(read);
  }
  std::ranges::sort(speeds, {}, &Speed::count);
  return speeds;
}

Json speeds_to_json(const std::vector<Speed>& speeds) {
  Json json = Json::object();
  for (const Speed& each : speeds) json[each.name()] = each.speed;
  return json;
}

bool is_dated(const Value& value) {
  const std::string_view text = trim(value.as_text());
  return text.find_first_not_of("0123456789") == 4 && text[4] == '-';
}

std::optional<Deadline> read_not_before(const Value& value) {
  if (trim(value.as_text()).starts_with('-')) value.fail("is in the past");
  if (is_dated(value)) return Deadline{read_instant(value, {}, {}), true};
  if (std::ranges::count(value.text, ':') == 1)
    value.fail("is ambiguous: give a duration, such as 2h, or a date too, as in 2027-03-01 09:00");
  const std::optional<Millis> after = read_optional_duration(value);
  return after ? std::optional(Deadline{*after}) : std::nullopt;
}

std::optional<Deadline> read_deadline(const Value& value) {
  const std::optional<Deadline> deadline = read_not_before(value);
  if (deadline && !deadline->dated && !deadline->value.any())
    value.fail("is not after the job's submission");
  return deadline;
}

Json deadline_to_json(const Deadline& deadline) {
  return deadline.dated ? format_date_time(deadline.value) : format_duration(deadline.value);
}

void settle_speeds(const Value& given, JobSpec& job) {
  if (job.speeds.empty()) return;
  const Value* own = stated(given, "speeds");
  if (!job.roles.empty())
    given.fail_at("speeds", "cannot stand beside roles: such a gang has one size");
  if (job.sleep_after)
    given.fail_at("speeds", "cannot stand beside sleep_after: requests set that job's size");
  if (!job.speeds[0].slice.empty()) {
    check_slices(given, job);
    return;
  }
  if (own && !stated(given, "replicas") && job.replicas == 1)
    job.replicas = job.speeds.back().count;
  check_counts(given, job);
}

void check_deadline(const JobSpec& job, Millis now) {
  if (job.deadline && job.deadline->dated && job.deadline->value <= now) {
    throw InputError(
        fmt::format("deadline: {} is in the past", format_local_time(job.deadline->value)));
  }
}

std::vector<Speed> sizes_of(const JobSpec& job) {
  std::vector<Speed> sizes = job.speeds;
  std::erase_if(sizes, [&](const Speed& size) { return size.count < job.min_replicas; });
  if (!job.speeds.empty() || !job.elastic() || !job.deadline || !job.estimate) return sizes;
  const int span = job.replicas - job.min_replicas;
  const int steps = std::min(span, static_cast<int>(limits::sizes) - 1);
  for (int step = 0; step <= steps; ++step) {
    const int count = job.min_replicas + span * step / steps;
    sizes.push_back({"", count, static_cast<double>(count) / job.replicas});
  }
  return sizes;
}

JobSpec at_size(JobSpec job, const Speed& size) {
  job.speeds.clear();
  job.min_replicas = 0;
  if (size.slice.empty()) {
    job.replicas = size.count;
  } else {
    job.gpus = one_gpu;
    job.mig = size.is_whole_gpu() ? "" : size.slice;
  }
  return job;
}

}  // namespace allot
