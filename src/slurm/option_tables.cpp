// The options of `sbatch` and `srun`. docs/slurm.md says what the honoured ones become.

#include "slurm/options.hpp"

namespace allot::slurm {
namespace {

using Table = std::vector<Option>;
constexpr auto nothing = Option::Takes::nothing;
constexpr auto with_value = Option::Takes::value;
constexpr auto maybe = Option::Takes::maybe;
constexpr auto noted = Option::Fate::noted;
constexpr auto refused = Option::Fate::refused;

constexpr const char* binding = "allot chooses a job's CPUs, near its GPUs";
constexpr const char* one_machine = "there is one machine";
constexpr const char* no_mail = "allot sends no mail; see the job key notify";
constexpr const char* advice = "it is only advice to Slurm";
constexpr const char* not_kept = "allot keeps no such record";
constexpr const char* as_submitter = "a job runs as whoever submits it";
constexpr const char* clocks = "allot sets no clock speeds";

Table honoured_by_both() {
  return {
      {"account", 'A'},
      {"begin", 'b'},
      {"chdir", 'D'},
      {"constraint", 'C'},
      {"cpus-per-gpu"},
      {"cpus-per-task", 'c'},
      {"deadline"},
      {"dependency", 'd'},
      {"error", 'e'},
      {"exclude", 'x'},
      {"exclusive", 0, maybe},
      {"export"},
      {"gpus", 'G'},
      {"gpus-per-node"},
      {"gpus-per-task"},
      {"gres"},
      {"help", 'h', nothing},
      {"input", 'i'},
      {"job-name", 'J'},
      {"mem"},
      {"mem-per-cpu"},
      {"mem-per-gpu"},
      {"mincpus"},
      {"nice", 0, maybe},
      {"nodelist", 'w'},
      {"nodes", 'N'},
      {"ntasks", 'n'},
      {"ntasks-per-gpu"},
      {"ntasks-per-node"},
      {"open-mode"},
      {"output", 'o'},
      {"overcommit", 'O', nothing},
      {"partition", 'p'},
      {"qos", 'q'},
      {"quiet", 'Q', nothing},
      {"signal"},
      {"tasks-per-node"},
      {"time", 't'},
      {"tmp"},
      {"verbose", 'v', nothing},
      {"version", 'V', nothing},
  };
}

Table noted_by_both() {
  return {
      {"acctg-freq", 0, with_value, noted, not_kept},
      {"clusters", 'M', with_value, noted, one_machine},
      {"comment", 0, with_value, noted, not_kept},
      {"contiguous", 0, nothing, noted, one_machine},
      {"core-spec", 'S', with_value, noted, binding},
      {"cores-per-socket", 0, with_value, noted, binding},
      {"distribution", 'm', with_value, noted, binding},
      {"extra-node-info", 'B', with_value, noted, binding},
      {"gpu-bind", 0, with_value, noted,
       "tasks see all the job's GPUs, unless --gpus-per-task is given"},
      {"gres-flags", 0, with_value, noted, binding},
      {"hint", 0, with_value, noted, "CPUs are counted in hardware threads"},
      {"mail-type", 0, with_value, noted, no_mail},
      {"mail-user", 0, with_value, noted, no_mail},
      {"mem-bind", 0, with_value, noted, binding},
      {"network", 0, with_value, noted, one_machine},
      {"no-kill", 'k', maybe, noted, one_machine},
      {"ntasks-per-core", 0, with_value, noted, binding},
      {"ntasks-per-socket", 0, with_value, noted, binding},
      {"oversubscribe", 's', nothing, noted, "the job gets what it asks for to itself"},
      {"prefer", 0, with_value, noted, advice},
      {"priority", 0, with_value, noted, "use --nice, or allot update --priority"},
      {"profile", 0, with_value, noted, not_kept},
      {"propagate", 0, maybe, noted, "a batch job has the server's resource limits"},
      {"reservation", 0, with_value, noted, "a queue's jobs use its reservations unasked"},
      {"sockets-per-node", 0, with_value, noted, binding},
      {"spread-job", 0, nothing, noted, one_machine},
      {"switches", 0, with_value, noted, one_machine},
      {"threads-per-core", 0, with_value, noted, "CPUs are counted in hardware threads"},
      {"time-min", 0, with_value, noted, "the job gets all of --time"},
      {"use-min-nodes", 0, nothing, noted, one_machine},
      {"wckey", 0, with_value, noted, not_kept},
  };
}

Table refused_by_both() {
  return {
      {"bb", 0, with_value, refused, "allot has no burst buffers; use --tmp"},
      {"bbf", 0, with_value, refused, "allot has no burst buffers; use --tmp"},
      {"container", 0, with_value, refused, "a server runs no containers; start one in the script"},
      {"container-image", 0, with_value, refused,
       "a server runs no containers; start one in the script"},
      {"cpu-freq", 0, with_value, refused, clocks},
      {"gid", 0, with_value, refused, as_submitter},
      {"gpu-freq", 0, with_value, refused, clocks},
      {"gpus-per-socket", 0, with_value, refused, "give --gpus-per-node"},
      {"hold", 'H', nothing, refused, "give --begin, and then allot update --not-before none"},
      {"licenses", 'L', with_value, refused, "allot counts no licences"},
      {"nodefile", 'F', with_value, refused, one_machine},
      {"reboot", 0, nothing, refused, "allot restarts no machine"},
      {"tres-per-task", 0, with_value, refused, "give --gpus-per-task and --cpus-per-task"},
      {"uid", 0, with_value, refused, as_submitter},
  };
}

Table with_common(Table own) {
  for (const Table& common : {honoured_by_both(), noted_by_both(), refused_by_both()})
    own.insert(own.end(), common.begin(), common.end());
  return own;
}

}  // namespace

const Table& sbatch_options() {
  static const Table table = with_common({
      {"array", 'a'},
      {"ignore-pbs", 0, nothing},
      {"no-requeue", 0, nothing},
      {"parsable", 0, nothing},
      {"test-only", 0, nothing},
      {"wait", 'W', nothing},
      {"wrap"},
      {"get-user-env", 0, maybe, noted, "begin the script with #!/bin/bash -l"},
      {"kill-on-invalid-dep", 0, with_value, noted, "such a job is always cancelled"},
      {"requeue", 0, nothing, noted,
       "only a preemptible job is evicted, and it always starts again"},
      {"wait-all-nodes", 0, with_value, noted, one_machine},
      {"export-file", 0, with_value, refused, "use --export"},
  });
  return table;
}

const Table& srun_options() {
  static const Table table = with_common({
      {"exact", 0, nothing},
      {"immediate", 'I', maybe},
      {"jobid"},
      {"kill-on-bad-exit", 'K', maybe},
      {"label", 'l', nothing},
      {"overlap", 0, nothing},
      {"preserve-env", 'E', nothing},
      {"pty", 0, maybe},
      {"unbuffered", 'u', nothing},
      {"wait", 'W'},
      {"accel-bind", 0, with_value, noted, binding},
      {"cpu-bind", 0, with_value, noted, binding},
      {"cpu_bind", 0, with_value, noted, binding},
      {"mpi", 0, with_value, noted, "tasks get no PMI; start MPI programs with mpirun"},
      {"x11", 0, maybe, noted, "the command has your DISPLAY already"},
      {"het-group", 0, with_value, refused, "a job has one component"},
      {"multi-prog", 0, nothing, refused, "choose by $SLURM_PROCID in a script"},
      {"task-epilog", 0, with_value, refused, "run it in the task"},
      {"task-prolog", 0, with_value, refused, "run it in the task"},
  });
  return table;
}

}  // namespace allot::slurm
