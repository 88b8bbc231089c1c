#include "kube/peers/reader.hpp"

#include <algorithm>

#include "spec/text.hpp"

namespace allot::kube {

const std::string& PeerReader::mark(const std::string& key) const {
  for (const Labels* marks : {&pod->meta.annotations, &pod->meta.labels, &lineage->annotations}) {
    if (const auto found = marks->find(key); found != marks->end()) return found->second;
  }
  return value_of(lineage->labels, key);
}

std::optional<int> PeerReader::number(const std::string& key, int least) {
  const std::string& text = mark(key);
  if (text.empty()) return std::nullopt;
  const std::optional<std::int64_t> value = parse_integer(text);
  if (value && *value >= least && *value <= INT32_MAX) return static_cast<int>(*value);
  hinder(reasons::invalid, key + ": " + in_quotes(text) + " is not a whole number of at least " +
                               std::to_string(least));
  return std::nullopt;
}

Field PeerReader::find_own(PeerKind kind, const std::string& name) const {
  return catalog->find(kind, pod->meta.space + "/" + name);
}

void PeerReader::set(const char* key, const std::string& text) {
  if (!text.empty()) reading.keys.emplace(key, text);
}

void PeerReader::add_selector(const std::string& label, const std::string& value) {
  std::string& selector = reading.keys["selector"];
  selector += (selector.empty() ? "" : ",") + label + "=" + value;
}

void PeerReader::set_priority(std::int64_t priority) {
  if (reading.priority) return;
  reading.priority = static_cast<int>(std::clamp<std::int64_t>(priority, -INT32_MAX, INT32_MAX));
}

void PeerReader::set_priority_of(PeerKind kind, const std::string& name) {
  if (name.empty()) return;
  if (const Field found = catalog->find(kind, name); found.present()) {
    set_priority(found["value"].integer());
  } else {
    const std::string sort = kind == PeerKind::workload_priority ? "Workload" : "";
    lack(reasons::invalid, sort + "PriorityClass " + in_quotes(name));
  }
}

// With nothing to do together, pods are best placed and evicted one by one.
void PeerReader::join(const std::string& key, const std::string& name, int least) {
  if (reading.gang) return;
  Lineage::Gang& gang = reading.gang.emplace(Lineage::Gang{});
  if (least <= 1 && !reading.keys.contains("within") && !reading.keys.contains("prefer_within"))
    return;
  const PeerCatalog::Job* job = catalog->job(pod->meta.owner.uid);
  const Lineage::Gang own = lineage->gang.value_or(Lineage::Gang{});
  least = std::clamp(least, 1, most_pods);
  gang = {key, name, std::max({least, job ? job->at_once : 0, own.replicas + own.ended}), least,
          std::max(job ? job->succeeded : 0, own.ended)};
}

void PeerReader::join_group(const std::string& name, int least) {
  join("group " + pod->meta.space + "/" + name, name, least);
}

void PeerReader::join_siblings(int least) {
  const Reference& owner = pod->meta.owner;
  if (const std::optional<Lineage::Gang>& own = lineage->gang) {
    join(own->key, own->name, least);
  } else if (!owner.uid.empty()) {
    join("owner " + owner.uid, owner.name, least);
  } else if (least > 1) {
    hinder(reasons::invalid,
           "it asks for a gang of " + count_of(least, "pod") + ", but has no PodGroup or owner");
  }
}

Field PeerReader::find_group(PeerKind kind, const std::string& name) {
  const Field group = find_own(kind, name);
  if (!group.present()) {
    lack(reasons::gang, "PodGroup " + in_quotes(name));
    // So that it is the same job once that has come.
    if (!reading.gang) reading.gang = {"group " + pod->meta.space + "/" + name, name, 1, 1};
  }
  return group["spec"];
}

void PeerReader::hinder(const char* reason, const std::string& message) {
  if (!reading.fault.any()) reading.fault = {reason, message};
}

void PeerReader::lack(const char* reason, const std::string& what) {
  reading.lacks_an_object = true;
  hinder(reason, "its " + what + " does not exist");
}

void PeerReader::refuse(const std::string& what, const std::string& advice) {
  hinder(reasons::unsupported, what + " is not supported; " + advice);
}

void PeerReader::refuse_marks(std::initializer_list<const char*> keys, const std::string& advice) {
  for (const char* key : keys) {
    if (!mark(key).empty()) refuse(key, advice);
  }
}

}  // namespace allot::kube
