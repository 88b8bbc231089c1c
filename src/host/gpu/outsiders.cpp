#include "host/gpu/outsiders.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/inspection.hpp"
#include "core/tenure.hpp"
#include "host/gpu/processes.hpp"
#include "journal/event.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

// How long the driver may take to clean up after a process.
constexpr Millis cleanup_time{5000};
constexpr Millis most_time_after_term{10'000};
constexpr std::size_t name_length = 15;  // that the kernel keeps

// Its clients are listed on their own. Anyone can take its name, but not make a file of root's.
bool is_mps_server(pid_t pid, const ProcessFacts& facts) {
  if (facts.name != "nvidia-cuda-mps") return false;
  const std::string program = program_of(pid);
  struct stat status{};
  return program.empty() ||
         (program.ends_with("/nvidia-cuda-mps-server") &&
          stat(fmt::format("/proc/{}/exe", pid).c_str(), &status) == 0 && status.st_uid == 0);
}

bool is_tolerated(pid_t pid, const ProcessFacts& facts, const GpuSettings& settings) {
  const auto names_it = [&](const std::string& program) {
    return program.starts_with('/') ? program == program_of(pid)
                                    : program.substr(0, name_length) == facts.name;
  };
  return is_mps_server(pid, facts) || std::ranges::any_of(settings.tolerated_programs, names_it) ||
         (!settings.tolerated_users.empty() &&
          std::ranges::count(settings.tolerated_users, remembered_user_name(facts.user)) > 0);
}

std::string reason_for(const std::vector<Outsider>& outsiders) {
  if (outsiders.empty()) return "";
  const std::string more =
      outsiders.size() > 1 ? fmt::format(" and {} more use", outsiders.size() - 1) : " uses";
  return fmt::format("{}{} it outside allot", outsiders[0].label(), more);
}

}  // namespace

std::string Outsider::label() const {
  if (!process) return fmt::format("process {} (not visible from here)", pid);
  return fmt::format("process {} ({}) of {}", pid, program,
                     job ? fmt::format("{}'s job {}", user, *job) : user);
}

Outsiders::Outsiders(Site& site, const Jobs& jobs, Outages& outages)
    : site_(&site),
      jobs_(&jobs),
      outages_(&outages),
      found_(site.inventory.gpus.size()),
      ended_(site.inventory.gpus.size()) {}

void Outsiders::observe(std::size_t gpu, const std::vector<GpuProcess>& others) {
  std::vector<Outsider> now;
  std::map<pid_t, Time> ended;
  for (const GpuProcess& process : others) {
    if (std::ranges::count(now, process.pid, &Outsider::pid) > 0) continue;
    const auto known = std::ranges::find(found_[gpu], process.pid, &Outsider::pid);
    std::optional<Outsider> outsider = examine(gpu, process, ended);
    if (!outsider) continue;
    const auto birth = [](const Outsider& one) { return one.process ? one.process->birth : ""; };
    const bool same =
        known != found_[gpu].end() && (!outsider->process || birth(*known) == birth(*outsider));
    if (same) {
      outsider = *known;
    } else {
      record(gpu, *outsider, "seen");
    }
    outsider->memory = process.memory;
    enforce(gpu, *outsider);
    now.push_back(std::move(*outsider));
  }
  found_[gpu] = std::move(now);
  ended_[gpu] = std::move(ended);
  outages_->withhold(gpu, Obstacle::occupied, reason_for(found_[gpu]));
}

std::optional<Outsider> Outsiders::examine(std::size_t gpu, const GpuProcess& process,
                                           std::map<pid_t, Time>& ended) const {
  const GpuSettings& settings = site_->settings.gpus;
  const pid_t pid = process.pid;
  Outsider outsider{.pid = pid, .memory = process.memory, .since = site_->now()};
  const std::optional<ProcessId> identity = settings.knows_pids() ? identify(pid) : std::nullopt;
  const std::optional<ProcessFacts> facts = identity ? facts_of(pid) : std::nullopt;
  if (!facts || facts->ending) {
    // It may have been a job's. One that was an outsider stays so for as long as it is listed.
    const auto before = ended_[gpu].find(pid);
    const Time since = ended[pid] = before == ended_[gpu].end() ? outsider.since : before->second;
    if (outsider.since - since < cleanup_time &&
        std::ranges::count(found_[gpu], pid, &Outsider::pid) == 0)
      return std::nullopt;
    if (!facts) return outsider;
  }
  if (is_tolerated(pid, *facts, settings)) return std::nullopt;
  outsider.process = identity;
  outsider.user = remembered_user_name(facts->user);
  outsider.program = printable(facts->name);
  if (std::ranges::count(found_[gpu], pid, &Outsider::pid) > 0) return outsider;
  for (const JobId id : jobs_on(site_->scheduler.state(), {})) {
    if (jobs_->live().at(id).owns_process(pid)) outsider.job = id;
  }
  return outsider;
}

void Outsiders::enforce(std::size_t gpu, Outsider& outsider) {
  const GpuSettings& settings = site_->settings.gpus;
  const std::optional<ProcessFacts> facts = facts_of(outsider.pid);
  // While the machine is its owner's, so are its GPUs.
  if (settings.outsiders != OutsiderPolicy::stop || !outsider.process || !facts ||
      is_away(site_->scheduler.state(), 0) || (geteuid() != 0 && facts->user != geteuid())) {
    outsider.stop_at.reset();
    outsider.signals = 0;
    return;
  }
  const Time now = site_->now();
  if (!outsider.stop_at) {
    outsider.stop_at = now + settings.outsider_grace;
    record(gpu, outsider, "warned");
    const std::string line = fmt::format(
        "allot: {} uses GPU {} outside any job, and will be stopped in {}. Use allot run",
        outsider.label(), gpu, format_duration(settings.outsider_grace));
    site_->logbook.after_commit([to = *facts, line] { write_to_terminal(to, line); });
    return;
  }
  const Millis wait = std::min(settings.outsider_grace, most_time_after_term) * outsider.signals;
  if (outsider.signals == 2 || now < *outsider.stop_at + wait) return;
  const int signal = outsider.signals++ == 0 ? SIGTERM : SIGKILL;
  record(gpu, outsider, signal == SIGTERM ? "stopped" : "killed");
  site_->logbook.after_commit([process = *outsider.process, signal] {
    signal_process(open_process(process).get(), signal);
  });
}

void Outsiders::record(std::size_t gpu, const Outsider& outsider, const char* action) {
  site_->logbook.record(hardware_event(site_->now(), "outsider", site_->cluster, {0, gpu}),
                        scheduler_actor,
                        {{"action", action},
                         {"pid", outsider.pid},
                         {"user", text_or_null(outsider.user)},
                         {"program", text_or_null(outsider.program)}});
}

}  // namespace allot
