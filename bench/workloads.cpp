#include "workloads.hpp"

#include <cmath>
#include <memory>

#include "sim/fill.hpp"
#include "spec/document.hpp"

namespace allot {
namespace {

constexpr std::int64_t full_load = 130;

Scenario openb(const std::string& data, const std::string& list, const std::string& nodes = "") {
  const std::string pods = data + "/openb/openb_pod_list_" + list + ".csv";
  if (!nodes.empty())
    return read_scenario(parse_yaml("nodes: [" + nodes + "]", "nodes"), {}, {pods});
  return read_scenario({}, {data + "/openb/openb_node_list_gpu_node.csv"}, {pods});
}

Workload filled(std::string name, const std::function<Scenario()>& source) {
  return {std::move(name), [source](std::uint64_t seed) {
            Scenario scenario = source();
            fill(scenario, full_load, seed);
            return scenario;
          }};
}

// A mix that owes nothing to openb's: `sizes` in thousandths, each as likely as the next.
Workload invented(const std::string& data, std::string name,
                  const std::vector<std::int64_t>& sizes) {
  return filled(std::move(name), [=] {
    Scenario scenario = openb(data, "default");
    Dice dice(sizes.size());
    for (JobSpec& job : scenario.jobs) {
      job.gpus = {sizes[dice.below(sizes.size())]};
      const std::int64_t gpus = job.gpus.any() ? job.gpus.value : one_gpu.value;
      job.cpus = {gpus * static_cast<std::int64_t>(4 + 2 * dice.below(6))};
      job.memory = {gpus * static_cast<std::int64_t>(16 + 8 * dice.below(6))};
    }
    return scenario;
  });
}

// Half the capacity is asked for by one list, and the rest by another. FGD is told of both.
Workload changing(const std::string& data, const std::string& first, const std::string& second) {
  return {first + " then " + second, [=](std::uint64_t seed) {
            Scenario scenario = openb(data, first);
            Scenario later = openb(data, second);
            fill(scenario, 50, seed);
            fill(later, full_load - 50, seed + 1000);
            for (JobSpec& job : later.jobs) {
              job.submit = Millis{1000} * std::ssize(scenario.jobs);
              scenario.jobs.push_back(job);
            }
            return scenario;
          }};
}

// Lifetimes are exponential, with a mean at which the offered load is `percent` of capacity. The
// run lasts five such lifetimes.
Workload leaving(const std::string& data, const std::string& list, std::int64_t percent) {
  return {list + " at " + std::to_string(percent) + "%", [=](std::uint64_t seed) {
            constexpr std::int64_t lifetimes = 5;
            Scenario scenario = openb(data, list);
            fill(scenario, percent * lifetimes, seed);
            scenario.until = scenario.jobs.back().submit;
            Dice dice(seed);
            for (JobSpec& job : scenario.jobs) {
              const double uniform = static_cast<double>(1 + dice.below(1'000'000)) / 1e6;
              job.duration =
                  Millis{1 + std::llround(-std::log(uniform) * scenario.until->real() / lifetimes)};
            }
            return scenario;
          }};
}

Family other_mixes(const std::string& data) {
  Family family{"other mixes"};
  for (const char* list :
       {"cpu050", "cpu100", "cpu200", "gpushare40", "gpushare60", "gpushare80", "gpuspec10",
        "gpuspec20", "gpuspec25", "multigpu20", "multigpu30", "multigpu50"}) {
    family.workloads.push_back(published_workload(data, list));
  }
  family.workloads.push_back(invented(data, "invented: halves and quarters",
                                      {0, 125, 250, 250, 500, 500, 750, 1000, 1000, 2000}));
  family.workloads.push_back(
      invented(data, "invented: tenths", {100, 200, 300, 400, 600, 700, 800, 900, 1000}));
  family.workloads.push_back(invented(
      data, "invented: training", {0, 300, 500, 1000, 1000, 1000, 1000, 2000, 2000, 4000, 8000}));
  return family;
}

Family other_nodes(const std::string& data) {
  const auto on = [&](const std::string& name, const std::string& list, const std::string& nodes) {
    return filled(list + " on " + name, [=] { return openb(data, list, nodes); });
  };
  const std::string dense = "{name: n, count: 400, gpus: 8, cpus: 96, memory: 384G}";
  const std::string small = "{name: n, count: 600, gpus: 4, cpus: 48, memory: 192G}";
  const std::string uneven =
      "{name: a, count: 150, gpus: 8, cpus: 64, memory: 512G}, {name: b, count: 200, gpus: 4, "
      "cpus: 96, memory: 256G},"
      "{name: c, count: 200, gpus: 2, cpus: 32, memory: 64G}";
  const std::string starved = "{name: n, count: 300, gpus: 8, cpus: 64, memory: 512G}";
  const std::string rich = "{name: n, count: 300, gpus: 8, cpus: 192, memory: 2T}";
  const std::string lab =
      "{name: a, count: 12, gpus: 8, cpus: 96, memory: 768G}, {name: b, count: 8, gpus: 4, cpus: "
      "32, memory: 256G}";
  return {"other nodes",
          {on("400 x 8", "default", dense), on("400 x 8", "multigpu30", dense),
           on("600 x 4", "default", small), on("600 x 4", "gpushare60", small),
           on("uneven nodes", "default", uneven), on("uneven nodes", "cpu200", uneven),
           on("20 nodes", "default", lab), on("few CPUs", "default", starved),
           on("few CPUs", "cpu250", starved), on("many CPUs", "default", rich)}};
}

}  // namespace

Workload published_workload(const std::string& data, const std::string& list) {
  return filled(list, [=] { return openb(data, list); });
}

std::vector<Family> other_workloads(const std::string& data) {
  return {other_mixes(data),
          other_nodes(data),
          {"a mix that changes",
           {changing(data, "gpushare100", "multigpu40"),
            changing(data, "multigpu40", "gpushare100"), changing(data, "default", "gpuspec33"),
            changing(data, "cpu250", "gpushare60"), changing(data, "default", "cpu250")}},
          {"jobs that leave",
           {leaving(data, "default", 110), leaving(data, "cpu250", 110),
            leaving(data, "gpushare100", 100), leaving(data, "gpuspec33", 110),
            leaving(data, "multigpu40", 110), leaving(data, "multigpu50", 100)}}};
}

}  // namespace allot
