#include "eval/slurm/accounts.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <utility>

#include "eval/commands.hpp"
#include "eval/teams.hpp"
#include "os/process.hpp"
#include "spec/text.hpp"

namespace allot::eval {
namespace {

using Words = std::vector<std::string>;

constexpr std::int64_t database_patience_ms = 60'000;

Words sacctmgr(Words words) {
  words.insert(words.begin(), {"sacctmgr", "--immediate"});
  return words;
}

// The database refuses until it has heard that the jobs have ended.
void remove_soon(const char* kind, const std::string& name) {
  const Words command = sacctmgr({"delete", kind, name});
  const std::int64_t deadline = uptime_ms() + database_patience_ms;
  while (uptime_ms() < deadline) {
    if (try_command(command).ok) return;
    rest();
  }
  run_command(command);
}

}  // namespace

std::string SlurmAccounts::account_of(const std::string& team) const {
  return team.empty() ? prefix_ : prefix_ + "-" + team;
}

std::string SlurmAccounts::qos_of(const JobSpec& job) const {
  const char* own = job.preemptible ? "own" : "firm";
  return fmt::format("{}-{}-{}", account_of(job.queue), borrows(*scenario_, job) ? "borrowed" : own,
                     rank_of(*scenario_, job));
}

void SlurmAccounts::make_account(const QueueRules& team) {
  Words limits;
  if (const std::optional<MilliGpus> ceiling = ceiling_of(*scenario_, team))
    limits.push_back(fmt::format("gres/gpu={}", whole_gpus(*ceiling)));
  for (KindId kind = 0; kind < scenario_->cluster.kinds.size(); ++kind) {
    if (const std::optional<MilliGpus> limit = by_model(*scenario_, team.limit, kind)) {
      limits.push_back(fmt::format("gres/gpu:{}={}", slug(scenario_->cluster.kinds[kind].model),
                                   whole_gpus(*limit)));
    }
  }
  Words command{"add", "account", account_of(team.name), fmt::format("Fairshare={}", team.weight)};
  if (!team.name.empty()) command.push_back("Parent=" + account_of(team.parent));
  if (!limits.empty()) command.push_back("GrpTRES=" + join(limits, ","));
  run_command(sacctmgr(command));
  accounts_.push_back(account_of(team.name));
}

void SlurmAccounts::make_qos(const JobSpec& job) {
  const std::string name = qos_of(job);
  if (std::ranges::count(qos_, name) > 0) return;
  const std::vector<QueueRules> teams = teams_of(*scenario_);
  const std::optional<MilliGpus> room =
      unborrowed_room(*scenario_, *std::ranges::find(teams, job.queue, &QueueRules::name));
  Words command{"add", "qos", name, fmt::format("Priority={}", rank_of(*scenario_, job))};
  if (room && !borrows(*scenario_, job))
    command.push_back(fmt::format("GrpTRES=gres/gpu={}", whole_gpus(*room)));
  run_command(sacctmgr(command));
  qos_.push_back(name);
}

void SlurmAccounts::make(const Scenario& scenario, const std::string& prefix) {
  scenario_ = &scenario;
  prefix_ = prefix;
  make_account({});
  for (const QueueRules& team : teams_of(scenario)) make_account(team);
  std::map<std::string, std::set<std::string>> victims;  // by QOS
  for (const JobSpec& job : scenario.jobs) {
    make_qos(job);
    for (const JobSpec& other : scenario.jobs) {
      if (may_evict(scenario, job, other)) victims[qos_of(job)].insert(qos_of(other));
    }
  }
  for (const auto& [name, others] : victims) {
    run_command(sacctmgr(
        {"modify", "qos", name, "set", "Preempt=" + join({others.begin(), others.end()}, ",")}));
  }
  Words qos = qos_;
  qos.emplace_back("normal");
  run_command(sacctmgr({"add", "user", user_name(getuid()), "Account=" + join(accounts_, ","),
                        "QOS=" + join(qos, ",")}));
}

void SlurmAccounts::remove() {
  for (; !accounts_.empty(); accounts_.pop_back()) remove_soon("account", accounts_.back());
  if (!qos_.empty()) remove_soon("qos", join(std::exchange(qos_, {}), ","));
}

}  // namespace allot::eval
