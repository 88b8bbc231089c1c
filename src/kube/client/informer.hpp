#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "kube/base/field.hpp"
#include "kube/client/client.hpp"
#include "os/timer.hpp"

namespace allot::kube {

// Keeps its owner told of all objects of one kind: a paged list, then a watch, for as long as it
// lives. After a gap it lists again, and reports what went meanwhile.
class Informer {
 public:
  struct Source {
    std::string path;  // "/apis/batch/v1/jobs", without a query
    bool only_metadata = false;
    // The kind may be unknown to the cluster, or forbidden. It then has no objects, and is looked
    // for again now and then.
    bool optional = false;
  };
  // Neither may destroy the informer. Objects come without their `managedFields`.
  struct Handlers {
    std::function<void(Field object)> put;
    // `last` is absent if the deletion itself was not seen. Within one list, all that went is
    // reported after all that is there.
    std::function<void(const std::string& uid, Field last)> drop;
  };

  Informer(EventLoop& loop, Client& client, Source source, Handlers handlers);
  Informer(const Informer&) = delete;
  Informer& operator=(const Informer&) = delete;
  ~Informer() = default;

  // Whether a list is complete and no later one is half read. A broken watch does not change it.
  bool synced() const { return synced_; }
  // Whether the cluster serves this kind to allot.
  bool served() const { return served_; }
  // Why it is not up to date; empty if it is.
  const std::string& trouble() const { return trouble_; }
  // There is cause to think that an unserved kind has appeared. At most one look a second.
  void look_again();

 private:
  void resume();
  void list(const std::string& continuation);
  void on_page(const Reply& reply);
  void on_check(const Reply& reply);
  void watch();
  void on_bytes(std::string_view bytes);
  void on_event(std::string_view line);
  void on_watch_end(const Reply& reply, bool in_time);
  void on_refusal(const Reply& reply);
  void put(Field object);
  void drop_unlisted();
  void pause(std::string trouble);

  Client* client_;
  Source source_;
  Handlers handlers_;
  std::unordered_map<std::string, int> listed_in_;  // by uid: the last list that had it
  int lists_ = 0;
  std::string version_;  // from which to watch; empty if a list is needed
  std::string unread_;   // the start of an event
  std::string trouble_;
  bool synced_ = false;
  bool served_ = false;
  bool looking_ = false;
  int failures_ = 0;
  std::int64_t looked_at_ms_ = 0;
  std::optional<std::int64_t> refused_since_ms_;
  Timer timer_;
  Client::Ticket ticket_;
};

}  // namespace allot::kube
