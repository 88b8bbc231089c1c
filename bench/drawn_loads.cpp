#include "drawn_loads.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include "sim/fill.hpp"
#include "spec/document.hpp"

namespace allot {
namespace {

constexpr std::int64_t node_gpus = 8;
constexpr std::int64_t queue_count = 100;
constexpr std::int64_t parent_count = 10;
constexpr std::int64_t rack_nodes = 20;
constexpr std::int64_t zone_racks = 10;
constexpr double hour = 3600;

struct JobSize {
  int percent;  // of the jobs
  double gpus;
  int replicas;
};

constexpr auto job_sizes = std::to_array<JobSize>({{8, 0.25, 1},
                                                   {12, 0.5, 1},
                                                   {38, 1, 1},
                                                   {13, 2, 1},
                                                   {10, 4, 1},
                                                   {9, 8, 1},
                                                   {2, 1, 4},
                                                   {2, 4, 2},
                                                   {3, 8, 2},
                                                   {2, 8, 4},
                                                   {1, 8, 8}});

Json nodes_in_racks(std::int64_t nodes) {
  Json entries = Json::array();
  for (std::int64_t rack = 0; rack * rack_nodes < nodes; ++rack) {
    const std::string name = fmt::format("r{}", rack);
    entries.push_back(
        {{"name", name},
         {"count", std::min(rack_nodes, nodes - rack * rack_nodes)},
         {"gpus", node_gpus},
         {"model", "H100"},
         {"cpus", 96},
         {"memory", "768G"},
         {"labels", {{"rack", name}, {"zone", fmt::format("z{}", rack / zone_racks)}}}});
  }
  return entries;
}

Json drawn_queues(std::int64_t nodes, bool with_parents) {
  Json queues = Json::array();
  for (std::int64_t parent = 0; with_parents && parent < parent_count; ++parent)
    queues.push_back({{"name", fmt::format("p{}", parent)}});
  for (std::int64_t index = 0; index < queue_count; ++index) {
    // One to four parts, of 250 in all.
    const std::int64_t parts = 1 + index % 4;
    Json queue{{"name", fmt::format("q{}", index)},
               {"quota", nodes * node_gpus * 80 * parts / 100 / 250},
               {"weight", parts},
               {"turn", "1h"}};
    if (with_parents) queue["parent"] = fmt::format("p{}", index / (queue_count / parent_count));
    queues.push_back(std::move(queue));
  }
  return queues;
}

class JobDrawer {
 public:
  JobDrawer(const std::string& load, std::ostream& csv)
      : firm_(load == "firm"), in_racks_(load == "racks"), csv_(&csv) {
    csv << "queue,user,submit,duration,gpus,replicas,cpus,memory,priority,preemptible,checkpoint,"
           "time_limit,within,prefer_within\n";
  }

  // Times are in seconds. They keep their milliseconds, so that a larger cluster has more instants
  // to decide, and not only more to do in each.
  void draw(std::int64_t count, double from, double span) {
    for (std::int64_t job = 0; job < count; ++job) {
      const auto queue = static_cast<std::int64_t>(std::pow(uniform(), 1.5) * queue_count);
      const double burst = static_cast<double>(queue * 37 % queue_count) / queue_count;
      const double when = dice_.below(2) == 0 ? uniform() : 0.8 * burst + 0.2 * uniform();
      const double duration = 600 * std::pow(96, uniform());
      *csv_ << fmt::format("q{0},q{0}-{1},{2:.3f},{3:.3f},", queue, dice_.below(5),
                           from + when * span, duration);
      const JobSize& size = draw_size();
      write_resources(size);
      write_terms(duration);
      write_topology(size);
    }
  }

 private:
  double uniform() { return static_cast<double>(dice_.below(1'000'000'000)) / 1e9; }

  const JobSize& draw_size() {
    auto left = static_cast<int>(dice_.below(100));
    return *std::ranges::find_if(job_sizes,
                                 [&](const JobSize& size) { return (left -= size.percent) < 0; });
  }

  // A node has 12 CPUs and 96 GiB for each GPU. Small jobs may ask for more than that.
  void write_resources(const JobSize& size) {
    const std::size_t choices = size.gpus < node_gpus ? 4 : 3;
    const auto cpus = static_cast<double>(4 * (1 + dice_.below(choices)));
    const auto gib = static_cast<double>(32 * (1 + dice_.below(choices)));
    *csv_ << fmt::format("{},{},{},{}G,", size.gpus, size.replicas, cpus * size.gpus,
                         gib * size.gpus);
  }

  void write_terms(double duration) {
    const int priority = std::array{-1, 1, 0, 0, 0, 0, 0, 0, 0, 0}.at(dice_.below(10));
    const std::size_t kind = dice_.below(10);
    const double limit = duration * (1.2 + 1.8 * uniform());
    if (firm_) {
      *csv_ << fmt::format("{},false,none,{:.0f},", priority, limit);
    } else {
      *csv_ << fmt::format("{},{},{},,", priority, kind > 0, kind > 3 ? "signal" : "10m");
    }
  }

  void write_topology(const JobSize& size) {
    const char* columns = dice_.below(3) == 0 ? "rack,\n" : ",rack|zone\n";
    *csv_ << (in_racks_ && size.replicas > 1 ? columns : ",\n");
  }

  bool firm_;
  bool in_racks_;
  std::ostream* csv_;
  Dice dice_{1};
};

void draw_overload(const std::string& name, std::int64_t nodes, Json& scenario, std::ostream& csv) {
  scenario["defaults"] = {{"restart_cost", 60}, {"stop_time", 10}};
  scenario["queues"] = drawn_queues(nodes, name == "racks");
  JobDrawer jobs(name, csv);
  if (name == "backlog") {
    jobs.draw(20 * nodes, 0, hour);
    jobs.draw(nodes, hour, 2 * hour);
    scenario["until"] = "3h";
  } else {
    jobs.draw(10 * nodes, 0, 8 * hour);
  }
}

void write_reclaim(std::int64_t nodes, Json& scenario, std::ostream& csv) {
  scenario["defaults"] = {{"preemptible", true}, {"stop_time", 30}};
  for (const char* name : {"owner", "borrower"})
    scenario["queues"].push_back({{"name", name}, {"quota", nodes / 2 * node_gpus}});
  scenario["until"] = "10m";
  csv << "queue,gpus,replicas,submit\n";
  for (std::int64_t job = 0; job < nodes * node_gpus; ++job) csv << "borrower,1,1,0\n";
  csv << fmt::format("owner,{},{},60\n", node_gpus, nodes / 2);
}

}  // namespace

Words load_names() { return {"mixed", "firm", "racks", "backlog", "reclaim"}; }

std::string write_load(const std::string& name, std::int64_t nodes, const std::string& folder) {
  std::string path = fmt::format("{}/{}-{}", folder, name, nodes);
  Json scenario{{"nodes", nodes_in_racks(nodes)}};
  std::ofstream csv(path + ".csv");
  if (name == "reclaim") {
    write_reclaim(nodes, scenario, csv);
  } else {
    draw_overload(name, nodes, scenario, csv);
  }
  std::ofstream json(path + ".json");
  json << dump(scenario, 1) << '\n';
  if (!csv.flush() || !json.flush()) throw InputError("cannot write files in " + folder);
  return path;
}

Scenario read_load(const std::string& path) {
  return read_scenario(read_document(path + ".json"), {}, {path + ".csv"});
}

}  // namespace allot
