#pragma once

#include <pthread.h>

#include <chrono>
#include <csignal>
#include <future>
#include <optional>
#include <thread>
#include <vector>

#include "core/amounts.hpp"
#include "os/process.hpp"

// Work that may never return, for the time before the loop runs.

namespace allot {

// Starts `work` on a thread that nobody joins and that takes no signal. It must own all it touches.
template <class Work>
auto start_errand(Work work) {
  std::packaged_task<decltype(work())()> task(std::move(work));
  auto result = task.get_future();
  const sigset_t before = block_all_signals();
  std::thread(std::move(task)).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return result;
}

// Nothing, if it takes longer than `patience`. Throws what the errand threw.
template <class Result>
std::optional<Result> await(std::future<Result> errand, Millis patience) {
  if (errand.wait_for(std::chrono::milliseconds(patience.value)) != std::future_status::ready)
    return std::nullopt;
  return errand.get();
}

// A driver may serve them one at a time, so this gives up only when none has ended for `patience`.
template <class Result>
std::vector<std::optional<Result>> await_all(std::vector<std::future<Result>> errands,
                                             Millis patience) {
  using Clock = std::chrono::steady_clock;
  std::vector<std::optional<Result>> results(errands.size());
  std::size_t left = errands.size();
  for (auto last = Clock::now();
       left > 0 && Clock::now() - last < std::chrono::milliseconds(patience.value);) {
    for (std::size_t at = 0; at < errands.size(); ++at) {
      if (results[at] ||
          errands[at].wait_for(std::chrono::milliseconds(5)) != std::future_status::ready)
        continue;
      results[at] = errands[at].get();
      last = Clock::now();
      --left;
    }
  }
  return results;
}

}  // namespace allot
