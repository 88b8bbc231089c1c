// Random clusters and jobs, from fixed seeds. After every decision the scheduler is held to a slow
// model. ALLOT_SEEDS sets how many seeds run. The jobs are firm, never hold, and have one user.

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "core/diagnosis.hpp"
#include "models/chance.hpp"
#include "models/slow_cluster.hpp"
#include "spec/compile.hpp"

namespace allot {
namespace {

Cluster random_cluster(Dice& dice) {
  Cluster cluster{.kinds = {{"X", {16000}}, {"X", {32001}}, {"Y", {46068}}, {"Z", {}}}};
  for (std::size_t left = 1 + dice.below(5); left > 0; --left) {
    Node node{"n" + std::to_string(left),
              {{pick<std::int64_t>(dice, {4000, 16000, unlimited})},
               {pick<std::int64_t>(dice, {8000, 32000, unlimited})},
               {pick<std::int64_t>(dice, {100, unlimited})}}};
    node.labels["rack"] = pick(dice, {"a", "b"});
    const KindId usual = dice.below(cluster.kinds.size());
    for (std::size_t gpus = dice.below(5); gpus > 0; --gpus) {
      node.gpus.push_back(
          {one_in(dice, 5) ? dice.below(cluster.kinds.size()) : usual, dice.below(12) > 0});
    }
    // Identical nodes share a group in the ledger.
    cluster.nodes.insert(cluster.nodes.end(), 1 + dice.below(2), node);
  }
  return cluster;
}

JobSpec random_job(Dice& dice) {
  JobSpec job;
  job.queue = pick(dice, {"a", "b", "c"});
  job.gpus = {pick<std::int64_t>(dice, {0, 100, 250, 333, 500, 700, 1000, 1000, 2000, 3000})};
  if (one_in(dice, 5)) job.gpu_memory = {pick<std::int64_t>(dice, {2000, 8000, 16000, 23034})};
  if (one_in(dice, 5)) job.models = {pick(dice, {"X", "Y"}), pick(dice, {"Y", "Z"})};
  if (one_in(dice, 8)) job.min_gpu_memory = {20000};
  if (one_in(dice, 8)) job.isolation = Isolation::hardware;
  if (one_in(dice, 5)) job.selector["rack"] = pick(dice, {"a", "b"});
  job.cpus = {pick<std::int64_t>(dice, {0, 0, 1000, 3000})};
  job.memory = {pick<std::int64_t>(dice, {0, 0, 3000, 8000})};
  job.disk = {pick<std::int64_t>(dice, {0, 0, 0, 40})};
  job.replicas = pick(dice, {1, 1, 1, 2, 3, 5});
  job.priority = pick(dice, {0, 0, 1, -1});
  return job;
}

std::unique_ptr<Policy> random_policy(Dice& dice, const Cluster& cluster) {
  if (one_in(dice, 4)) return best_fit_policy(cluster);
  if (one_in(dice, 3)) return fgd_policy(cluster, {{.gpus = {500}}, {.gpus = {2000}}});
  return packing_policy(cluster);
}

class World {
 public:
  explicit World(std::uint64_t seed)
      : dice_(seed),
        cluster_(random_cluster(dice_)),
        compiler_(cluster_),
        scheduler_(cluster_, random_policy(dice_, cluster_),
                   {.hold_after = {1'000'000'000}, .half_life = {60'000}}),
        model_(cluster_),
        empty_(cluster_) {}

  void step() {
    now_ += Millis{1000};
    for (std::size_t count = dice_.below(4); count > 0; --count) submit();
    for (std::size_t count = dice_.below(3); count > 0; --count) end_one_of(model_.running());
    if (one_in(dice_, 4)) end_one_of(waiting_);
    decide();
  }

  // With no more arrivals, every admitted job gets its turn.
  void drain() {
    while (!model_.running().empty()) {
      end_one_of(model_.running());
      decide();
    }
    EXPECT_TRUE(waiting_.empty());
  }

 private:
  void submit() {
    const JobSpec job = random_job(dice_);
    const JobRequest request = compiler_.request(++last_id_, job, now_);
    const std::optional<Refusal> never = scheduler_.never_runs(request);
    ASSERT_EQ(never.has_value(), !empty_.fewest_nodes(job));
    if (never) {
      EXPECT_TRUE(never->never);
      EXPECT_LT(never->replicas_that_fit, job.replicas);
      return;
    }
    scheduler_.submit(request, now_);
    waiting_[last_id_] = job;
  }

  template <class Jobs>
  void end_one_of(const Jobs& jobs) {
    if (jobs.empty()) return;
    const JobId id =
        std::next(jobs.begin(), static_cast<std::ptrdiff_t>(dice_.below(jobs.size())))->first;
    scheduler_.end(id, now_);
    model_.end(id);
    waiting_.erase(id);
  }

  void decide() {
    for (const Plan::Start& start : scheduler_.decide(now_).starts) {
      check_start(start);
      model_.start(start.job, waiting_.at(start.job), start.placement);
      waiting_.erase(start.job);
    }
    for (const auto& [id, job] : waiting_) {
      EXPECT_FALSE(model_.fewest_nodes(job)) << "job " << id << " waits, but fits";
      check_refusal(diagnose(scheduler_, id).refusal.value_or(Refusal{}));
    }
    check_groups();
  }

  void check_start(const Plan::Start& start) const {
    const JobSpec& job = waiting_.at(start.job);
    EXPECT_TRUE(model_.is_legal(job, start.placement)) << "job " << start.job;
    std::set<NodeId> nodes;
    for (const Replica& replica : start.placement) nodes.insert(replica.node);
    EXPECT_EQ(model_.fewest_nodes(job), std::ssize(nodes)) << "job " << start.job;
    for (const auto& [id, other] : waiting_) {
      const bool ahead = other.queue == job.queue &&
                         std::pair(-other.priority, id) < std::pair(-job.priority, start.job);
      EXPECT_FALSE(ahead && model_.fewest_nodes(other)) << start.job << " jumped " << id;
    }
  }

  void check_refusal(const Refusal& refusal) const {
    EXPECT_FALSE(refusal.never);
    EXPECT_FALSE(refusal.shortfalls.empty());
    for (const Shortfall& lack : refusal.shortfalls) {
      EXPECT_LT(lack.free, lack.need);
      EXPECT_GT(std::ranges::count(refusal.holders, lack.resource, &Holder::resource), 0);
    }
    for (const Holder& holder : refusal.holders) EXPECT_TRUE(model_.running().contains(holder.job));
  }

  // The ledger's groups are kept up step by step; they must equal those of a ledger made afresh.
  void check_groups() const {
    Ledger fresh(cluster_);
    for (const auto& [id, held] : model_.running()) fresh.set(id, held.second, held.second);
    const auto groups_of = [](const Ledger& ledger) {
      std::multimap<Room, std::set<NodeId>> groups;
      for (const Ledger::Group& group : ledger.groups()) {
        if (!group.nodes.empty()) groups.emplace(group.room, group.nodes);
      }
      return groups;
    };
    EXPECT_TRUE(groups_of(fresh) == groups_of(scheduler_.ledger()));
  }

  Dice dice_;
  Cluster cluster_;
  JobCompiler compiler_;
  Scheduler scheduler_;
  SlowCluster model_;
  SlowCluster empty_;
  std::map<JobId, JobSpec> waiting_;
  JobId last_id_ = 0;
  Time now_;
};

TEST(Property, TheSchedulerAgreesWithTheSlowModel) {
  const std::uint64_t seeds = seeds_or(300);
  for (std::uint64_t seed = 1; seed <= seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    World world(seed);
    for (int step = 0; step < 40 && !HasFailure(); ++step) world.step();
    world.drain();
  }
}

}  // namespace
}  // namespace allot
