#include "spec/traces.hpp"

#include <algorithm>

#include "spec/job.hpp"
#include "spec/limits.hpp"
#include "spec/nodes.hpp"
#include "spec/table.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

using Names = std::vector<std::string>;

// A published format.
struct Format {
  Names numbers;
  Names texts;

  Column kind(std::string_view name) const {
    if (std::ranges::count(numbers, name) > 0) return Column::number;
    return std::ranges::count(texts, name) > 0 ? Column::text : Column::unknown;
  }

  void check(const Table& table) const {
    Names all = numbers;
    all.insert(all.end(), texts.begin(), texts.end());
    table.header().check_keys(all);
  }
};

Format openb_pods() {
  return {split("cpu_milli memory_mib num_gpu gpu_milli creation_time deletion_time scheduled_time",
                " "),
          {"name", "gpu_spec", "qos", "pod_phase"}};
}
Format openb_nodes() { return {{"cpu_milli", "memory_mib", "gpu"}, {"sn", "model"}}; }
Format philly() { return {{"duration", "num_gpus", "gpu_time"}, {"timestamp", "cluster"}}; }

// Rewrites a published row in allot's keys. Errors name the row's own columns.
class Translation {
 public:
  explicit Translation(Value row)
      : row_(std::move(row)), keys_{.kind = Value::Kind::map, .origin = row_.origin} {}

  const Value* find(const char* column) const { return row_.find(column); }
  const Value& need(const char* column) const {
    const Value* cell = find(column);
    if (cell == nullptr) throw InputError(row_.origin.prefix() + column + " is missing");
    return *cell;
  }
  std::int64_t number(const char* column) const {
    return read_integer(need(column), 0, limits::mib);
  }

  void set(const char* key, std::string text) {
    keys_.items.push_back({Value::Kind::text, key, std::move(text), {}, row_.origin});
  }
  void copy(const char* key, const char* column) {
    if (const Value* cell = find(column)) set(key, cell->text);
  }
  void copy_host() {
    set("cpus", format_thousandths(number("cpu_milli")));
    set("memory", format_size({number("memory_mib")}));
  }
  const Value& keys() const { return keys_; }

 private:
  Value row_;
  Value keys_;
};

Value openb_pod(const Value& row) {
  Translation pod(row);
  pod.copy("name", "name");
  pod.copy_host();
  pod.set("gpus", format_thousandths(pod.number("num_gpu") * pod.number("gpu_milli")));
  pod.copy("models", "gpu_spec");
  if (pod.find("creation_time") == nullptr) return pod.keys();
  const Time created = read_duration(pod.need("creation_time"));
  pod.set("submit", format_duration(created));
  if (const Value* deleted = pod.find("deletion_time")) {
    const Value* scheduled = pod.find("scheduled_time");
    const Millis ran = read_duration(*deleted) - (scheduled ? read_duration(*scheduled) : created);
    if (ran < Millis{}) deleted->fail("is before the pod's start");
    pod.set("duration", format_duration(ran));
  }
  return pod.keys();
}

Value philly_job(const Value& row, Millis first_submission) {
  constexpr std::int64_t node_gpus = 8;
  Translation job(row);
  job.copy("user", "cluster");
  job.copy("queue", "cluster");
  job.set("submit", format_duration(read_date_time(job.need("timestamp")) - first_submission));
  job.set("duration", job.need("duration").text);
  // The fewest equal replicas that each fit a node: 12 GPUs are 2 x 6.
  const std::int64_t gpus = read_integer(job.need("num_gpus"), 0, limits::replicas);
  std::int64_t each = std::min(gpus, node_gpus);
  while (each > 0 && gpus % each != 0) --each;
  job.set("gpus", std::to_string(each));
  job.set("replicas", std::to_string(each > 0 ? gpus / each : 1));
  return job.keys();
}

Value openb_node(const Value& row) {
  Translation node(row);
  node.set("name", node.need("sn").text);
  node.copy_host();
  node.set("gpus", std::to_string(node.number("gpu")));
  node.copy("model", "model");
  return node.keys();
}

void for_each_row(const Table& table, const RowHandler& handle) {
  for (std::size_t index = 0; index < table.size(); ++index) handle(table.row(index));
}

void read_philly(const Table& table, const RowHandler& handle) {
  Millis first{INT64_MAX};
  for_each_row(table, [&](const Value& row) {
    first = std::min(first, read_date_time(Translation(row).need("timestamp")));
  });
  for_each_row(table, [&](const Value& row) { handle(philly_job(row, first)); });
}

Column job_column(std::string_view name) {
  if (const JobKey* key = find_job_key(name)) {
    return key->form == JobKey::Form::number ? Column::number : Column::text;
  }
  return std::max(openb_pods().kind(name), philly().kind(name));
}

Column node_column(std::string_view name) {
  const Format own{{"count", "gpus", "gpu_memory", "cpus", "memory", "disk"}, node_keys()};
  return std::max(own.kind(name), openb_nodes().kind(name));
}

}  // namespace

void read_job_table(const std::string& path, const RowHandler& handle) {
  const Table table(read_input_file(path), path, job_column);
  if (table.header().find("gpu_milli")) {
    openb_pods().check(table);
    for_each_row(table, [&](const Value& row) { handle(openb_pod(row)); });
  } else if (table.header().find("timestamp") && table.header().find("num_gpus")) {
    philly().check(table);
    read_philly(table, handle);
  } else {
    read_job(table.header(), {}, Driver::simulator);  // a wrong column is wrong even if it is empty
    for_each_row(table, handle);
  }
}

void read_node_table(const std::string& path, const RowHandler& handle) {
  const Table table(read_input_file(path), path, node_column);
  if (table.header().find("sn")) {
    openb_nodes().check(table);
    for_each_row(table, [&](const Value& row) { handle(openb_node(row)); });
  } else {
    check_node_keys(table.header());
    for_each_row(table, handle);
  }
}

}  // namespace allot
