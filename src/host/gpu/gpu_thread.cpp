#include "host/gpu/gpu_thread.hpp"

#include <utility>
#include <vector>

#include "spec/units.hpp"

namespace allot {
namespace {

// For instances that others make or destroy.
constexpr unsigned polls_between_slice_lists = 30;

}  // namespace

GpuThread::GpuThread(EventLoop& loop, const GpuSettings& settings, std::size_t index,
                     const std::string& uuid)
    : settings_(&settings),
      sensor_(std::make_shared<Sensor>(index, uuid)),
      patience_(loop, [this] { give_up(); }),
      worker_(loop) {}

void GpuThread::run(Task task, Done done) {
  if (!stalled_) {
    queue(std::move(task), std::move(done), {});
    return;
  }
  queue(std::move(task), {}, {});
  done(stall_message());
}

void GpuThread::poll() {
  if (waiting_.empty()) queue({}, {}, {});
}

std::future<Sample> GpuThread::first_sample(Task task, Done done) {
  const auto promise = std::make_shared<std::promise<Sample>>();
  std::future<Sample> sample = promise->get_future();
  queue(std::move(task), std::move(done),
        [promise](const Sample& taken) { promise->set_value(taken); });
  return sample;
}

std::string GpuThread::stall_message() const {
  return "a call to the driver has taken more than " + format_duration(settings_->stall);
}

void GpuThread::queue(Task task, Done done, std::function<void(const Sample&)> on_thread) {
  if (waiting_.empty()) patience_.set(settings_->stall.value);
  waiting_.push_back(std::move(done));
  const bool with_slices = task != nullptr || ++polls_ % polls_between_slice_lists == 0;
  worker_.run([this, sensor = sensor_, with_slices, work = std::move(task),
               tell = std::move(on_thread)]() -> Worker::Sequel {
    std::string error;
    try {
      if (work) work(*sensor);
    } catch (const std::exception& failure) {
      error = failure.what();
    }
    const Sample sample = sensor->sample(with_slices);
    if (tell) tell(sample);
    return [this, sample, error] { finish(sample, error); };
  });
}

void GpuThread::finish(const Sample& sample, const std::string& error) {
  const Done done = std::move(waiting_.front());
  waiting_.pop_front();
  stalled_ = false;
  if (!waiting_.empty()) patience_.set(settings_->stall.value);
  if (on_sample) on_sample(sample);
  if (done) done(error);
}

void GpuThread::give_up() {
  stalled_ = !waiting_.empty();
  // They may queue more.
  std::vector<Done> abandoned;
  abandoned.reserve(waiting_.size());
  for (Done& done : waiting_) abandoned.push_back(std::exchange(done, nullptr));
  for (const Done& done : abandoned) {
    if (done) done(stall_message());
  }
}

}  // namespace allot
