#include "adaptive_loads.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "harness.hpp"
#include "sim/fill.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

Json sized_defaults() {
  return {{"preemptible", true}, {"checkpoint", "signal"}, {"restart_cost", 30}};
}

// From 0 up to 1.
double unit(Dice& dice) {
  constexpr std::size_t steps = std::size_t{1} << 30;
  return static_cast<double>(dice.below(steps)) / steps;
}

double to_the_millisecond(double seconds) { return std::round(seconds * 1000) / 1000; }

// Iterations a second by number of GPUs, up to the fastest that the cluster holds.
std::map<int, double> rates_of(const std::vector<Value>& table, const Value& job, int gpus) {
  std::map<int, double> rates;
  for (const Value& row : table) {
    if (read_number(row.items[0]) != number_in(job, "batch_size")) continue;
    for (const Value& cell : row.items) {
      if (&cell != row.items.data() && std::stoi(cell.key) <= gpus && read_number(cell) > 0)
        rates[std::stoi(cell.key)] = read_number(cell);
    }
  }
  if (rates.empty()) job.fail("has a batch size with no throughputs");
  rates.erase(std::next(std::ranges::max_element(rates, {}, &std::pair<const int, double>::second)),
              rates.end());
  return rates;
}

}  // namespace

SliceLoads::SliceLoads(const std::string& data) {
  for (const Value& row : rows_of(data + "/miso/step_seconds.csv")) {
    std::vector<Speed>& speeds = speeds_.emplace_back();
    for (const Value& cell : row.items) {
      if (cell.key == "job") continue;
      speeds.push_back({cell.key.substr(0, 2), std::stoi(cell.key),
                        std::min(1.0, number_in(row, "7g.40gb") / read_number(cell))});
    }
  }
  for (const Value& row : rows_of(data + "/philly/philly.csv")) {
    const double duration = number_in(row, "duration");
    if (number_in(row, "num_gpus") == 1 && duration >= 600 && duration <= 7200)
      durations_.push_back(duration);
  }
}

Scenario SliceLoads::draw(const SliceCase& which, std::uint64_t seed) const {
  constexpr int count = 240;
  constexpr int gpus = 8;
  Dice dice(seed);
  const double mean = std::accumulate(durations_.begin(), durations_.end(), 0.0) /
                      static_cast<double>(durations_.size());
  std::vector<std::string> queues;
  queues.reserve(count);
  for (int job = 0; job < count; ++job)
    queues.emplace_back(1, job < count / 2 ? 'a' : static_cast<char>('b' + job % 3));
  for (std::size_t left = queues.size(); which.load > 0 && left > 1; --left)
    std::swap(queues[left - 1], queues[dice.below(left)]);
  Json jobs = Json::array();
  double now = 0;
  for (const std::string& queue : queues) {
    const double duration = durations_[dice.below(durations_.size())];
    if (which.load > 0) now -= std::log(1 - unit(dice)) * mean / gpus / which.load;
    Json job{{"queue", queue},
             {"submit", to_the_millisecond(now)},
             {"duration", duration},
             {"estimate", duration},
             {"speeds", speeds_to_json(speeds_[dice.below(speeds_.size())])}};
    const double slack = which.least_slack + unit(dice) * (which.most_slack - which.least_slack);
    if (slack > 0 && (!which.pushy || queue == "a"))
      job["deadline"] = to_the_millisecond(slack * duration);
    jobs.push_back(std::move(job));
  }
  const Json node{
      {"name", "n"}, {"gpus", gpus}, {"model", "A100"}, {"gpu_memory", "40G"}, {"mig", true}};
  return read_scenario(to_value(
      {{"defaults", sized_defaults()},
       {"policy", {{"goal", which.saving ? "saving" : "speed"}}},
       {"queues", Json::parse(R"([{"name": "a"}, {"name": "b"}, {"name": "c"}, {"name": "d"}])")},
       {"nodes", Json::array({node})},
       {"jobs", jobs}}));
}

GangLoad gang_load(const std::string& data, const std::string& trace, int nodes,
                   std::optional<std::uint64_t> seed) {
  const std::string folder = data + "/elasticflow/";
  const std::vector<Value> rows = rows_of(folder + trace + ".csv");
  std::map<std::string, std::vector<Value>> tables;
  Dice dice(seed.value_or(0));
  GangLoad load;
  Json jobs = Json::array();
  for (const Value& row : rows) {
    const std::string& model = cell_of(row, "model_name").text;
    if (!tables.contains(model))
      tables[model] = rows_of(fmt::format("{}throughputs_A100/{}.csv", folder, model));
    const std::map<int, double> rates = rates_of(tables[model], row, 8 * nodes);
    const auto& [most, fastest] = *rates.rbegin();
    Json speeds;
    for (const auto& [size, rate] : rates) speeds[std::to_string(size)] = rate / fastest;
    const double submit = number_in(row, "submission_time");
    const double duration = to_the_millisecond(number_in(row, "num_iteration") / fastest);
    const double deadline = seed ? number_in(row, "duration") * (0.5 + unit(dice))
                                 : number_in(row, "deadline") - submit;
    jobs.push_back({{"submit", submit - number_in(rows[0], "submission_time")},
                    {"replicas", most},
                    {"min_replicas", 1},
                    {"speeds", speeds},
                    {"duration", duration},
                    {"estimate", duration},
                    {"deadline", to_the_millisecond(deadline)}});
    load.recorded_sizes.push_back(static_cast<int>(number_in(row, "num_gpu")));
  }
  const Json node{{"name", "n"}, {"count", nodes}, {"gpus", 8}, {"model", "A100"}};
  load.scenario = read_scenario(
      to_value({{"defaults", sized_defaults()}, {"nodes", Json::array({node})}, {"jobs", jobs}}));
  return load;
}

Scenario service_load(const std::string& data, const std::string& sleep_after) {
  std::vector<Value> rows = rows_of(data + "/genai/lora_request_trace.csv");
  std::erase_if(rows, [](const Value& row) {
    return row.find("exec_time_seconds") == nullptr || number_in(row, "exec_time_seconds") <= 0;
  });
  Millis first = end_of_time;
  for (const Value& row : rows) first = std::min(first, read_date_time(cell_of(row, "gmt_create")));
  std::map<std::string, Json> requests;
  for (const Value& row : rows) {
    const Value* model = row.find("checkpoint_model_version_id");
    requests[model ? model->text : "unnamed"].push_back(
        {{"at", (read_date_time(cell_of(row, "gmt_create")) - first).real() / 1000},
         {"duration", number_in(row, "exec_time_seconds")}});
  }
  Json jobs = Json::array();
  for (const auto& [model, list] : requests) {
    jobs.push_back({{"name", model},
                    {"replicas", 8},
                    {"min_replicas", 1},
                    {"startup", 30},
                    {"sleep_after", sleep_after},
                    {"requests", list}});
  }
  const Json node{{"name", "n"}, {"count", 16}, {"gpus", 8}};
  return read_scenario(to_value({{"nodes", Json::array({node})}, {"jobs", jobs}}));
}

}  // namespace allot
