#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "eval/commands.hpp"
#include "eval/slurm/accounts.hpp"
#include "eval/slurm/pool.hpp"
#include "eval/system.hpp"
#include "eval/teams.hpp"
#include "os/process.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot::eval {
namespace {

using Words = std::vector<std::string>;
using Kind = ScenarioEvent::Kind;

constexpr std::int64_t cancel_patience_ms = 120'000;

std::string setting_of(const std::string& config, const std::string& key) {
  for (const std::string& line : split(config, "\n")) {
    const std::size_t equals = line.find('=');
    if (equals != std::string::npos && trim(line.substr(0, equals)) == key)
      return std::string(trim(line.substr(equals + 1)));
  }
  return "";
}

// Without these, a lack of the configuration would show as one of Slurm.
void check_settings(const std::string& config) {
  for (const auto& [key, wanted] :
       {std::pair("AccountingStorageEnforce", "limits"),
        std::pair("AccountingStorageEnforce", "qos"),
        std::pair("AccountingStorageTRES", "gres/gpu"), std::pair("PreemptType", "preempt/qos"),
        std::pair("PreemptMode", "REQUEUE"), std::pair("PriorityType", "priority/multifactor")}) {
    if (std::ranges::count(split(setting_of(config, key), ","), wanted) == 0)
      throw InputError(fmt::format("Slurm's {} must have {}", key, wanted));
  }
}

// Plays scenarios through Slurm's commands, as jobs that sleep, in a partition of its own.
class Slurm : public System {
 public:
  explicit Slurm(const Options& options) : timeout_(options.timeout()) {}

  std::string platform() override {
    const std::string config = run_command({"scontrol", "show", "config"});
    check_settings(config);
    period_ = read_duration(
        Value::of_flag("PriorityCalcPeriod", setting_of(config, "PriorityCalcPeriod")));
    return "Slurm " + setting_of(config, "SLURM_VERSION");
  }

  void check(const Case& played) override {
    const std::vector<JobSpec>& jobs = played.scenario.jobs;
    if (std::ranges::any_of(jobs,
                            [](const JobSpec& job) { return job.cpus.any() || job.memory.any(); }))
      throw Unplayable(
          "a job asks for CPUs or memory, and Slurm's nodes are matched by GPUs alone");
    find_seats(played.scenario);
  }

  void set_up(const Case& played) override {
    scenario_ = &played.scenario;
    seats_ = find_seats(*scenario_);
    ids_.assign(scenario_->jobs.size(), "");
    rejections_.clear();
    waiting_teams_.clear();
    const std::string prefix = new_prefix();
    Words nodes;
    for (const Seat& seat : seats_) nodes.push_back(seat.node);
    run_command({"scontrol", "create", "PartitionName=" + prefix, "Nodes=" + join(nodes, ",")});
    partition_ = prefix;
    accounts_.make(*scenario_, prefix);
    try_each_node();
  }

  void submit(std::size_t job) override {
    const Output output = try_command(sbatch(spec(job)));
    if (output.ok) {
      ids_[job] = split(split(output.text, "\n").back(), ";").front();
    } else if (output.text.find("Requested node configuration") != std::string::npos ||
               output.text.find("violates accounting/QOS policy") != std::string::npos) {
      rejections_.insert(job);
    } else {
      throw std::runtime_error("sbatch failed: " + output.text);
    }
  }

  // Slurm works out fair shares only once a period. Where they could decide who is next, they get
  // that long to catch up.
  void finish(std::size_t job) override {
    if (std::exchange(waiting_teams_, {}).size() > 1) pause(period_ + Millis{2'000});
    cancel(job);
  }

  void cancel(std::size_t job) override { run_command({"scancel", ids_[job]}); }

  void change(NodeId node, Kind kind) override {
    const std::string& name = seats_[node].node;
    if (kind == Kind::resume) {
      if (changed_.erase(name) > 0) resume(name);
      return;
    }
    run_command({"scontrol", "update", "NodeName=" + name,
                 kind == Kind::drain ? "State=DRAIN" : "State=DOWN", "Reason=" + partition_});
    changed_.insert(name);
  }

  std::vector<Sight> look() override {
    std::vector<Sight> sights(ids_.size());
    waiting_teams_.clear();
    for (const std::string& line : queue("JobID:|,State:|,RestartCnt:|,Reason:|,NodeList:")) {
      const Words fields = split(line, "|");
      const auto job =
          static_cast<std::size_t>(std::ranges::find(ids_, fields.at(0)) - ids_.begin());
      if (job == ids_.size()) continue;
      sights[job] = sight_of(job, fields);
      if (fields.at(1) == "PENDING") waiting_teams_.insert(spec(job).queue);
    }
    for (const std::size_t job : rejections_) sights[job].rejected = true;
    return sights;
  }

  std::string told(std::size_t job) override {
    if (ids_[job].empty()) return "";
    return try_command({"squeue", "--noheader", "--jobs", ids_[job], "--format", "%r"}).text;
  }

  void probe() override {}
  bool answered() override { return try_command({"scontrol", "ping"}).ok; }

  void clean_up() override {
    if (partition_.empty()) return;
    run_command({"scancel", "--partition", partition_});
    for (const std::string& node : std::exchange(changed_, {})) resume(node);
    const std::int64_t deadline = uptime_ms() + cancel_patience_ms;
    while (!queue("JobID").empty() && uptime_ms() < deadline) rest();
    accounts_.remove();
    run_command({"scontrol", "delete", "PartitionName=" + std::exchange(partition_, "")});
  }

 private:
  const JobSpec& spec(std::size_t job) const { return scenario_->jobs[job]; }

  Words queue(const char* format) const {
    return split(
        run_command({"squeue", "--noheader", "--partition", partition_, "--Format", format}), "\n");
  }

  static void resume(const std::string& node) {
    run_command({"scontrol", "update", "NodeName=" + node, "State=RESUME"});
  }

  // A node that runs nothing is a broken run, not a job that rightly waits.
  void try_each_node() const {
    const Output output = try_command(
        {"srun", "--partition", partition_, "--account", accounts_.account_of(""), "--qos=normal",
         "--exclusive", fmt::format("--nodes={}", seats_.size()), "--chdir=/",
         fmt::format("--immediate={}", timeout_.value / 1000 + 1), "true"});
    if (!output.ok)
      throw std::runtime_error("no scheduler answers: a trivial job did not run: " + output.text);
  }

  Sight sight_of(std::size_t job, const Words& fields) const {
    const std::string& state = fields.at(1);
    // A job that was put back is held for a few seconds.
    Sight sight{
        .changing = state != "RUNNING" && (state != "PENDING" || fields.at(3) == "BeginTime"),
        .detail = state};
    if (state != "RUNNING") return sight;
    sight.replicas = spec(job).replicas;
    sight.run = "after restart " + fields.at(2);
    const std::string& list = fields.at(4);
    const bool plain = list.find('[') == std::string::npos;
    for (const std::string& name :
         split(plain ? list : run_command({"scontrol", "show", "hostnames", list}), ",\n")) {
      sight.nodes.push_back(
          static_cast<NodeId>(std::ranges::find(seats_, name, &Seat::node) - seats_.begin()));
    }
    return sight;
  }

  std::string gpus_flag(const JobSpec& job) const {
    const Cluster& cluster = scenario_->cluster;
    if (is_share(job)) {
      const Mib all = memory_of(cluster.kinds[0]);
      return fmt::format(
          "--gres=shard:{}",
          (share_memory(job, all).value * seats_[0].shards + all.value - 1) / all.value);
    }
    // Only a request that names its type counts toward a limit on that type.
    const std::vector<KindId> kinds = kinds_of(cluster, job.models);
    return fmt::format("--gpus-per-task={}{}",
                       kinds.size() == 1 ? slug(cluster.kinds[kinds[0]].model) + ":" : "",
                       whole_gpus(job.gpus));
  }

  void add_placement(const JobSpec& job, Words& words) const {
    const Cluster& cluster = scenario_->cluster;
    const std::vector<KindId> kinds = kinds_of(cluster, job.models);
    Words unfit;
    std::set<std::string> domains;
    for (NodeId id = 0; id < cluster.nodes.size(); ++id) {
      const Node& node = cluster.nodes[id];
      if (!std::ranges::includes(node.labels, job.selector) ||
          std::ranges::count(kinds, node.gpus[0].kind) == 0)
        unfit.push_back(seats_[id].node);
      if (!job.within.empty() && node.labels.contains(job.within[0]))
        domains.insert(feature_of(job.within[0], node.labels.at(job.within[0])));
    }
    if (!unfit.empty()) words.push_back("--exclude=" + join(unfit, ","));
    if (!domains.empty())
      words.push_back("--constraint=[" + join({domains.begin(), domains.end()}, "|") + "]");
    if (job.prefer_models.empty()) return;
    for (const KindId kind : kinds_of(cluster, {job.prefer_models[0]}))
      words.push_back("--prefer=" + slug(cluster.kinds[kind].model));
  }

  Words sbatch(const JobSpec& job) const {
    Words words{"sbatch",
                "--parsable",
                "--requeue",
                "--output=/dev/null",
                "--chdir=/",
                "--wrap=exec sleep 3600",
                "--job-name=" + job.name,
                "--partition=" + partition_,
                "--account=" + accounts_.account_of(job.queue),
                "--qos=" + accounts_.qos_of(job),
                fmt::format("--ntasks={}", job.replicas)};
    if (job.gpus.any() || is_share(job)) words.push_back(gpus_flag(job));
    if (job.time_limit)
      words.push_back(fmt::format("--time={}", (job.time_limit->value + 59'999) / 60'000));
    add_placement(job, words);
    return words;
  }

  Millis timeout_;
  Millis period_;
  const Scenario* scenario_ = nullptr;
  std::vector<Seat> seats_;
  std::string partition_;  // empty while there is none
  SlurmAccounts accounts_;
  Words ids_;  // by job
  std::set<std::size_t> rejections_;
  std::set<std::string> waiting_teams_;
  std::set<std::string> changed_;  // nodes that are drained or down
};

}  // namespace

std::unique_ptr<System> on_slurm(const Options& options) {
  return std::make_unique<Slurm>(options);
}

}  // namespace allot::eval
