#pragma once

#include <map>
#include <optional>
#include <string>

#include "kube/base/meta.hpp"
#include "kube/objects/settings.hpp"
#include "spec/config.hpp"

namespace allot::kube {

// The queues of the configuration file and of Queue objects, as one configuration. A bad object
// spoils no other queue, and a bad edit leaves its queue as it was.
class QueueBook {
 public:
  struct Object {
    Meta meta;
    std::string spec;  // as JSON
    std::string status;
    std::optional<Value> accepted;  // its latest spec that was valid
    std::string fault;
  };

  explicit QueueBook(const Settings& settings) : document_(settings.document) {}

  // These return whether a spec has come, gone or changed.
  bool put(Field object);
  bool drop(const std::string& uid) { return objects_.erase(uid) > 0; }

  // Works out `config` and `rules` for this hardware. Throws InputError if the file itself is at
  // fault, and has never been valid.
  void settle(const Cluster& cluster);

  const Config& config() const { return config_; }
  const Rules& rules() const { return rules_; }
  // The configuration, with the queues of the valid objects among its own.
  const Value& merged() const { return merged_; }
  std::map<std::string, Object>& objects() { return objects_; }  // by uid
  // What is wrong with the object of that name, if that keeps it from being a queue.
  std::string fault_of(const std::string& name) const;

 private:
  // Returns what is wrong, or else makes it the configuration.
  std::string adopt(const std::vector<Value>& queues, const Cluster& cluster);
  void adopt_one_by_one(std::vector<Value> queues, std::vector<Object*> objects,
                        const Cluster& cluster);

  Value document_;
  std::map<std::string, Object> objects_;
  Value merged_;
  Config config_;
  Rules rules_;
  bool settled_ = false;
};

}  // namespace allot::kube
