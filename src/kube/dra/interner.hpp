#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

namespace allot::kube {

// Gives everyone who asks with one key the same value, for as long as anyone keeps it.
template <class Value>
class Interner {
 public:
  template <class Make>
  std::shared_ptr<const Value> get(const std::string& key, Make make) {
    const std::lock_guard lock(mutex_);
    if (known_.size() >= sweep_at_) {
      std::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
      sweep_at_ = std::max(sweep_at_, 2 * known_.size());
    }
    std::weak_ptr<const Value>& entry = known_[key];
    std::shared_ptr<const Value> value = entry.lock();
    if (value == nullptr) entry = value = std::make_shared<const Value>(make());
    return value;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, std::weak_ptr<const Value>> known_;
  std::size_t sweep_at_ = 64;
};

}  // namespace allot::kube
