#include "spec/queues.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "spec/footprint.hpp"
#include "spec/limits.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

using Names = std::vector<std::string>;

std::string choices(Names names) { return join_at_most(std::move(names), 12); }

// The entries of `queues`, which may come in any order, and how they hang together.
class Listing {
 public:
  explicit Listing(const Value& list) : entries_(&list.as_list()) {
    if (entries_->size() > limits::queues)
      list.fail(fmt::format("has more than the limit of {} queues", limits::queues));
    for (const Value& entry : *entries_) add_name(entry);
    children_.resize(names_.size() + 1);
    for (const Value& entry : *entries_) {
      const std::size_t child = parents_.size();
      children_[parents_.emplace_back(parent_of(entry))].push_back(child);
    }
    for (std::size_t queue = 0; queue < names_.size(); ++queue) check_ancestors(queue);
  }

  // Stands for the parent of the queues that have none.
  std::size_t top() const { return names_.size(); }
  const Value& entry(std::size_t queue) const { return (*entries_)[queue]; }
  const std::vector<std::size_t>& children(std::size_t queue) const { return children_[queue]; }

 private:
  void add_name(const Value& entry) {
    // By its spelling, the nearest key would be `groups`.
    if (const Value* gpus = entry.find("gpus")) gpus->fail_unknown({"quota"});
    entry.check_keys({"name", "parent", "quota", "limit", "lend", "weight", "turn", "defaults",
                      "max", "users", "groups", "namespaces"});
    const Value* name = entry.find("name");
    if (name == nullptr) entry.fail("gives a queue no name");
    const auto [first, added] = indexes_.emplace(read_name(*name), names_.size());
    if (!added) {
      name->fail(fmt::format("is also the name of the queue on line {}",
                             (*entries_)[first->second].origin.line));
    }
    names_.push_back(first->first);
  }

  std::size_t parent_of(const Value& entry) const {
    const Value* parent = stated(entry, "parent");
    if (parent == nullptr) return top();
    const auto found = indexes_.find(read_name(*parent));
    if (found != indexes_.end()) return found->second;
    Names others = names_;
    std::erase(others, names_[parents_.size()]);
    parent->fail(others.empty() ? "is not a queue"
                                : "is not a queue; " + suggestion(parent->text, others));
  }

  void check_ancestors(std::size_t queue) const {
    std::vector<std::size_t> path;
    for (; queue != top(); queue = parents_[queue]) {
      if (const auto again = std::ranges::find(path, queue); again != path.end()) {
        std::string cycle;
        for (auto step = again; step != path.end(); ++step) cycle += names_[*step] + " -> ";
        entry(queue).find("parent")->fail("makes a cycle of parents: " +
                                          printable(cycle + names_[queue]));
      }
      path.push_back(queue);
      if (path.size() > limits::queue_depth) {
        entry(path[0]).find("parent")->fail(fmt::format(
            "makes a cycle, or nests queues deeper than the limit of {}", limits::queue_depth));
      }
    }
  }

  const std::vector<Value>* entries_;
  Names names_;
  std::map<std::string, std::size_t> indexes_;
  std::vector<std::size_t> parents_;
  std::vector<std::vector<std::size_t>> children_;
};

void check_people(const Value& entry, const People& people, Driver driver) {
  for (const std::string_view key : {"users", "groups", "namespaces"}) {
    const Value* list = entry.find(key);
    if (list == nullptr) continue;
    // Taking the last name off a list must not open the queue to all.
    if (people.empty()) list->fail("lists nobody; to open the queue to all, leave it out");
    if (key == "namespaces" && driver == Driver::server)
      list->fail("has a meaning only on Kubernetes");
    if (key != "namespaces" && driver == Driver::kubernetes)
      list->fail("cannot be enforced on Kubernetes, where a pod has no user; use namespaces");
  }
}

// Where a map's `defaults` sets what a `max` for this key bounds.
const Value* default_for(const Value& map, const std::string& key) {
  const Value* defaults = map.find("defaults");
  if (defaults == nullptr) return nullptr;
  if (const Value* value = stated(*defaults, key)) return value;
  for (const char* other : {"gpu_memory", "mig"}) {
    if (key == "gpus" && stated(*defaults, other)) return defaults->find(other);
  }
  const bool of_roles =
      stated(*defaults, "roles") != nullptr && key != "stop_grace" && key != "priority";
  return of_roles ? defaults->find("roles") : nullptr;
}

}  // namespace

QueueConfigs::QueueConfigs(const Value& document, const JobSpec& defaults, Driver driver) {
  const Value* list = document.find("queues");
  if (list == nullptr) return;
  const Listing listing(*list);
  Footprint footprint("the defaults of all queues", 256);
  const auto add_children = [&](const auto& self, std::size_t of,
                                std::optional<std::size_t> parent) -> void {
    for (const std::size_t child : listing.children(of)) {
      add(listing.entry(child), parent, defaults, driver);
      footprint.add(footprint_of(queues_.back().defaults), listing.entry(child).origin);
      self(self, child, queues_.size() - 1);
    }
  };
  add_children(add_children, listing.top(), std::nullopt);
  for (QueueConfig& queue : queues_) {
    if (!queue.has_children) fit_defaults(queue, document);
  }
}

void QueueConfigs::add(const Value& entry, std::optional<std::size_t> parent,
                       const JobSpec& defaults, Driver driver) {
  QueueConfig queue{entry, read_name(*entry.find("name")), parent};
  if (parent) {
    QueueConfig& above = queues_[*parent];
    above.has_children = true;
    queue.turn = above.turn;
    queue.maxima = above.maxima;
  }
  queue.defaults = parent ? queues_[*parent].defaults : defaults;
  if (const Value* weight = stated(entry, "weight")) queue.weight = read_thousandths(*weight);
  if (const Value* turn = stated(entry, "turn")) {
    queue.turn = read_optional_duration(*turn);
    if (queue.turn == Millis{}) turn->fail("must be above zero; for no turns use none");
  }
  if (const Value* own = entry.find("defaults")) {
    if (const Value* other = stated(*own, "queue"))
      other->fail("can be a default only at the top, not in a queue");
    queue.defaults = read_defaults(*own, std::move(queue.defaults), driver);
  }
  if (const Value* max = entry.find("max")) read_maxima(*max, queue.name, queue.maxima);
  queue.people = read_people(entry);
  check_people(entry, queue.people, driver);
  indexes_[queue.name] = queues_.size();
  queues_.push_back(std::move(queue));
}

// A default that was written above a maximum is a fault. One of allot's own is lowered to it.
void QueueConfigs::fit_defaults(QueueConfig& queue, const Value& document) const {
  for (const Maximum& maximum : queue.maxima) {
    if (!maximum.exceeded_by(queue.defaults)) continue;
    const std::string& key = maximum.value.key;
    const Value* written = default_for(queue.entry, key);
    for (auto above = queue.parent; above && written == nullptr; above = queues_[*above].parent)
      written = default_for(queues_[*above].entry, key);
    if (written == nullptr) written = default_for(document, key);
    if (written) {
      written->fail(fmt::format("is a default of queue {}, but is above the max for {}: {}",
                                in_quotes(queue.name), key, maximum.rule()));
    }
    find_job_key(key)->read(maximum.value, queue.defaults);
  }
}

const QueueConfig* QueueConfigs::find(const std::string& name) const {
  const auto found = indexes_.find(name);
  return found == indexes_.end() ? nullptr : &queues_[found->second];
}

const QueueConfig& QueueConfigs::named(const Value& name) const {
  if (const QueueConfig* queue = find(read_name(name))) return *queue;
  Names names(queues_.size());
  std::ranges::transform(queues_, names.begin(), &QueueConfig::name);
  name.fail("is not a queue; " + suggestion(name.text, names));
}

const QueueConfig& QueueConfigs::for_jobs(const Value& name) const {
  const QueueConfig& queue = named(name);
  if (queue.has_children)
    name.fail("has children, so it takes no jobs; choose from " + choices(leaves(&queue)));
  return queue;
}

void QueueConfigs::check_open(const QueueConfig& queue, const Person& person,
                              const Origin& origin) const {
  const QueueConfig* closed = person.admin ? nullptr : barrier(queue, person);
  if (closed == nullptr) return;
  throw Forbidden(fmt::format(
      "{}{} may not use queue {}: {} is for {}", origin.prefix(), person.words(),
      in_quotes(queue.name), closed == &queue ? "it" : in_quotes(closed->name) + ", above it,",
      person.is_namespace ? "other namespaces" : closed->people.describe()));
}

const QueueConfig& QueueConfigs::for_person(const Person& person, const std::string& usual,
                                            const Origin& origin) const {
  const auto is_open = [&](const std::string& name) {
    const QueueConfig* queue = find(name);
    return queue != nullptr && !queue->has_children && barrier(*queue, person) == nullptr;
  };
  for (const std::string* name : {&usual, &person.name}) {
    if (is_open(*name)) return *find(*name);
  }
  Names names = leaves();
  std::erase_if(names, std::not_fn(is_open));
  if (names.empty() && person.admin) names = usual.empty() ? leaves() : Names{usual};
  if (names.size() == 1) return *find(names[0]);
  if (names.empty()) {
    throw Forbidden(fmt::format("{}{} may use no queue: each is for other {}", origin.prefix(),
                                person.words(),
                                person.is_namespace ? "`namespaces`" : "`users` or `groups`"));
  }
  throw InputError(fmt::format(
      "{}the job names no queue, and {} has none of {} own; choose from {}", origin.prefix(),
      person.words(), person.is_namespace ? "its" : "their", choices(names)));
}

const QueueConfig* QueueConfigs::barrier(const QueueConfig& queue, const Person& person) const {
  if (!queue.people.empty() && !queue.people.include(person)) return &queue;
  return queue.parent ? barrier(queues_[*queue.parent], person) : nullptr;
}

Names QueueConfigs::leaves(const QueueConfig* top) const {
  Names names;
  const std::size_t first = top ? indexes_.at(top->name) + 1 : 0;
  for (std::size_t at = first; at < queues_.size(); ++at) {
    const QueueConfig& queue = queues_[at];
    if (top != nullptr && queue.parent < first - 1) break;
    if (!queue.has_children) names.push_back(queue.name);
  }
  return names;
}

}  // namespace allot
