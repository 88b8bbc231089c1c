#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/confine/cgroup.hpp"
#include "host/gpu/access.hpp"
#include "host/grants.hpp"
#include "host/pace/pace.hpp"
#include "host/supervise/launch.hpp"
#include "os/account.hpp"
#include "os/process.hpp"
#include "spec/job.hpp"

namespace allot {

enum class JobState { waiting, starting, running, stopping, asleep, succeeded, failed, cancelled };

// A service runs nothing itself. Its replicas come in crews, which start and stop together, and
// each is a job of its own to the scheduler and to whatever runs processes. Users see only the
// service, whose id is the upper half of its crews'.
constexpr JobId first_crew_id(JobId service) { return service << 32; }
constexpr JobId public_id(JobId id) { return id < first_crew_id(1) ? id : id >> 32; }

// One replica of a service.
struct Seat {
  int rank = 0;
  int port = 0;  // in its present attempt
};

// Where a job came from, and so how it runs.
struct Submitter {
  std::vector<std::string> environment;
  std::string folder;
  mode_t umask = 022;
  std::optional<ProcessId> client;  // the `allot run` that is the job's shepherd
  Account account;                  // as which the job runs; `JobSpec::user` is its name
};

// How a job ended or, while it is stopping, why it is being stopped.
struct Ending {
  JobState state = JobState::cancelled;
  std::string reason;  // one word, for programs
  std::string message;
  std::string failed_in;
  std::optional<int> exit_code;
};

// What a job that is `stopping` was told, and what follows when its processes are gone.
struct Halt {
  enum class Then { end, wait, resize };

  Then then = Then::end;
  Millis grace;
  std::string reason;  // one word, for programs
  std::string message;
};

// Resources were taken from a job that had not ended.
struct Eviction {
  std::string rule;         // the journal's word, or "drain", "fail" or "reboot"
  std::string beneficiary;  // a job's name, a reservation, or the hardware that was emptied
  std::optional<JobId> beneficiary_id;
  std::string message;
  Time at;
};

// What surrounds a job's present attempt, or its last, besides its cgroup and its GPUs.
struct Enclosure {
  bool built = false;
  std::vector<int> own_cpus;
  std::string scratch;
  bool scratch_is_mounted = false;
  std::string checkpoints;  // the same for all attempts
  // Once its processes are gone.
  std::optional<Mib> peak_memory;
  bool out_of_memory = false;

  std::string progress;  // the folder of its progress file, if it has one
};

// Starts that `retries` or `restart` have called for.
struct Restarts {
  int count = 0;
  Ending cause;                    // of the last
  Millis pause;                    // before the last
  std::optional<Time> not_before;  // during that pause
};

// A job's place in an array.
struct Task {
  JobId array = 0;
  std::int64_t index = 0;
};

// What has become of an array's tasks. Each is made a job only shortly before its turn.
struct TaskCounts {
  std::int64_t next = 0;  // all indexes below it have been made
  std::int64_t succeeded = 0;
  std::int64_t failed = 0;
  std::int64_t cancelled = 0;
  std::vector<std::int64_t> unsuccessful;  // the indexes of the first to fail or be cancelled

  std::int64_t ended() const { return succeeded + failed + cancelled; }
};

// All that a server knows of a job.
struct JobRecord {
  JobId id = 0;
  JobSpec spec;
  Submitter submitter;
  JobState state = JobState::waiting;
  Time submitted;
  std::optional<Time> started;  // first
  std::optional<Time> ended;
  bool pretend = false;

  Time since;     // when its present run, or wait, began
  Millis waited;  // before that
  Past past;
  int evictions = 0;
  std::optional<Eviction> last_eviction;  // or shrinking

  int attempt = 0;
  Grants grants;
  std::string boot;
  std::string tag;  // in the environment of this attempt's processes and no others
  Cgroup cgroup;
  GpuAccess access;  // once its GPUs are ready
  Enclosure enclosure;
  RunStage stage = RunStage::running;
  std::optional<Millis> prepared_in;  // how long its `prepare` took in this attempt
  std::string warning;                // the last in this attempt
  Restarts restarts;

  Halt halt;
  Ending ending;
  std::string start_error;  // why the last start failed, while it waits for another

  std::vector<Seat> seats;  // of a crew; of a service, one for each of its `grants`
  Pace pace;
  std::string risk;  // why its promise may not hold, while `past.at_risk`
  Labels sources;    // by key, where each that is not allot's default came from

  std::optional<Task> task;
  TaskCounts tasks;
  bool deferred = false;             // by `after` or `not_before`, or a task by its array
  std::vector<Dependency> awaits;    // those of `after` that are still open
  std::optional<Time> released;      // when it ceased to be deferred
  std::optional<std::int64_t> rank;  // its place by age, or an array's first. It is not stored
  bool hears_limit = false;          // its shepherd can be told a new time_limit

  bool live() const { return !ended; }
  bool is_array() const { return spec.is_array(); }
  bool is_crew() const { return id != public_id(id); }
  bool is_service() const { return spec.is_service() && !is_crew(); }
  int crew_size() const { return static_cast<int>(seats.size()); }
  bool is_under_way() const {
    return live() && state != JobState::waiting && state != JobState::asleep;
  }
  // A service does so only through its crews.
  bool holds_resources() const { return is_under_way() && !is_array(); }
  // Whether the scheduler knows of it, while it is live.
  bool is_scheduled() const {
    return !restarts.not_before && !deferred && !is_service() && !is_array();
  }
  // Whether it waits, and for nothing but the scheduler.
  bool is_in_line() const { return state == JobState::waiting && is_scheduled(); }
  bool is_ending() const { return state == JobState::stopping && halt.then == Halt::Then::end; }
  // Whether it is being stopped, but will run again.
  bool interrupted() const { return state == JobState::stopping && halt.then != Halt::Then::end; }
  // Over all its waits, and all its runs.
  Millis waited_by(Time now) const {
    return waited + (state == JobState::waiting ? now - since : Millis{});
  }
  Millis ran_by(Time now) const { return past.ran + (is_under_way() ? now - since : Millis{}); }
  bool is_out_of_time(Time now) const { return spec.time_limit && ran_by(now) >= *spec.time_limit; }
  // For all the replicas that it has now.
  HostResources reserved() const;
  // Closes the books on its present run or wait.
  void enter(JobState next, Time now);

  std::optional<Time> deadline(Millis origin) const {
    return spec.deadline ? std::optional(spec.deadline->at(submitted, origin)) : std::nullopt;
  }
  // How long its present attempt may last.
  Millis attempt_limit() const {
    return spec.time_limit ? std::max(*spec.time_limit - past.ran, Millis{}) : end_of_time;
  }
  Dependency::Standing standing() const {
    return {started.has_value(), !live(), state == JobState::succeeded};
  }
  std::vector<int> ports() const;
  std::string progress_file() const { return enclosure.progress + "/progress"; }
  // Its own, with what a service adds.
  Stages stages() const;

  // "job 12 (train)", or for a task "job 12_3 (train)"
  std::string label() const;
  // Those of its present attempt that are in its cgroup, or if it has none, that carry its tag.
  bool owns_process(pid_t pid) const;
  // The entry of the environment that `tag` makes.
  std::string tag_variable() const { return "ALLOT_TAG=" + tag; }
};

const char* to_string(JobState state);
JobState state_named(const std::string& name);

// The stored form. Once a job has ended, its environment is no longer part of it.
std::string serialise(const JobRecord& job);
JobRecord parse_record(const std::string& text);

// The journal's fields for an eviction.
Json fields_of(const std::optional<Eviction>& cause);

}  // namespace allot
