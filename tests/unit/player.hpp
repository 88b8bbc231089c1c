#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/scheduler.hpp"
#include "unit/script.hpp"

namespace allot {

// Drives a scheduler by a script, answers its plans, and audits it. A copy has a copy of the
// scheduler.
class Player {
 public:
  // When to audit: after every decision, or only once nothing is left to wake for.
  enum class Audits { always, at_rest };

  // The script must outlive it.
  Player(const Script& script, Audits audits);

  // Goes through the next instant at which anything is due. Returns false if there is none, or
  // there is a fault.
  bool step();
  // Steps until the scheduler is at rest. Returns the first fault, or an empty string.
  const std::string& finish();
  // Carries out a cue at once. The scheduler decides in the next step.
  void improvise(const Cue& cue);

  const Scheduler& scheduler() const { return scheduler_; }
  // Every call and every plan so far, one to a line.
  const std::string& transcript() const { return transcript_; }

 private:
  // What the driver knows of a job.
  struct Actor {
    Millis answer_time;
    int failing_starts = 0;
    bool ending = false;  // once it has stopped
    Time answer_at = end_of_time;
  };

  void perform(const Cue& cue);
  void perform_on_job(const Cue& cue);
  void submit(const Cue& cue);
  void end(JobId id);
  void await_answer(JobId id);
  void answer(JobId id);
  void give_due_answers();
  bool follow(const Plan& plan);
  void decide();
  void note(const std::string& line);
  void note_holds();

  const Script* script_;
  Audits audits_;
  Scheduler scheduler_;
  std::map<JobId, Actor> actors_;
  std::size_t next_cue_ = 0;
  Time now_;
  Time wake_at_ = end_of_time;
  int late_instants_ = 0;  // since the last cue
  std::string holds_;
  std::string transcript_;
  std::string fault_;
};

// The script without every cue that its kind of fault can do without.
Script shortened(Script script, Player::Audits audits);

}  // namespace allot
