#include "kube/driver/books.hpp"

#include <utility>

#include "core/tenure.hpp"

namespace allot::kube {
namespace {

constexpr Millis least_books_rest{1000};
// Idleness and holds can change with no event.
constexpr Millis longest_rest{30'000};
// How long the journal may be silent, so that a later leader can tell a gap from a quiet time.
constexpr Millis longest_silence{300'000};
constexpr Millis commit_lag{600};

const char* why_closed_at(const Scene& scene, const Target& gpu) {
  const std::vector<Taint>& taints = scene.board().taints(gpu.node);
  if (const auto taint = std::ranges::find_if(taints, is_outage); taint != taints.end())
    return taint->outage();
  const Tenure* tenure = tenure_of(scene.board().state(), gpu.node);
  if (tenure != nullptr && tenure->withdrawn) return "withdrawn";
  return tenure != nullptr && tenure->closed ? "hours" : "failed";
}

}  // namespace

Books::Books(EventLoop& loop, Scene& scene, Observer& observer)
    : loop_(&loop), scene_(&scene), observer_(&observer) {
  Store& store = scene.history.store();
  try {
    const Time last = store.last_event_time();
    if (scene.clock() - store.origin() - last > longest_silence * 2)
      keeper_.emplace(loop, store, commit_lag).note_gap(last);
  } catch (const std::runtime_error&) {
    keeper_.reset();  // `History` tells of a journal that cannot be written
  }
}

Time Books::journal_time() const { return scene_->history.journal_time(scene_->now); }

Use Books::use_of(JobId job) const {
  if (scene_->board().state().job(job).stage == Stage::leaving) return Use::idle;
  const Gang* gang = scene_->roster.gang(gang_id(job));
  if (gang == nullptr) return Use::idle;  // a claim without a pod
  if (!gang->foreign && !gang->career.was_ready) return Use::starting;
  return observer_->is_idle(gang->id) ? Use::idle : Use::busy;
}

Accounts Books::draw_up() const {
  const auto tenancy = [this](JobId job) {
    const State& state = scene_->board().state();
    const Gang* gang = scene_->roster.gang(gang_id(job));
    return Tenancy{use_of(job), gang ? std::string_view(gang->space) : foreign_queue,
                   state.tree()[state.job(job).queue].name};
  };
  const auto why_closed = [this](const Target& gpu) { return why_closed_at(*scene_, gpu); };
  return allot::draw_up({&scene_->scheduler(), scene_->now, tenancy, why_closed});
}

Tariff Books::tariff() const {
  return tariff_of(scene_->world.queues.config().accounting, scene_->board().state().rules,
                   scene_->board().cluster);
}

void Books::write(bool for_report) {
  Store& store = scene_->history.store();
  const Time began = scene_->clock();
  const Time now = journal_time();
  const std::int64_t lines = store.appended();
  try {
    if (!keeper_) keeper_.emplace(*loop_, store, commit_lag);
    // Lines may have gone with a failed commit, so nothing is known since the last that was stored.
    if (std::exchange(losses_, scene_->history.losses()) != scene_->history.losses())
      keeper_->note_gap(store.last_event_time());
    keeper_->note(draw_up(), tariff(), now);
    if (keeper_->wants_readings(now, for_report))
      keeper_->note_readings(observer_->take_metered(), now);
    if (now - store.last_event_time() > longest_silence) keeper_->note_no_change(now);
  } catch (const std::runtime_error&) {
    // A new keeper begins with all nodes.
    keeper_.reset();
  }
  if (for_report || store.appended() != lines) scene_->history.commit(*scene_);
  seen_ = {scene_->version, store.appended()};
  written_at_ = scene_->clock();
  rest_until_ = written_at_ + std::max(least_books_rest, (written_at_ - began) * 50);
}

std::optional<Time> Books::tend() {
  Store& store = scene_->history.store();
  const auto due = [&] {
    const bool changed = seen_ != std::pair(scene_->version, store.appended());
    return changed ? rest_until_ : std::max(rest_until_, written_at_ + longest_rest);
  };
  if (scene_->now >= due()) write(false);
  try {
    if (keeper_ &&
        keeper_->tend(journal_time(), scene_->world.queues.config().accounting.retention))
      scene_->history.commit(*scene_);
  } catch (const std::runtime_error&) {
    keeper_.reset();
  }
  return due();
}

ReportBasis Books::prepare_report() {
  if (!scene_->stale) write(true);
  return {{scene_->history.store().origin()}, journal_time(), tariff()};
}

}  // namespace allot::kube
