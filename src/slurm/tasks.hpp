#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/amounts.hpp"

namespace allot::slurm {

// How a batch script, or the tasks of one `srun`, are looked after.
struct Care {
  bool kill_on_bad_exit = false;
  std::optional<Millis> patience;  // with the others, once one has ended
  bool awaits_all = false;         // their processes, and not only the tasks themselves
  int warning_signal = 0;
  // How long until that is due, if it ever is. It is asked again, since a limit can change.
  std::function<std::optional<Millis>()> until_warning;
};

// Calls each of `tasks` in a process of its own, where it should `exec`, and passes signals on to
// them. TERM goes to all their processes, which are then waited for. Returns the highest status.
int run_tasks(const std::vector<std::function<void()>>& tasks, const Care& care);

}  // namespace allot::slurm
