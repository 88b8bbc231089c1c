// How the scheduler's time and memory grow from 1,000 nodes to 10,000. drawn_loads.hpp describes
// the workloads.
//
//   bench-scale [growth [mixed|firm|racks] | reclaim | latency]
//   bench-scale write LOAD NODES FOLDER      writes a workload as files for `allot sim`
//
// Each run is a child process that reads its workload from files and replays it on one thread.
// Times are by the wall clock, and leave out the reading. Memory is the child's peak resident size,
// reading included. A run is made three times, or until 20 s have passed, and the fastest counts.
//
//   growth   A whole replay, until the last job ends. Beside it stand the baselines of
//            plain_pool.hpp, which know nothing of quotas, fractions, CPUs or racks: they show what
//            the simplest scheduling costs.
//   reclaim  The time from the full cluster to the gang's start: the decision, the victims' stops
//            and the start. A second run reads the journal, to see that every eviction came in one
//            instant and before any stop.
//   latency  The time of each simulated instant in which a job arrives or finishes, while at least
//            100,000 jobs wait. It includes the simulator's work and making the journal's events.
//            Other instants, where a victim stops or the scheduler wakes itself, are shown apart.

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "drawn_loads.hpp"
#include "harness.hpp"
#include "os/fd.hpp"
#include "plain_pool.hpp"
#include "sim/simulator.hpp"
#include "spec/limits.hpp"

namespace allot {
namespace {

constexpr std::int64_t few_nodes = 1'000;
constexpr std::int64_t many_nodes = 10'000;

class ScratchFolder {
 public:
  ScratchFolder() {
    if (mkdtemp(path_.data()) == nullptr) throw_errno("cannot make " + path_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  const std::string& path() const { return path_; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "allot-bench-XXXXXX";
};

using Figures = std::map<std::string, double>;
using Experiment = Figures (*)(const Scenario&);

// The experiment's figures, and `mib`. A process of its own makes the peak that of one run alone.
Figures in_child(Experiment experiment, const std::string& load) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw_errno("pipe");
  const Fd reader(ends[0]);
  Fd writer(ends[1]);
  const pid_t child = fork();
  if (child < 0) throw_errno("fork");
  if (child == 0) {
    try {
      write_all(writer.get(), dump(experiment(read_load(load))), "pipe");
      _exit(0);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s\n", error.what());
      _exit(1);
    }
  }
  writer = Fd();
  const std::string answer = read_up_to(reader.get(), limits::request_bytes, "pipe");
  int status = 0;
  rusage usage{};
  if (wait4(child, &status, 0, &usage) < 0 || status != 0)
    throw std::runtime_error("the replay of " + load + " failed");
  Figures figures = parse_json(answer);
  figures["mib"] = static_cast<double>(usage.ru_maxrss) / 1024;
  return figures;
}

Figures fastest(Experiment experiment, const std::string& load) {
  std::vector<Figures> runs;
  for (double spent = 0; runs.size() < 3 && spent < 20;)
    spent += seconds_for([&] { runs.push_back(in_child(experiment, load)); });
  return std::ranges::min(runs, {}, [](const Figures& run) { return run.at("seconds"); });
}

Figures whole_replay(const Scenario& scenario) {
  Replay result;
  Figures figures{{"seconds", seconds_for([&] { result = replay(scenario, {}); })},
                  {"jobs", scenario.jobs.size()}};
  for (const Outcome& outcome : result.outcomes) {
    figures["finished"] += outcome.state == Outcome::State::succeeded ? 1 : 0;
    figures["evictions"] += outcome.evictions;
  }
  return figures;
}

template <Discipline discipline>
Figures plain_replay(const Scenario& scenario) {
  const std::int64_t nodes = std::ssize(scenario.cluster.nodes);
  return {{"seconds", seconds_for([&] { plain_starts(scenario.jobs, nodes, discipline); })}};
}

void judge_growth(const Figures& small, const Figures& large) {
  const double time = large.at("seconds") / small.at("seconds");
  const double memory = large.at("mib") / small.at("mib");
  fmt::print("  time grows {:.1f} times; target 15: {}\n", time, verdict(time <= 15));
  fmt::print("  memory grows {:.1f} times; target 15: {}\n", memory, verdict(memory <= 15));
  fmt::print("  {:.0f} MiB; target under 500: {}\n\n", large.at("mib"),
             verdict(large.at("mib") < 500));
}

void measure_growth(const std::string& name, const std::string& folder) {
  fmt::print("The {} workload\n", name);
  const auto at = [&](std::int64_t nodes) {
    const std::string load = write_load(name, nodes, folder);
    Figures run = fastest(whole_replay, load);
    fmt::print(
        "  {:5} nodes: {:7.3f} s, {:4.0f} MiB; {} of {} jobs finished, {} evictions. FIFO {:.3f} "
        "s, oldest that fits {:.3f} s\n",
        nodes, run["seconds"], run["mib"], run["finished"], run["jobs"], run["evictions"],
        fastest(plain_replay<Discipline::fifo>, load)["seconds"],
        fastest(plain_replay<Discipline::oldest_that_fits>, load)["seconds"]);
    return run;
  };
  const Figures small = at(few_nodes);
  judge_growth(small, at(many_nodes));
}

// The instants are the cluster's filling, the gang's arrival, and the stops with the gang's start.
Figures timed_reclaim(const Scenario& scenario) {
  const Time arrival = scenario.jobs.back().submit;
  Figures figures;
  Stopwatch watch;
  ReplayOptions options;
  options.on_instant = [&](Time now) {
    const double lap = watch.lap();
    figures[now < arrival ? "fill" : "seconds"] += lap;
    if (now == arrival) figures["decision"] += lap;
  };
  if (!replay(scenario, options).outcomes.back().start)
    throw std::runtime_error("the gang never started");
  return figures;
}

Figures watched_reclaim(const Scenario& scenario) {
  Figures counts;
  std::set<double> instants;
  ReplayOptions options;
  options.on_event = [&](const Json& event) {
    ++counts[event["event"]];
    if (event["event"] != "evict") return;
    instants.insert(event["t"].get<double>());
    if (counts["stop"] > 0) ++counts["late"];
  };
  replay(scenario, options);
  counts["instants"] = static_cast<double>(instants.size());
  return counts;
}

void measure_reclaim(const std::string& folder) {
  fmt::print("One gang reclaims half of a cluster full of 1-GPU jobs\n");
  const auto at = [&](std::int64_t nodes) {
    const std::string load = write_load("reclaim", nodes, folder);
    Figures run = fastest(timed_reclaim, load);
    fmt::print(
        "  {:5} nodes: {:7.3f} s, of which the decision {:.3f} s; {:.0f} MiB. Filling took "
        "{:.3f} s\n",
        nodes, run["seconds"], run["decision"], run["mib"], run["fill"]);
    Figures seen = in_child(watched_reclaim, load);
    fmt::print("    evictions {}, in instants {}, after a stop {}; target one decision: {}\n",
               seen["evict"], seen["instants"], seen["late"],
               verdict(seen["instants"] == 1 && seen["late"] == 0));
    return run;
  };
  const Figures small = at(few_nodes);
  judge_growth(small, at(many_nodes));
}

void print_latencies(const char* what, const std::vector<double>& millis) {
  fmt::print("  {:22} {:6} instants: p50 {:.3f} ms, p99 {:.3f} ms, longest {:.1f} ms\n", what,
             millis.size(), percentile(millis, 50), percentile(millis, 99),
             percentile(millis, 100));
}

void measure_latency(const std::string& folder) {
  constexpr int least_waiting = 100'000;
  const Scenario scenario = read_load(write_load("backlog", many_nodes, folder));
  std::map<std::string, std::vector<double>> millis;
  struct Instant {
    Time at;
    std::string kind = "other";
    double seconds = 0;
  };
  Instant last;
  std::string kind;
  int waiting = 0;
  Stopwatch watch;
  ReplayOptions options;
  options.on_event = [&](const Json& event) {
    const auto& name = event["event"].get_ref<const std::string&>();
    if (name == "submit" || name == "finish") kind = name;
    if (name == "submit" || name == "stop") ++waiting;
    if (name == "start" || name == "reject") --waiting;
  };
  // An instant may take several decisions, and they all count.
  options.on_instant = [&](Time now) {
    const double seconds = watch.lap();
    if (now != last.at) {
      if (waiting >= least_waiting) millis[last.kind].push_back(1000 * last.seconds);
      last = {now};
    }
    last.seconds += seconds;
    if (!kind.empty()) last.kind = std::exchange(kind, "");
  };
  replay(scenario, options);
  fmt::print("One instant on {} nodes, with at least {} jobs waiting ({} at the end)\n", many_nodes,
             least_waiting, waiting);
  print_latencies("an arrival", millis["submit"]);
  print_latencies("a finish", millis["finish"]);
  print_latencies("other", millis["other"]);
  std::vector<double> both = millis["submit"];
  both.insert(both.end(), millis["finish"].begin(), millis["finish"].end());
  print_latencies("an arrival or a finish", both);
  fmt::print("  target p99 of 1 ms: {}\n", verdict(!both.empty() && percentile(both, 99) <= 1));
}

void write_files(const Words& words) {
  if (words.size() != 4) throw InputError("write needs LOAD NODES FOLDER");
  const std::string path = write_load(chosen_at(words, 1, load_names())[0],
                                      number_at(words, 2, "NODES", 20, limits::nodes), words[3]);
  fmt::print("allot sim {0}.json --jobs {0}.csv\n", path);
}

void run(const Words& words) {
  if (!words.empty() && words[0] == "write") {
    write_files(words);
    return;
  }
  const ScratchFolder folder;
  for (const std::string& part : chosen_at(words, 0, {"growth", "reclaim", "latency"})) {
    if (part == "growth") {
      for (const std::string& load : chosen_at(words, 1, {"mixed", "firm", "racks"}))
        measure_growth(load, folder.path());
    }
    if (part == "reclaim") measure_reclaim(folder.path());
    if (part == "latency") measure_latency(folder.path());
  }
}

}  // namespace
}  // namespace allot

int main(int argc, char** argv) { return allot::run_benchmark(argc, argv, allot::run); }
