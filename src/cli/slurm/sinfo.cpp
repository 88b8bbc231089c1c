#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "cli/slurm/commands.hpp"
#include "slurm/columns.hpp"
#include "spec/text.hpp"

namespace allot::slurm {
namespace {

const std::vector<Option>& sinfo_options() {
  constexpr auto nothing = Option::Takes::nothing;
  static const std::vector<Option> known{{"all", 'a', nothing},    {"format", 'o'},
                                         {"help", 0, nothing},     {"long", 'l', nothing},
                                         {"Node", 'N', nothing},   {"noheader", 'h', nothing},
                                         {"partition", 'p'},       {"summarize", 's', nothing},
                                         {"version", 'V', nothing}};
  return known;
}

// Its short name and its long one, by the machine's GPUs.
std::pair<const char*, const char*> node_state(const Json& gpus) {
  const auto count = [&](const auto& test) { return std::ranges::count_if(gpus, test); };
  const auto used = count([](const Json& gpu) { return !gpu.at("jobs").empty(); });
  const auto open = count([](const Json& gpu) { return gpu.at("state") == "free"; });
  if (used > 0) return open > 0 ? std::pair("mix", "mixed") : std::pair("alloc", "allocated");
  return open > 0 || gpus.empty() ? std::pair("idle", "idle") : std::pair("drain", "drained");
}

std::string gres_of(const Json& gpus) {
  std::map<std::string, int> counts;
  for (const Json& gpu : gpus) ++counts[join(split(lower(cell(gpu.at("model"))), " "), "_")];
  Words entries;
  for (const auto& [type, count] : counts) entries.push_back(fmt::format("gpu:{}:{}", type, count));
  return entries.empty() ? "(null)" : join(entries, ",");
}

std::string node_format(const Options& options) {
  if (options.has("format")) return options.text("format");
  if (options.has("long")) return "%16N %12P %.11T %.5c %.8m %G";
  return options.has("Node") ? "%16N %.5D %12P %t" : "%12P %.5a %.10l %.6D %.6t %N";
}

}  // namespace

// Each queue is a partition of the one machine.
int sinfo(Words words) {
  Options options;
  const Words operands = options.read_all(sinfo_options(), std::move(words));
  if (print_about(options, sinfo_options())) return 0;
  if (!operands.empty()) throw InputError("unexpected " + in_quotes(operands[0]));
  const Client client = connect({});
  const Machine machine = machine_of(client);
  const Json gpus = client.get("/v1/gpus");
  const auto [code, state] = node_state(gpus);
  Fields fields{{'a', "up"},
                {'l', "infinite"},
                {'D', "1"},
                {'t', code},
                {'T', state},
                {'N', machine.name},
                {'n', machine.name},
                {'c', std::to_string(machine.cpus)},
                {'G', gres_of(gpus)},
                {'f', "(null)"},
                {'m', cell(client.get("/v1/server?brief=1").at("memory_mib"))}};
  const std::string format = node_format(options);
  const std::string header = format_line(format, {{'P', "PARTITION"},
                                                  {'R', "PARTITION"},
                                                  {'a', "AVAIL"},
                                                  {'l', "TIMELIMIT"},
                                                  {'D', "NODES"},
                                                  {'t', "STATE"},
                                                  {'T', "STATE"},
                                                  {'N', "NODELIST"},
                                                  {'n', "HOSTNAMES"},
                                                  {'c', "CPUS"},
                                                  {'G', "GRES"},
                                                  {'f', "AVAIL_FEATURES"},
                                                  {'m', "MEMORY"}});
  if (!options.has("noheader")) print_line(header);
  const Words wanted = split(options.text("partition"), ",");
  std::string last;
  for (const std::string& queue : machine.queues) {
    if (!wanted.empty() && std::ranges::count(wanted, queue) == 0) continue;
    fields['P'] = fields['R'] = queue;
    if (const std::string line = format_line(format, fields); std::exchange(last, line) != line)
      print_line(line);
  }
  return 0;
}

}  // namespace allot::slurm
