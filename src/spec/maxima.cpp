#include "spec/maxima.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

using Number = std::int64_t;

// A job key whose values have an order.
struct Scale {
  const char* key;
  Number (*measure)(const JobSpec&);
  std::string (*format)(Number);
};

template <Number (*measure)(const Part&)>
Number largest_part(const JobSpec& job) {
  return measure(std::ranges::max(job.parts(), {}, measure));
}

// What fraction a `gpu_memory` share or a slice is depends on the GPU, but it is more than none.
Number gpus_in(const Part& part) {
  return part.gpu_memory.any() || !part.mig.empty() ? 1 : part.gpus.value;
}
Number gpu_memory_in(const Part& part) { return part.gpu_memory.value; }
Number cpus_in(const Part& part) { return part.host.cpus.value; }
Number memory_in(const Part& part) { return part.host.memory.value; }
Number disk_in(const Part& part) { return part.host.disk.value; }

template <auto member>
Number time_of(const JobSpec& job) {
  return std::optional<Millis>(job.*member).value_or(Millis{}).value;
}

std::string as_gpus(Number gpus) { return gpus == 1 ? "part of a GPU" : format_thousandths(gpus); }
std::string as_size(Number mib) { return format_size({mib}); }
std::string as_duration(Number millis) { return format_duration({millis}); }
std::string as_integer(Number number) { return std::to_string(number); }

constexpr auto scales = std::to_array<Scale>({
    {"gpus", largest_part<gpus_in>, as_gpus},
    {"gpu_memory", largest_part<gpu_memory_in>, as_size},
    {"cpus", largest_part<cpus_in>, format_thousandths},
    {"memory", largest_part<memory_in>, as_size},
    {"disk", largest_part<disk_in>, as_size},
    {"replicas", [](const JobSpec& job) -> Number { return job.total_replicas(); }, as_integer},
    {"priority", [](const JobSpec& job) -> Number { return job.priority; }, as_integer},
    {"time_limit", time_of<&JobSpec::time_limit>, as_duration},
    {"max_wait", time_of<&JobSpec::max_wait>, as_duration},
    {"stop_grace", time_of<&JobSpec::stop_grace>, as_duration},
    {"restart_cost", time_of<&JobSpec::restart_cost>, as_duration},
});

const Scale& scale_of(const Value& entry) {
  const auto* scale = std::ranges::find(scales, entry.key, &Scale::key);
  if (scale != scales.end()) return *scale;
  std::vector<std::string> keys(scales.size());
  std::ranges::transform(scales, keys.begin(), &Scale::key);
  if (find_job_key(entry.key) == nullptr) entry.fail_unknown(keys);
  entry.fail("cannot stand under max, which covers " + join(keys, ", "));
}

}  // namespace

std::string Maximum::rule() const {
  return fmt::format("queue {} allows at most {}", in_quotes(queue), scale_of(value).format(most));
}

std::optional<std::string> Maximum::exceeded_by(const JobSpec& job) const {
  const Scale& scale = scale_of(value);
  const Number asked = scale.measure(job);
  return asked > most ? std::optional(scale.format(asked)) : std::nullopt;
}

void read_maxima(const Value& max, const std::string& queue, Maxima& maxima) {
  for (const Value& entry : max.as_map()) {
    const Scale& scale = scale_of(entry);
    if (entry.kind == Value::Kind::null) continue;
    JobSpec largest;
    find_job_key(entry.key)->read(entry, largest);
    if (lower(trim(entry.text)) == "none") continue;
    Maximum read{entry, queue, scale.measure(largest)};
    const auto above = std::ranges::find_if(
        maxima, [&](const Maximum& other) { return other.value.key == entry.key; });
    if (above == maxima.end()) {
      maxima.push_back(std::move(read));
    } else if (read.most <= above->most) {
      *above = std::move(read);
    }
  }
}

void close_open_times(const Maxima& maxima, JobSpec& job) {
  for (const Maximum& maximum : maxima) {
    if (maximum.value.key == "time_limit" && !job.time_limit) job.time_limit = Millis{maximum.most};
    if (maximum.value.key == "max_wait" && !job.max_wait) job.max_wait = Millis{maximum.most};
  }
}

}  // namespace allot
