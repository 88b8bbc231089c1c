#pragma once

#include <map>
#include <string>
#include <vector>

#include "sim/deferrals.hpp"
#include "sim/simulator.hpp"
#include "spec/question.hpp"

namespace allot {

// Reads "big@1h30m". The name may itself have an `@`.
Inquiry read_inquiry(const Value& value, const Scenario& scenario);

// Answers a replay's inquiries as their times come.
class Inquiries {
 public:
  // What the scheduler knows a job as. A service has that only while it asks for replicas.
  using Asking = std::function<std::optional<JobId>(std::size_t job)>;

  Inquiries(const Scenario& scenario, const ReplayOptions& options);

  bool concern(std::size_t job) const { return stories_.contains(job); }
  // Told of each event of a job that they concern.
  void hear(std::size_t job, const std::string& event, const Json& fields, Time now);
  bool any_before(Time time) const;
  // Answers those about earlier instants. Nothing must have happened since the first of them.
  void answer_before(Time time, Question question, const std::vector<Outcome>& outcomes,
                     const Asking& asking, const Deferrals& deferrals);

 private:
  struct Taking {
    Time at;
    std::string beneficiary;
    std::string rule;
    std::string message;
  };
  struct Story {
    std::optional<Taking> last_eviction;
    std::string ending;
  };

  Json answer(const Question& question, std::size_t job, std::optional<JobId> id,
              const Outcome& outcome) const;
  std::string reason_of(const Question& question, std::size_t job, const Outcome& outcome) const;

  const Scenario* scenario_;
  const ReplayOptions* options_;
  std::multimap<Time, std::size_t> pending_;  // indexes into the inquiries
  std::map<std::size_t, Story> stories_;      // by job
};

}  // namespace allot
