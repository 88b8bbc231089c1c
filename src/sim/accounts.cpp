#include "sim/accounts.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace allot {
namespace {

constexpr std::int64_t micro_per_gpu = 1'000'000;

std::vector<ShapeId> only_in(const std::vector<ShapeId>& these,
                             const std::vector<ShapeId>& not_these) {
  std::vector<ShapeId> shapes;
  std::ranges::set_difference(these, not_these, std::back_inserter(shapes));
  return shapes;
}

}  // namespace

Accounts::Accounts(const Scheduler& scheduler) : scheduler_(&scheduler) {
  for (const Node& node : scheduler.ledger().cluster().nodes) {
    count(nodes_.emplace_back(NodeAccount{micro_per_gpu * std::ssize(node.gpus)}), +1);
  }
}

void Accounts::start(const Placement& placement) { book(placement, +1, starting_); }

void Accounts::become_ready(const Placement& placement) {
  for (const Replica& replica : placement) {
    starting_ -= amount_of(replica);
    busy_ += amount_of(replica);
  }
}

void Accounts::end(const Placement& placement, bool was_ready) {
  book(placement, -1, was_ready ? busy_ : starting_);
}

void Accounts::pass(Millis span) {
  if (!span.any()) return;
  follow_waiting_shapes();
  const auto seconds = [&](Micro rate) { return static_cast<double>(rate) * span.real() / 1e9; };
  totals_.busy += seconds(busy_);
  totals_.starting += seconds(starting_);
  totals_.free += seconds(free_);
  for (std::size_t cause = 0; cause < stranding_count; ++cause) {
    totals_.stranded.at(cause) += seconds(stranded_.at(cause));
  }
}

double Accounts::allocated_gpus() const {
  return static_cast<double>(busy_ + starting_) / micro_per_gpu;
}

Accounts::Micro Accounts::amount_of(const Replica& replica) const {
  if (replica.gpus.empty()) return 0;
  const Cluster& cluster = scheduler_->ledger().cluster();
  const GpuKind& kind = cluster.kinds[cluster.nodes[replica.node].gpus[replica.gpus[0]].kind];
  return replica.part.value * micro_per_gpu / kind.whole().value * std::ssize(replica.gpus);
}

void Accounts::book(const Placement& placement, int sign, Micro& rate) {
  for (const Replica& replica : placement) {
    NodeAccount& account = nodes_[replica.node];
    count(account, -1);
    account.free -= sign * amount_of(replica);
    count(account, +1);
    rate += sign * amount_of(replica);
    changed_.insert(replica.node);
  }
}

void Accounts::count(const NodeAccount& account, int sign) {
  const auto* first = std::ranges::find_if(account.causes, [](int shapes) { return shapes > 0; });
  const auto cause = static_cast<std::size_t>(first - account.causes.begin());
  (cause == stranding_count ? free_ : stranded_.at(cause)) += sign * account.free;
}

void Accounts::recount(NodeId node, const std::vector<ShapeId>& shapes, int sign) {
  for (const ShapeId shape : shapes) {
    const Stranding cause = stranding(scheduler_->ledger(), node, scheduler_->shapes()[shape]);
    nodes_[node].causes.at(static_cast<std::size_t>(cause)) += sign;
  }
}

// Whatever still waits after a decision can use nothing that is free, so all of that is stranded.
void Accounts::follow_waiting_shapes() {
  std::vector<ShapeId> waiting = scheduler_->waiting_shapes();
  std::erase_if(
      waiting, [&](ShapeId shape) { return scheduler_->shapes()[shape].shape().gpu_count() == 0; });
  const std::vector<ShapeId> came = only_in(waiting, waiting_);
  const std::vector<ShapeId> went = only_in(waiting_, waiting);
  waiting_ = std::move(waiting);

  // A full node's causes go stale, and are counted afresh when it next changes.
  for (NodeId node = 0; node < nodes_.size() && came.size() + went.size() > 0; ++node) {
    if (nodes_[node].free == 0 || changed_.contains(node)) continue;
    count(nodes_[node], -1);
    recount(node, came, +1);
    recount(node, went, -1);
    count(nodes_[node], +1);
  }
  for (const NodeId node : std::exchange(changed_, {})) {
    if (nodes_[node].free == 0) continue;
    count(nodes_[node], -1);
    nodes_[node].causes = {};
    recount(node, waiting_, +1);
    count(nodes_[node], +1);
  }
}

}  // namespace allot
