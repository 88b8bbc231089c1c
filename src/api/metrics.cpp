#include "api/metrics.hpp"

#include <fmt/format.h>

#include <set>

#include "core/inspection.hpp"

namespace allot {
namespace {

// Users and namespaces can each have a queue, and nothing bounds their number.
constexpr std::size_t most_queues = 200;

// Prometheus's text format. A family without samples is left out.
class Exposition {
 public:
  using Pairs = std::initializer_list<std::pair<const char*, std::string_view>>;

  void begin(std::string_view name, const char* help) {
    name_ = fmt::format("allot_{}", name);
    heading_ = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help,
                           name.ends_with("_total") ? "counter" : "gauge");
  }

  void add(double value, Pairs labels = {}) {
    text_ += std::exchange(heading_, "") + name_;
    char before = '{';
    for (const auto& [label, text] : labels) {
      text_ += fmt::format("{}{}=\"", std::exchange(before, ','), label);
      for (const char byte : text) {
        if (byte == '\\' || byte == '"' || byte == '\n') text_ += '\\';
        text_ += byte == '\n' ? 'n' : byte;
      }
      text_ += '"';
    }
    text_ += fmt::format("{} {}\n", labels.size() > 0 ? "}" : "", value);
  }

  Response response() {
    return {200, std::move(text_), "text/plain; version=0.0.4; charset=utf-8"};
  }

 private:
  std::string name_;
  std::string heading_;
  std::string text_;
};

double in_gpus(GpuUnits gpus) { return gpus.real() / units_per_gpu.real(); }

void add_classes(const Accounts& accounts, Exposition& page) {
  using Key = std::pair<std::string, std::string>;
  std::map<Key, GpuUnits> by_class;
  std::map<Key, GpuUnits> by_cause;
  for (const GpuKind& kind : accounts.state().cluster().kinds) {
    for (const char* name : class_names) by_class[{kind.model, name}];
    for (const char* cause : stranding_names) by_cause[{kind.model, cause}];
  }
  for (NodeId node = 0; node < accounts.state().cluster().nodes.size(); ++node) {
    for (const Item& item : accounts.items(node)) {
      const bool stranded = item.name == "free" && accounts.anyone_waits();
      by_class[{item.model, stranded ? "stranded" : item.name}] += item.gpus;
      if (stranded) by_cause[{item.model, to_string(accounts.cause_on(node))}] += item.gpus;
    }
  }
  page.begin("gpus", "GPUs in each class. The classes add up to the capacity.");
  for (const auto& [key, gpus] : by_class)
    page.add(in_gpus(gpus), {{"model", key.first}, {"class", key.second}});
  page.begin("stranded_gpus", "Free GPUs that no waiting job can use, by cause.");
  for (const auto& [key, gpus] : by_cause)
    page.add(in_gpus(gpus), {{"model", key.first}, {"cause", key.second}});
}

void add_queues(const State& state, Exposition& page) {
  std::vector<QueueReport> queues = queue_reports(state, state.now);
  std::ranges::stable_sort(queues, std::greater{}, [](const QueueReport& one) {
    return one.quota + one.use + one.waiting;
  });
  page.begin("queues_left_out", "Queues that are too small to be among the 200 that are listed.");
  page.add(static_cast<double>(std::max(queues.size(), most_queues) - most_queues));
  queues.resize(std::min(queues.size(), most_queues));
  const auto add = [&](const char* name, const char* help, GpuUnits QueueReport::* amount) {
    page.begin(name, help);
    for (const QueueReport& queue : queues)
      page.add(in_gpus(queue.*amount), {{"queue", queue.name}});
  };
  add("queue_used_gpus", "GPUs that a queue's jobs have.", &QueueReport::use);
  add("queue_quota_gpus", "A queue's quota in force.", &QueueReport::quota);
  add("queue_share_gpus", "What a queue is due now.", &QueueReport::share);
  add("queue_waiting_gpus", "GPUs that a queue's waiting jobs ask for.", &QueueReport::waiting);
}

void add_power(const State& state, Exposition& page) {
  const std::vector<BudgetReport> budgets = state.grid.reports();
  page.begin("power_usable_watts", "A power budget, less its headroom.");
  for (const BudgetReport& one : budgets)
    page.add(one.budget.usable.real(), {{"budget", one.budget.name}});
  page.begin("power_draw_watts", "What counts against a power budget: measured, or else limits.");
  for (const BudgetReport& one : budgets) page.add(one.draw.real(), {{"budget", one.budget.name}});
}

struct GpuMetric {
  const char* name;
  const char* help;
  telemetry::Figure telemetry::Reading::* figure;
  double scale = 1;
};

constexpr std::array gpu_metrics{
    GpuMetric{"gpu_load_ratio", "A GPU's utilisation.", &telemetry::Reading::load, 0.01},
    GpuMetric{"gpu_memory_used_bytes", "A GPU's memory in use.",
              &telemetry::Reading::memory_used_mib, 1 << 20},
    GpuMetric{"gpu_power_watts", "A GPU's draw.", &telemetry::Reading::power_watts},
    GpuMetric{"gpu_temperature_celsius", "A GPU's temperature.",
              &telemetry::Reading::temperature_celsius},
    GpuMetric{"gpu_nvlink_errors_total", "Errors on a GPU's NVLinks.",
              &telemetry::Reading::nvlink_errors},
    GpuMetric{"gpu_pcie_errors_total", "Errors on a GPU's PCIe link.",
              &telemetry::Reading::pcie_errors},
    GpuMetric{"gpu_infiniband_errors_total", "Errors on the InfiniBand ports near a GPU.",
              &telemetry::Reading::infiniband_errors}};

// What is not measured has no sample.
void add_readings(const MetricSources& sources, Exposition& page) {
  const std::vector<Node>& nodes = sources.accounts->state().cluster().nodes;
  std::vector<std::tuple<std::string_view, std::string, telemetry::Reading>> gpus;
  for (NodeId node = 0; node < nodes.size(); ++node) {
    for (std::size_t gpu = 0; gpu < nodes[node].gpus.size(); ++gpu)
      gpus.emplace_back(nodes[node].name, std::to_string(gpu), sources.reading_of({node, gpu}));
  }
  for (const GpuMetric& metric : gpu_metrics) {
    page.begin(metric.name, metric.help);
    for (const auto& [node, gpu, reading] : gpus) {
      if (const telemetry::Figure value = reading.*metric.figure)
        page.add(*value * metric.scale, {{"node", node}, {"gpu", gpu}});
    }
  }
  page.begin("gpu_throttled", "Whether a GPU is slowed by more than its power cap.");
  for (const auto& [node, gpu, reading] : gpus) {
    if (reading.clock_reasons)
      page.add(reading.is_throttled() ? 1 : 0, {{"node", node}, {"gpu", gpu}});
  }
}

void add_activity(const MetricSources& sources, Exposition& page) {
  std::map<std::string, int> jobs = sources.jobs;
  page.begin("jobs", "Jobs that have not ended, by state.");
  for (const char* state : {"waiting", "starting", "running", "stopping", "asleep"})
    page.add(jobs[state], {{"state", state}});
  page.begin("longest_wait_seconds", "How long the job that has waited longest has waited.");
  page.add(sources.longest_wait.real() / 1000);

  // A counter that appeared only with its first event would hide that one from `increase`.
  std::map<std::string, std::int64_t> events = sources.journal->appended_by_event();
  for (const char* event : {"submit", "start", "evict", "finish", "cancel", "reject", "risk"})
    events[event];
  page.begin("events_total", "Events journalled since this scheduler began.");
  for (const auto& [event, count] : events)
    page.add(static_cast<double>(count), {{"event", event}});

  std::map<FindingKind, int> findings;
  for (const auto& [key, finding] : sources.findings->open()) ++findings[finding.kind];
  page.begin("open_findings", "Open findings, by kind.");
  for (int index = 0; index <= static_cast<int>(FindingKind::faulty_gpu); ++index) {
    const auto kind = static_cast<FindingKind>(index);
    page.add(findings[kind], {{"kind", to_string(kind)}});
  }
  page.begin("journal_full", "Whether the journal's disk is too full to take it.");
  page.add(sources.journal_is_full ? 1 : 0);
}

}  // namespace

void MetricSources::count_job(const std::string& state, Millis age) {
  ++jobs[state];
  if (state == "waiting") longest_wait = std::max(longest_wait, age);
}

Response metrics_page(const MetricSources* sources) {
  Exposition page;
  page.begin("build_info", "The version of allot.");
  page.add(1, {{"version", ALLOT_VERSION}});
  page.begin("leader", "Whether this allot is the one that schedules.");
  page.add(sources ? 1 : 0);
  if (sources == nullptr) return page.response();
  add_classes(*sources->accounts, page);
  add_queues(sources->accounts->state(), page);
  add_power(sources->accounts->state(), page);
  add_activity(*sources, page);
  add_readings(*sources, page);
  return page.response();
}

}  // namespace allot
