#pragma once

#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <string>

#include "host/gpu/gpu_settings.hpp"
#include "host/gpu/sensor.hpp"
#include "os/timer.hpp"
#include "os/worker.hpp"

namespace allot {

// All that is asked of the driver about one GPU runs here, in order, so a call that stalls holds up
// only that GPU. Each task ends with a sample.
class GpuThread {
 public:
  // It must own all that it touches. What it throws becomes the error.
  using Task = std::function<void(Sensor&)>;
  using Done = std::function<void(const std::string& error)>;

  GpuThread(EventLoop& loop, const GpuSettings& settings, std::size_t index,
            const std::string& uuid);

  // `done` is called once: after `on_sample`, or with an error as soon as the thread counts as
  // stalled. The task then still runs, if the thread ever moves again.
  void run(Task task, Done done);
  // Takes a sample, unless one is on its way.
  void poll();
  // For the time before the loop runs. `on_sample` gets this sample too, later.
  std::future<Sample> first_sample(Task task, Done done);

  // Whether one task has taken longer than the setting `stall`.
  bool stalled() const { return stalled_; }
  std::string stall_message() const;

  std::function<void(const Sample&)> on_sample;

 private:
  void queue(Task task, Done done, std::function<void(const Sample&)> on_thread);
  void finish(const Sample& sample, const std::string& error);
  void give_up();

  const GpuSettings* settings_;
  std::shared_ptr<Sensor> sensor_;
  std::deque<Done> waiting_;  // one for each task that has not ended; empty once it was called
  bool stalled_ = false;
  unsigned polls_ = 0;
  Timer patience_;
  Worker worker_;
};

}  // namespace allot
