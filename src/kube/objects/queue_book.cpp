#include "kube/objects/queue_book.hpp"

#include <algorithm>

#include "spec/document.hpp"

namespace allot::kube {
namespace {

void forget_origins(Value& value) {
  value.origin = {};
  for (Value& item : value.items) forget_origins(item);
}

// As an entry of a configuration's `queues`.
Value entry_of(const QueueBook::Object& object) {
  Value entry{Value::Kind::map, "queues"};
  try {
    if (!object.spec.empty()) entry = parse_yaml(object.spec, "spec");
  } catch (const InputError& error) {
    entry.items = {{Value::Kind::text, error.what()}};  // reported as an unknown key
  }
  forget_origins(entry);
  entry.key = "queues";
  std::erase_if(entry.items, [](const Value& item) { return item.key == "name"; });
  entry.items.insert(entry.items.begin(), {Value::Kind::text, "name", object.meta.name});
  return entry;
}

bool has_name(const Value& entry, const std::string& name) {
  const Value* own = entry.find("name");
  return own != nullptr && own->text == name;
}

}  // namespace

bool QueueBook::put(Field object) {
  Meta meta = read_meta(object);
  const auto [entry, added] = objects_.try_emplace(meta.uid);
  Object& known = entry->second;
  known.meta = std::move(meta);
  known.status = object["status"].dump();
  std::string spec = object["spec"].dump();
  const bool changed = added || spec != known.spec;
  known.spec = std::move(spec);
  return changed;
}

std::string QueueBook::adopt(const std::vector<Value>& queues, const Cluster& cluster) {
  Value document = document_;
  std::erase_if(document.items, [](const Value& item) { return item.key == "queues"; });
  if (!queues.empty()) document.items.push_back({Value::Kind::list, "queues", "", queues});
  try {
    Config config = read_config(document, Driver::kubernetes);
    rules_ = compile_rules(config, cluster);
    config_ = std::move(config);
    merged_ = std::move(document);
    return "";
  } catch (const InputError& error) {
    return error.what();
  }
}

// A child may be older than its parent, so those that fail are tried again while any succeeds.
void QueueBook::adopt_one_by_one(std::vector<Value> queues, std::vector<Object*> objects,
                                 const Cluster& cluster) {
  const auto add = [&](Value entry) {
    queues.push_back(std::move(entry));
    std::string fault = adopt(queues, cluster);
    if (!fault.empty()) queues.pop_back();
    return fault;
  };
  // What was valid goes first, so that the fault is the edit's and not a bystander's.
  std::vector<Object*> known = objects;
  const auto keeps = [&](Object* object) {
    return object->accepted && add(*object->accepted).empty();
  };
  while (std::erase_if(known, keeps) > 0) continue;
  for (Object* object : known) object->accepted.reset();

  const auto takes = [&](Object* object) {
    const std::vector<Value> before = queues;
    if (object->accepted)
      std::erase_if(queues, [&](const Value& entry) { return has_name(entry, object->meta.name); });
    object->fault = add(entry_of(*object));
    if (!object->fault.empty()) queues = before;
    if (object->fault.empty()) object->accepted = queues.back();
    return object->fault.empty();
  };
  while (std::erase_if(objects, takes) > 0) continue;
}

void QueueBook::settle(const Cluster& cluster) {
  const Value* listed = document_.find("queues");
  const std::vector<Value> own = listed ? listed->as_list() : std::vector<Value>();
  std::vector<Object*> objects;
  for (auto& [uid, object] : objects_) {
    const auto is_namesake = [&, &name = object.meta.name](const Value& entry) {
      return has_name(entry, name);
    };
    const bool taken = std::ranges::any_of(own, is_namesake);
    object.fault = taken ? "the configuration file has a queue of this name" : "";
    if (!taken) objects.push_back(&object);
  }
  std::ranges::sort(objects, {}, [](const Object* object) {
    return std::tie(object->meta.created, object->meta.name);
  });
  std::vector<Value> all = own;
  for (const Object* object : objects) all.push_back(entry_of(*object));
  if (adopt(all, cluster).empty()) {
    for (std::size_t index = 0; index < objects.size(); ++index)
      objects[index]->accepted = all[own.size() + index];
  } else if (const std::string fault = adopt(own, cluster); fault.empty()) {
    adopt_one_by_one(own, objects, cluster);
  } else if (settled_) {
    // New hardware has made the file's models ambiguous. Its GPUs then count as none of them.
    for (Filter& model : rules_.models) model.allowed.resize(cluster.kinds.size());
    compile_site(config_, cluster, rules_);
  } else {
    throw InputError(fault);
  }
  settled_ = true;
}

std::string QueueBook::fault_of(const std::string& name) const {
  if (config_.queues.find(name) != nullptr) return "";
  for (const auto& [uid, object] : objects_) {
    if (object.meta.name == name) return object.fault;
  }
  return "";
}

}  // namespace allot::kube
