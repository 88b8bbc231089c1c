#pragma once

#include <map>
#include <set>

#include "api/client.hpp"
#include "cli/command.hpp"

namespace allot {

// --job, --node and --queue of `allot events`. Most of a job's events name neither its queue nor
// its nodes, so it follows each job, and asks the server about those whose beginning it missed.
class EventFilter {
 public:
  EventFilter(const Client& client, const Arguments& arguments);

  // What the server can see to itself: "job=12&", "from=...&" for an array, or nothing.
  const std::string& query() const { return query_; }
  // To be given every event, in order.
  bool passes(const Json& event);

 private:
  struct Whereabouts {
    std::string queue;
    bool on_node = false;
  };

  void choose_job(const Json& job, const Arguments& arguments);
  bool is_of_array(const Json& event);
  Whereabouts& job_of(const Json& event);
  bool follow(Whereabouts& job, const Json& event) const;
  bool has_node(const Json& replicas) const;

  const Client* client_;
  std::string query_;
  std::optional<std::string> name_;
  std::optional<std::int64_t> array_;
  std::map<std::int64_t, bool> tasks_;  // by id, whether a job is one of the array's
  std::optional<std::string> node_;
  std::set<std::string> queues_;  // with those below it
  std::map<std::int64_t, Whereabouts> jobs_;
};

}  // namespace allot
