#include "spec/footprint.hpp"

#include <fmt/format.h>

namespace allot {
namespace {

constexpr std::size_t most_replay_replicas = 20'000'000;

}  // namespace

std::size_t footprint_of(const std::vector<std::string>& texts) {
  std::size_t bytes = 0;
  for (const std::string& text : texts) bytes += sizeof(std::string) + text.size();
  return bytes;
}

std::size_t footprint_of(const Value& value) {
  std::size_t bytes = sizeof value + value.key.size() + value.text.size();
  for (const Value& item : value.items) bytes += footprint_of(item);
  return bytes;
}

std::size_t footprint_of(const Labels& labels) {
  constexpr std::size_t map_entry = 112;
  std::size_t bytes = 0;
  for (const auto& [label, value] : labels) bytes += map_entry + label.size() + value.size();
  return bytes;
}

std::size_t footprint_of(const JobSpec& job) {
  std::size_t bytes = footprint_of(job.selector) + job.speeds.size() * sizeof(Speed) +
                      job.requests.size() * sizeof(ServiceRequest);
  for (const std::string* text :
       {&job.name, &job.workdir, &job.output, &job.image, &job.notify, &job.stages.prepare,
        &job.stages.ready, &job.stages.verify, &job.stages.live})
    bytes += text->size();
  for (const auto* list :
       {&job.command, &job.env, &job.models, &job.prefer_models, &job.within, &job.prefer_within})
    bytes += footprint_of(*list);
  for (const Role& role : job.roles)
    bytes += sizeof(Role) + role.name.size() + footprint_of(role.selector);
  for (const Dependency& other : job.after) bytes += sizeof(Dependency) + other.job.size();
  return bytes;
}

void Footprint::check(std::size_t bytes, const Origin& origin) const {
  if (bytes_ + bytes <= most_mib_ << 20) return;
  throw InputError(fmt::format("{}{} would take more than the limit of {} MiB", origin.prefix(),
                               what_, most_mib_));
}

void Footprint::add(std::size_t bytes, const Origin& origin) {
  check(bytes, origin);
  bytes_ += bytes;
}

void ReplayFootprint::check(const JobSpec& job, std::size_t copies, const Origin& origin) const {
  memory_.check(footprint_of(job) * copies, origin);
  if (replicas_ + static_cast<std::size_t>(job.total_replicas()) * copies <= most_replay_replicas)
    return;
  throw InputError(fmt::format("{}the jobs would have more than the limit of {} replicas in all",
                               origin.prefix(), most_replay_replicas));
}

void ReplayFootprint::add(const JobSpec& job, const Origin& origin) {
  check(job, 1, origin);
  memory_.add(footprint_of(job), origin);
  replicas_ += static_cast<std::size_t>(job.total_replicas());
}

}  // namespace allot
