#include "eval/slurm/pool.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "eval/commands.hpp"
#include "eval/observation.hpp"
#include "eval/teams.hpp"
#include "spec/text.hpp"

namespace allot::eval {
namespace {

// The value after `key` and `=` in a line of `scontrol --oneliner`.
std::string field_of(const std::string& line, const std::string& key) {
  const std::size_t at = (" " + line).find(" " + key + "=");
  if (at == std::string::npos) return "";
  const std::size_t first = at + key.size() + 1;
  return line.substr(first, line.find(' ', first) - first);
}

// From "gpu:h100:8(S:0),shard:800".
std::int64_t count_in(const std::string& line, const std::string& resource) {
  for (const std::string& entry : split(field_of(line, "Gres"), ",")) {
    const std::string plain = entry.substr(0, entry.find('('));
    if (plain.starts_with(resource + ":"))
      return std::strtoll(plain.substr(plain.rfind(':') + 1).c_str(), nullptr, 10);
  }
  return 0;
}

std::vector<std::string> features_of(const Cluster& cluster, NodeId id) {
  std::vector<std::string> features{pool_feature, slug(cluster.kind_of(id, 0).model)};
  for (const auto& [label, value] : cluster.nodes[id].labels)
    features.push_back(feature_of(label, value));
  return features;
}

}  // namespace

std::string feature_of(const std::string& label, const std::string& value) {
  return label + "-" + value;
}

std::vector<Seat> find_seats(const Scenario& scenario) {
  const Cluster& cluster = scenario.cluster;
  const bool shares = has_shares(scenario);
  std::vector<std::string> lines =
      split(run_command({"scontrol", "--oneliner", "show", "nodes"}), "\n");
  std::vector<Seat> seats;
  for (NodeId id = 0; id < cluster.nodes.size(); ++id) {
    const auto gpus = std::ssize(cluster.nodes[id].gpus);
    if (gpus == 0) throw Unplayable("a node has no GPUs, and Slurm's are matched by theirs");
    const std::vector<std::string> wanted = features_of(cluster, id);
    const std::string resource = "gpu:" + slug(cluster.kind_of(id, 0).model);
    const auto found = std::ranges::find_if(lines, [&](const std::string& line) {
      const std::vector<std::string> has = split(field_of(line, "AvailableFeatures"), ",");
      return count_in(line, resource) == gpus && (!shares || count_in(line, "shard") > 0) &&
             std::ranges::all_of(
                 wanted, [&](const std::string& one) { return std::ranges::count(has, one) > 0; });
    });
    if (found == lines.end()) {
      throw Unplayable(fmt::format("Slurm has no node for {}, with {}:{}{} and the features {}",
                                   cluster.nodes[id].name, resource, gpus, shares ? ", shards" : "",
                                   join(wanted, ", ")));
    }
    seats.push_back({field_of(*found, "NodeName"), count_in(*found, "shard") / gpus});
    lines.erase(found);
  }
  return seats;
}

}  // namespace allot::eval
