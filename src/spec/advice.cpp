#include "spec/advice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/access.hpp"
#include "core/tenure.hpp"
#include "spec/amount_words.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

// One job key that can be changed, and the values to try: the further on, the easier to start.
struct Lever {
  using Number = std::int64_t;

  const char* key;
  // Sets the key, and says so: "with 2 GPUs".
  std::function<std::string(JobSpec&, Number)> pull;
  std::vector<Number> values{0};
};

using Number = Lever::Number;

// The multiples of `step` that are below `asked`, the largest first. There are at most a thousand.
std::vector<Number> below(Number asked, Number step) {
  while (asked / step > 1000) step *= 2;
  std::vector<Number> values;
  for (Number value = (asked - 1) / step * step; value > 0; value -= step) values.push_back(value);
  return values;
}

std::vector<Number> sizes_below(Mib asked) {
  constexpr Number gib = 1024;
  return below(asked.value, asked.value > gib ? gib : gib / 8);
}

template <auto member>
Lever less_of(const char* key, Resource resource, std::vector<Number> values) {
  const auto pull = [=](JobSpec& job, Number value) {
    (job.*member).value = value;
    return "with " + amount_of(resource, value) + (job.total_replicas() > 1 ? " a replica" : "");
  };
  return {key, pull, std::move(values)};
}

template <auto member>
Lever without(const char* key, const char* words) {
  return {key, [=](JobSpec& job, Number) {
            job.*member = {};
            return std::string(words);
          }};
}

// The compute sizes below the job's that some GPU can be cut into.
std::vector<Number> slices_below(const Cluster& cluster, const std::string& mig) {
  std::set<Number> sizes;
  for (const GpuKind& kind : cluster.kinds) {
    for (const MigProfile& profile : kind.mig) {
      if (profile.compute < std::stoi(mig)) sizes.insert(profile.compute);
    }
  }
  return {sizes.rbegin(), sizes.rend()};
}

void add_amounts(const Cluster& cluster, const JobSpec& spec, std::vector<Lever>& levers) {
  if (!spec.mig.empty()) {
    const auto pull = [](JobSpec& job, Number size) {
      job.mig = fmt::format("{}g", size);
      return "with --mig " + job.mig;
    };
    levers.push_back({"mig", pull, slices_below(cluster, spec.mig)});
  } else if (spec.gpu_memory.any()) {
    levers.push_back(less_of<&JobSpec::gpu_memory>("gpu_memory", Resource::gpu_memory,
                                                   sizes_below(spec.gpu_memory)));
  } else {
    // A job that wants a GPU to itself is not told to share one.
    levers.push_back(less_of<&JobSpec::gpus>(
        "gpus", Resource::gpus, below(spec.gpus.value, spec.gpus >= one_gpu ? one_gpu.value : 10)));
  }
  const auto fewer = [](JobSpec& job, Number count) {
    const bool elastic = job.elastic();
    (elastic ? job.min_replicas : job.replicas) = static_cast<int>(count);
    return elastic ? fmt::format("with --min-replicas {}", count)
                   : "with " + count_of(count, "replica");
  };
  levers.push_back({spec.elastic() ? "min_replicas" : "replicas", fewer,
                    below(spec.elastic() ? spec.min_replicas : spec.replicas, 1)});
  levers.push_back(less_of<&JobSpec::cpus>(
      "cpus", Resource::cpus, below(spec.cpus.value, spec.cpus.value > 1000 ? 1000 : 100)));
  levers.push_back(less_of<&JobSpec::memory>("memory", Resource::memory, sizes_below(spec.memory)));
  levers.push_back(less_of<&JobSpec::disk>("disk", Resource::disk, sizes_below(spec.disk)));
}

// The time limits that would end before a holder starts, a reservation begins or a node closes, in
// whole minutes.
std::vector<Number> limits_that_pass(const State& state, JobId id, const JobSpec& spec, Time now) {
  constexpr Number minute = 60'000;
  const Millis ran = state.jobs.contains(id) ? state.job(id).ran : Millis{};
  std::set<Number> limits;
  const auto add = [&](Millis window) {
    const Number step = window.value >= minute ? minute : 1000;
    const Millis limit{(ran + window).value / step * step};
    if (limit > ran && limit < spec.time_limit.value_or(end_of_time)) limits.insert(limit.value);
  };
  for (const Hold& hold : state.holds.all) add(window_of(state, hold));
  for (const Reserved& reserved : state.reservations) add(reserved.reservation.from - now);
  for (const auto& [node, tenure] : state.tenures) {
    if (const Time closes = closing_of(state, node); closes != end_of_time)
      add(closes - now - spec.stop_grace);
  }
  return {limits.rbegin(), limits.rend()};
}

std::vector<Lever> levers_of(const Rehearsal& before, JobId id, const JobSpec& spec) {
  const State& state = before.scheduler().state();
  std::vector<Lever> levers;
  if (spec.roles.empty()) add_amounts(state.cluster(), spec, levers);
  if (!spec.preemptible) {
    levers.push_back({"preemptible", [](JobSpec& job, Number) {
                        job.preemptible = true;
                        return "with --preemptible";
                      }});
  }
  const auto shorten = [](JobSpec& job, Number limit) {
    job.time_limit = Millis{limit};
    return "with --time-limit " + format_duration({limit});
  };
  levers.push_back({"time_limit", shorten, limits_that_pass(state, id, spec, before.now())});
  if (!spec.selector.empty())
    levers.push_back(without<&JobSpec::selector>("selector", "without --selector"));
  if (!spec.models.empty())
    levers.push_back(without<&JobSpec::models>("models", "without --models"));
  if (spec.min_gpu_memory.any()) {
    levers.push_back(
        without<&JobSpec::min_gpu_memory>("min_gpu_memory", "without --min-gpu-memory"));
  }
  if (!spec.within.empty())
    levers.push_back(without<&JobSpec::within>("within", "without --within"));
  if (spec.isolation == Isolation::hardware)
    levers.push_back(without<&JobSpec::isolation>("isolation", "with --isolation software"));
  std::erase_if(levers, [](const Lever& lever) { return lever.values.empty(); });
  return levers;
}

class Adviser {
 public:
  Adviser(const Question& question, const Rehearsal& before, JobId id, const JobSpec& spec)
      : question_(&question),
        before_(&before),
        id_(id),
        spec_(&spec),
        levers_(levers_of(before, id, spec)) {}

  Json advise() const {
    Json advice = Json::array();
    Setting all;
    for (const Lever& lever : levers_) all.push_back(lever.values.size());
    for (std::size_t lever = 0; lever < levers_.size(); ++lever) {
      Setting alone(levers_.size());
      alone[lever] = all[lever];
      if (attempt(alone) != Result::waits) advice.push_back(to_json(eased(alone, lever, 1)));
    }
    if (!advice.empty() || levers_.size() < 2 || attempt(all) == Result::waits) return advice;
    for (std::size_t lever = 0; lever < levers_.size(); ++lever) all = eased(all, lever, 0);
    advice.push_back(to_json(all));
    return advice;
  }

 private:
  enum class Result { waits, evicts, starts };
  // For each lever, which of its values is taken, counted from 1. Zero leaves the key as it is.
  using Setting = std::vector<std::size_t>;

  JobSpec changed(const Setting& setting, std::vector<std::string>& words) const {
    JobSpec job = *spec_;
    for (std::size_t lever = 0; lever < levers_.size(); ++lever) {
      if (setting[lever] > 0)
        words.push_back(levers_[lever].pull(job, levers_[lever].values[setting[lever] - 1]));
    }
    return job;
  }

  Result attempt(const Setting& setting) const {
    std::vector<std::string> words;
    const JobSpec job = changed(setting, words);
    const JobRequest request = question_->changed
                                   ? question_->changed(job)
                                   : question_->compiler->request(id_, job, question_->now);
    if (before_->scheduler().never_runs(request)) return Result::waits;
    Rehearsal trial = *before_;
    trial.propose(request);
    trial.settle();
    if (trial.started()) return Result::starts;
    return trial.claiming() ? Result::evicts : Result::waits;
  }

  // Lets one lever back as far as the job still starts. REQUIRES: it starts with `setting`.
  Setting eased(Setting setting, std::size_t lever, std::size_t least) const {
    std::size_t works = setting[lever];
    while (least < works) {
      // In a combination, most levers turn out not to be needed at all.
      setting[lever] = least == 0 ? 0 : (least + works) / 2;
      if (attempt(setting) == Result::waits) {
        least = setting[lever] + 1;
      } else {
        works = setting[lever];
      }
    }
    setting[lever] = works;
    return setting;
  }

  Json to_json(const Setting& setting) const {
    std::vector<std::string> words;
    const JobSpec job = changed(setting, words);
    Json keys = Json::object();
    for (std::size_t lever = 0; lever < levers_.size(); ++lever) {
      const char* key = levers_[lever].key;
      if (setting[lever] > 0) keys[key] = find_job_key(key)->write(job);
    }
    return {{"text", join(words, " and ")},
            {"set", keys},
            {"evicts", attempt(setting) == Result::evicts}};
  }

  const Question* question_;
  const Rehearsal* before_;
  JobId id_;
  const JobSpec* spec_;
  std::vector<Lever> levers_;
};

}  // namespace

Json advise(const Question& question, const Rehearsal& before, JobId id, const JobSpec& spec) {
  return Adviser(question, before, id, spec).advise();
}

}  // namespace allot
