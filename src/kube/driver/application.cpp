#include "kube/driver/application.hpp"

#include <algorithm>
#include <limits>

#include "kube/driver/drafter.hpp"
#include "kube/driver/outlook.hpp"
#include "kube/driver/seats.hpp"
#include "kube/driver/sizing.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot::kube {
namespace {

// A controller makes a gang's pods one after another.
constexpr Millis gathering_time{1000};

// How many of a gang's waiting pods must start together, and how many may.
struct Turnout {
  int least = 1;
  int most = 1;
  bool joins = false;     // some of the gang runs already
  bool grows = false;     // and has its minimum
  bool pressing = false;  // but needs more for its deadline
  std::string why_none;   // may start, though it lacks pods
};

Turnout turnout_of(const Scene& scene, const Gang& gang, int waiting) {
  const auto running = static_cast<int>(std::ranges::count_if(gang.members, &Member::staying));
  const int missing = gang.least - gang.excused - running;
  const int lacking = gang.replicas - gang.excused - running;
  if (running == 0) {
    const int least = std::max(missing, 1);
    // A promise needs a size that is known beforehand.
    if (gang.sizes.empty()) return {least, gang.seeks_promise() ? least : std::max(lacking, least)};
    return {least, std::max(largest_size(gang, waiting), least)};
  }
  if (missing > 0)
    return {std::min(waiting, missing), gang.sizes.empty() ? std::max(lacking, missing) : missing,
            true};
  // An owner knows how many pods it wants. Under a label, more may be those of the next run.
  if (gang.sizes.empty() || lacking <= 0)
    return {1, gang.keys.contains("replicas") || !gang.sizes.empty() ? lacking : waiting, true,
            true};
  const auto [pods, why_none, pressing] = next_step(scene, gang, running);
  return {pods, pods, true, true, pressing, why_none};
}

// Pods that join a promised gang cannot be evicted, so they keep off what is kept for others.
bool joins_as_firm(const Scene& scene, const Gang& gang) {
  const State& state = scene.board().state();
  return gang.career.outlook.standing == Outlook::Standing::promised &&
         (!state.pledges.empty() || !state.holds.all.empty());
}

class Applicant {
 public:
  Applicant(Scene& scene, Gang& gang) : scene_(&scene), gang_(&gang), drafter_(scene, gang) {}

  // By rank, so that neighbouring ranks get neighbouring places.
  Hindrance prepare(const std::vector<Member*>& waiting) {
    const Hindrance first_fault = draft(waiting);
    turnout_ = turnout_of(*scene_, *gang_, static_cast<int>(drafts_.size()));
    // What is worth growing to changes as its work gets done.
    gang_->fickle |= turnout_.grows && !gang_->sizes.empty();
    if (!turnout_.why_none.empty())
      return {reasons::gang, size_words(*gang_) + ", and keeps that size: " + turnout_.why_none};
    if (std::ssize(drafts_) < std::max(turnout_.least, 1))
      return first_fault.any() ? first_fault : too_few();
    if (turnout_.most <= 0)
      return {reasons::gang,
              "its gang " + gang_->name + " already has its " + count_of(gang_->replicas, "pod")};
    choose();
    if (const std::optional<std::string> above =
            above_max(scene_->world.queues.config(), gang_->spec))
      return {reasons::invalid, *above};
    needs_.within = drafter_.common().within;
    needs_.prefer_within = drafter_.common().prefer_within;
    Hindrance fault = relate();
    if (!fault.any()) cast();
    return fault;
  }

  Application finish() {
    JobRequest& request = application_.request =
        request_of(*scene_, *gang_, turnout_.joins ? rest_id(gang_->id) : gang_->id);
    request.needs = std::move(needs_);
    const auto pods = static_cast<int>(drafts_.size());
    if (!turnout_.joins) {
      offer_sizes(*gang_, pods, turnout_.least, request.needs.roles.size() == 1, request);
    } else if (pods > turnout_.least) {
      request.needs.min_replicas = turnout_.least;
    }
    if (!gang_->career.first_started && !turnout_.joins) request.max_wait = gang_->spec.max_wait;
    if (turnout_.grows && joins_as_firm(*scene_, *gang_)) request.preemptible = false;
    // Unless its deadline needs that, a job grows only into what nobody else wants.
    const bool meek = application_.grows = turnout_.grows && !turnout_.pressing;
    application_.presses = turnout_.pressing;
    if (meek) request.priority = -std::numeric_limits<int>::max();
    request.may_hold = !turnout_.grows;
    request.may_evict = !meek && !scene_->recovering && drafts_[0].member->pod->preempts;
    return std::move(application_);
  }

 private:
  Hindrance draft(const std::vector<Member*>& waiting) {
    Hindrance first_fault;
    for (Member* member : waiting) {
      Shape shape;
      Hindrance fault = drafter_.draft(*member, shape);
      if (fault.any() && !gang_->lone)
        fault.message = "pod " + member->pod->meta.name + ": " + fault.message;
      if (fault.any() && !first_fault.any()) first_fault = fault;
      if (fault.any()) continue;
      gang_->spec.gpus = std::max(gang_->spec.gpus, shape.gpus);
      drafts_.push_back({member, std::move(shape)});
    }
    return first_fault;
  }

  Hindrance too_few() const {
    const auto gated = std::ranges::count_if(
        gang_->members, [](const Member* member) { return !member->pod->gates.empty(); });
    return {reasons::gang,
            "its gang " + gang_->name + " has " + std::to_string(drafts_.size()) + " of the " +
                count_of(turnout_.least, "pod") + " that start together" +
                (gated > 0 ? ", and " + std::to_string(gated) + " behind scheduling gates" : "")};
  }

  // Only like pods can be elastic. Of unlike ones the rarest go first, since a head is one of
  // those.
  void choose() {
    std::map<Shape, int> counts;
    for (const Draft& one : drafts_) ++counts[one.shape];
    if (counts.size() > 1)
      std::ranges::stable_sort(drafts_, {}, [&](const Draft& one) { return counts[one.shape]; });
    keep(counts.size() > 1 ? turnout_.least : turnout_.most);
  }

  void keep(int most) { drafts_.resize(std::min(drafts_.size(), static_cast<std::size_t>(most))); }

  // The required relations that pods of the gang have to each other.
  std::set<Relation> mutual_relations() const {
    std::set<Relation> all;
    for (const Draft& one : drafts_)
      all.insert(one.member->pod->relations.begin(), one.member->pod->relations.end());
    std::erase_if(all, [&](const Relation& relation) {
      const auto is_meant = [&](const Draft& one) {
        return scene_->table->census.includes(relation.pods, *one.member->pod);
      };
      return relation.weight != 0 || drafts_.size() == 1 || std::ranges::none_of(drafts_, is_meant);
    });
    return all;
  }

  // The two usual ones have words in the core: one pod to a node, and all in one domain.
  bool say_in_core_terms(const Relation& relation) {
    const auto is_party = [&](const Draft& one) {
      return scene_->table->census.includes(relation.pods, *one.member->pod) &&
             std::ranges::count(one.member->pod->relations, relation) > 0;
    };
    if (relation.kind == Relation::Kind::spread || !std::ranges::all_of(drafts_, is_party))
      return false;
    Board& board = scene_->board();
    const PartitionId id = board.compiler.partition(relation.key);
    if (relation.kind == Relation::Kind::near) {
      const std::vector<int> counts = scene_->table->census.in_domains(relation, nullptr);
      if (std::ranges::all_of(counts, [](int count) { return count <= 0; }))
        needs_.within.push_back(id);
      gang_->fickle = true;
      return true;
    }
    if (board.cluster.partitions[id].values.size() != board.cluster.nodes.size()) return false;
    const CounterId lock = board.lock("node without another of its pods");
    for (Draft& one : drafts_)
      one.shape.host.counters.add(lock, whole_lock - one.shape.host.counters[lock]);
    return true;
  }

  Hindrance relate() {
    std::vector<std::string> intricate;
    for (const Relation& relation : mutual_relations()) {
      if (!say_in_core_terms(relation)) intricate.push_back(relation.words());
    }
    const bool exactly = drafts_.size() > 1 && (gang_->pinned || drafter_.shares_a_claim());
    if (intricate.empty() && !exactly) {
      for (Draft& one : drafts_) {
        scene_->table->nodes.add_relations(*one.member->pod, one.shape, application_.gauges);
        scene_->table->nodes.add_preferences(*one.member->pod, one.shape, application_.gauges);
      }
      return {};
    }
    keep(turnout_.least);
    gang_->fickle = true;
    if (arrange(*scene_, drafts_, needs_.within, exactly)) return {};
    if (intricate.empty()) intricate.emplace_back("their claims and their rules about other pods");
    return {reasons::unschedulable, "no arrangement of its " +
                                        count_of(std::ssize(drafts_), "pod") +
                                        " on these nodes meets " + join(intricate, " and ")};
  }

  void cast() {
    std::map<Shape, std::size_t> roles;
    for (const Draft& one : drafts_) roles.emplace(one.shape, 0);
    if (roles.size() > 1) keep(turnout_.least);
    roles.clear();
    for (const Draft& one : drafts_) {
      const auto [role, added] = roles.try_emplace(one.shape, roles.size());
      if (added) {
        needs_.roles.push_back(one.shape);
        application_.cast.emplace_back();
      }
      application_.cast[role->second].push_back(one.member);
      needs_.roles[role->second].replicas =
          static_cast<int>(application_.cast[role->second].size());
      application_.uids.push_back(one.member->uid());
    }
  }

  Scene* scene_;
  Gang* gang_;
  Drafter drafter_;
  std::vector<Draft> drafts_;
  Turnout turnout_;
  Needs needs_;
  Application application_;
};

Hindrance standing_hindrance(const Scene& scene, const Gang& gang) {
  if (gang.career.out_of_time) {
    if (gang.career.last_eviction && gang.career.last_eviction->rule == "idle_timeout")
      return {reasons::invalid, "its job was stopped for leaving its GPUs idle"};
    return {reasons::invalid, "its job has used up its time limit of " +
                                  format_duration(gang.spec.time_limit.value_or(Millis{}))};
  }
  if (!gang.rejection.empty()) return {reasons::invalid, gang.rejection};
  if (gang.fault.any()) return gang.fault;
  return scene.now < gang.paused_until ? gang.pause : Hindrance{};
}

// An elastic gang would otherwise start with its first pods, and be judged at that size.
Hindrance gathering(Scene& scene, const Gang& gang, const std::vector<Member*>& waiting) {
  // Out of the core's sight, it would lose the place that is kept for it.
  if (gang.career.outlook.standing == Outlook::Standing::promised) return {};
  const int most = gang.replicas - gang.excused;
  if (gang.gathered || gang.career.started || std::ssize(waiting) >= most ||
      std::ssize(waiting) < gang.least - gang.excused)
    return {};
  const Time until = std::ranges::max(waiting, {}, &Member::seen_at)->seen_at + gathering_time;
  const std::optional<Millis>& patience = gang.spec.max_wait;
  if (scene.now >= until || (patience && gang.career.submitted + *patience <= until)) return {};
  scene.revisit(gang.id, until);
  return {reasons::gang, "its gang " + gang.name + " has " + std::to_string(waiting.size()) +
                             " of its " + count_of(most, "pod") + ", and waits a moment for more"};
}

// A job whose victims are leaving keeps its place, though another might be chosen by now.
bool keeps_its_claim(Scene& scene, const Gang& gang) {
  if (!gang.application || !gang.fickle) return false;
  return scene.board().state().job(gang.application->request.id).stage == Stage::claiming &&
         std::ranges::all_of(gang.application->uids, [&](const std::string& uid) {
           const Member* member = scene.roster.member(uid);
           return member != nullptr && member->gang == &gang && !member->placed();
         });
}

void submit(Scene& scene, Gang& gang, Application application) {
  if (!gang.application || gang.application->request != application.request) {
    withdraw(scene, gang);
    const Career& career = gang.career;
    const bool joins = application.request.id != gang.id;
    const Millis running = joins ? scene.now - career.started.value_or(scene.now) : Millis{};
    const Past past{.ran = career.ran + running,
                    .stopped_at = joins ? scene.now : career.stopped,
                    .returning = true,
                    .evicted = gang.evicted_in == scene.turnover};
    scene.scheduler().submit(application.request, scene.now,
                             with_outlook(scene, gang, application.request, past));
    ++scene.version;
  }
  gang.application = std::move(application);
}

}  // namespace

void withdraw(Scene& scene, Gang& gang) {
  if (!gang.application) return;
  scene.scheduler().set_aside(gang.application->request.id, scene.now);
  gang.application.reset();
  ++scene.version;
}

void apply(Scene& scene, Gang& gang) {
  if (scene.yielding.contains(gang.id)) return;
  const std::vector<Member*> waiting = gang.ranked(
      [](const Member& member) { return !member.placed() && member.pod->gates.empty(); });
  Hindrance hindrance = standing_hindrance(scene, gang);
  if (!hindrance.any() && keeps_its_claim(scene, gang)) return;
  gang.fickle = false;
  if (!waiting.empty() && !hindrance.any()) hindrance = gathering(scene, gang, waiting);
  std::optional<Application> application;
  if (!waiting.empty() && !hindrance.any()) {
    Applicant applicant(scene, gang);
    hindrance = applicant.prepare(waiting);
    if (!hindrance.any()) application = applicant.finish();
  }
  if (hindrance != gang.hindrance) ++scene.version;
  gang.hindrance = std::move(hindrance);
  if (application) {
    gang.gathered = true;
    submit(scene, gang, std::move(*application));
  } else {
    withdraw(scene, gang);
  }
}

}  // namespace allot::kube
