#include "kube/driver/leader.hpp"

#include <algorithm>

#include "core/inspection.hpp"
#include "kube/driver/application.hpp"
#include "kube/driver/outlook.hpp"
#include "kube/driver/seats.hpp"
#include "spec/explain.hpp"

namespace allot::kube {
namespace {

constexpr Millis time_slice{50};
constexpr Millis between_commits{500};
constexpr Millis least_rest{100};

// What a table gathers and never lets go of.
std::size_t clutter_of(const Table& table) {
  return table.board.cluster.filters.size() + table.board.state().forms.size() +
         20 * (table.census.sets() + table.board.cluster.partitions.size());
}

}  // namespace

Leader::Leader(EventLoop& loop, const Options& options)
    : scene_(loop, options), observer_(loop, scene_, evictor_), books_(loop, scene_, observer_) {}

Leader::~Leader() {
  if (ready()) scene_.history.commit(scene_);
}

void Leader::wake_at(std::optional<Time> time) {
  if (time) wake_ = std::min(*time, wake_.value_or(*time));
}

void Leader::run_agenda() {
  while (!scene_.agenda.empty() && scene_.agenda.begin()->first <= scene_.now)
    scene_.agenda.extract(scene_.agenda.begin()).mapped()();
}

void Leader::take_news() {
  Roster& roster = scene_.roster;
  wake_at(roster.sort(scene_.world, scene_.now));
  const World::News news = std::exchange(scene_.world.news, {});
  scene_.stale |= news.layout || news.queues;
  if (news.spaces) releaser_.review();
  releaser_.release();
  if (!ready()) return;
  // The rebuilding that follows is a turnover.
  if (news.layout) scene_.nodes_changed_in = scene_.turnover + 1;
  scene_.stale |= (news.spaces && scene_.table->census.reads_namespace_labels()) ||
                  clutter_of(*scene_.table) > clutter_limit_;
  if (news.storage) ++scene_.version;
  if (!news.storage) return;
  const auto waits_on_volumes = [](const Member* member) {
    return !member->placed() && !member->pod->volume_claims.empty();
  };
  for (const auto& [id, gang] : roster.gangs()) {
    if (std::ranges::any_of(gang.members, waits_on_volumes)) roster.dirty.insert(id);
  }
}

void Leader::rebuild() {
  const bool first = !ready();
  std::vector<QueueReport> use;
  Legacy legacy;
  if (first) {
    scene_.history.recall(scene_);
    scene_.roster.open();
    scene_.world.shadowing = scene_.options->shadow;
    scene_.began = scene_.now;
  } else {
    use = queue_reports(scene_.board().state(), scene_.now);
    legacy = scene_.board().legacy();
  }
  for (auto& [id, gang] : scene_.roster.gangs()) {
    gang.application.reset();
    gang.unread = true;
    scene_.roster.dirty.insert(id);
  }
  scene_.roster.departed.clear();
  const std::unique_ptr<Table> last = std::move(scene_.table);
  scene_.table = std::make_unique<Table>(scene_.world, scene_.roster, legacy, scene_.now);
  scene_.stale = false;
  ++scene_.version;
  ++scene_.turnover;
  scene_.world.claims.mark_all_changed();
  steward_.begin();
  if (first) scene_.history.restore_recent_use(scene_.scheduler(), scene_.now);
  for (const QueueReport& queue : use) {
    if (queue.recent.any())
      scene_.scheduler().restore_recent_use(queue.name, queue.recent, scene_.now);
  }
  if (first) recover();
  sync();

  if (last) scene_.scheduler().inherit(last->board.state());
  clutter_limit_ = 2 * clutter_of(*scene_.table) + 20'000;
  // While nodes keep changing, this takes no more than a fifth of the time.
  const Time done = scene_.clock();
  next_rebuild_ = done + std::max(least_rest, (done - scene_.now) * 4);
}

// Gangs that a crash left half bound get their room before anyone else can, and evict nobody for
// it.
void Leader::recover() {
  scene_.options->note((scene_.options->shadow ? "shadowing. " : "scheduling. ") +
                       describe_hardware(scene_.board().cluster, LoneNode::cluster));
  const Config& config = scene_.world.queues.config();
  for (const std::string& line :
       budget_warnings(config.budgets, config.nodes, scene_.board().cluster))
    scene_.options->note(line);
  for (auto& [id, gang] : scene_.roster.gangs()) {
    Roster::read(gang, scene_.world);
    recall_outlook(gang);
    evictor_.resume(gang);
  }
  sync();
  core_wakes_ = scene_.now;
  decide(end_of_time);
  scene_.recovering = false;
  for (const auto& [id, gang] : scene_.roster.gangs()) {
    if (!std::ranges::all_of(gang.members, &Member::placed)) scene_.roster.dirty.insert(id);
  }
}

// All that is freed is told to the core, and to the journal, before any job asks for more.
void Leader::sync() {
  Roster& roster = scene_.roster;
  while (!roster.dirty.empty() || !roster.departed.empty() ||
         !scene_.world.claims.changed.empty()) {
    clear_seats(scene_);
    const std::set<JobId> dirty = std::exchange(roster.dirty, {});
    if (!dirty.empty() && *dirty.begin() < first_foreign_id) reporter_.stir();
    for (const JobId id : dirty) {
      Gang* gang = roster.gang(id);
      if (gang == nullptr) continue;
      Roster::read(*gang, scene_.world);
      track_run(scene_, *gang);
      Roster::read(*gang, scene_.world);
      track_work(scene_, *gang);
      seat_gang(scene_, *gang);
      follow(scene_, *gang, evictor_);
    }
    scene_.table->devices.refresh();
    for (const JobId id : dirty) {
      Gang* gang = roster.gang(id);
      if (gang == nullptr || gang->foreign || roster.dirty.contains(id)) continue;
      if (scene_.recovering && std::ranges::none_of(gang->members, &Member::staying)) continue;
      apply(scene_, *gang);
      watch_max_wait(scene_, *gang);
      if (gang->fickle) fickle_.insert(id);
    }
  }
}

void Leader::decide(Time until) {
  scene_.spare = false;
  while (!scene_.stale) {
    // Where pods have rules about other pods, each start changes what the next may do.
    const bool delicate = scene_.table->nodes.refresh();
    if (core_wakes_.value_or(end_of_time) > scene_.now && !scene_.board().state().changes.any() &&
        decided_on_ == scene_.version) {
      if (scene_.yielding.empty() || scene_.recovering) return;
      scene_.spare = true;
      scene_.roster.dirty.merge(std::exchange(scene_.yielding, {}));
      sync();
      continue;
    }
    decided_on_ = scene_.version;
    const Plan plan =
        delicate ? scene_.scheduler().decide(scene_.now, 1) : scene_.scheduler().decide(scene_.now);
    core_wakes_ = plan.wake_at;
    steward_.follow(plan);
    conductor_.carry_out(plan);
    sync();
    // It may have begun to hold, or to claim what is emptying.
    reporter_.stir();
    if (scene_.clock() >= until) break;
  }
  wake_at(scene_.now);
}

void Leader::mind_fickle_jobs() {
  if (fickle_.empty() || fickle_version_ == scene_.version) return;
  if (scene_.now < next_fickle_) {
    wake_at(next_fickle_);
    return;
  }
  const Time began = scene_.clock();
  scene_.roster.dirty.merge(fickle_);
  fickle_.clear();
  sync();
  fickle_version_ = scene_.version;
  const Time done = scene_.clock();
  next_fickle_ = done + std::max(least_rest, (done - began) * 10);
  wake_at(scene_.now);
}

void Leader::mind_journal() {
  if (!scene_.history.has_unsaved()) return;
  if (scene_.now < next_commit_) {
    wake_at(next_commit_);
    return;
  }
  scene_.history.commit(scene_);
  next_commit_ = scene_.clock() + between_commits;
}

std::optional<std::int64_t> Leader::settle() {
  scene_.now = scene_.clock();
  wake_.reset();
  if (std::string trouble = scene_.world.trouble(); trouble != trouble_) {
    scene_.options->note(trouble.empty() ? "all watches are up to date again" : trouble);
    trouble_ = std::move(trouble);
  }
  if (!scene_.world.synced()) return std::nullopt;
  run_agenda();
  take_news();
  if (scene_.stale && scene_.now >= next_rebuild_) rebuild();
  if (!scene_.stale) wake_at(observer_.tend());
  if (!scene_.stale) sync();
  if (!scene_.stale) {
    // One that waits for its volumes may also have lost a pod, or its place.
    if (std::exchange(reviewed_on_, scene_.version) != scene_.version) launcher_.review();
    steward_.clear_out();
    sync();
    decide(scene_.clock() + time_slice);
  }
  if (!scene_.stale) mind_fickle_jobs();
  if (scene_.stale) {
    wake_at(next_rebuild_);
  } else {
    wake_at(core_wakes_);
    wake_at(reporter_.report());
    wake_at(books_.tend());
  }
  mind_journal();
  if (!scene_.agenda.empty()) wake_at(scene_.agenda.begin()->first);
  return wake_ ? std::optional(std::max<std::int64_t>((*wake_ - scene_.clock()).value, 0))
               : std::nullopt;
}

}  // namespace allot::kube
