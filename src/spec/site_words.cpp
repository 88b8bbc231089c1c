#include "spec/site_words.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "spec/amount_words.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

std::vector<std::string> names_of(const std::vector<NodeId>& nodes, const Cluster& cluster) {
  std::vector<std::string> names;
  names.reserve(nodes.size());
  for (const NodeId node : nodes) names.push_back(cluster.nodes[node].name);
  return names;
}

// "3.6 kW (4 kW less headroom)"
std::string usable_of(const PowerShortfall& lack) {
  if (lack.usable == lack.stated) return format_power(lack.usable);
  return fmt::format("{} ({} less headroom)", format_power(lack.usable), format_power(lack.stated));
}

std::string what_outlasts(const HoursShortfall& lack) {
  const std::string grace = format_duration(lack.stop_grace);
  if (lack.preemptible) return "its stop_grace is " + grace;
  if (!lack.time_left) return "it is not preemptible and has no time_limit";
  return fmt::format("it may run for {}, and then take {} to stop",
                     format_duration(*lack.time_left), grace);
}

}  // namespace

std::string describe(const PowerShortfall& lack, bool never, const JobLabel& label) {
  if (never) {
    return fmt::format(
        "its GPUs may draw {}, and the power budget {} allows {}{}", format_power(lack.need),
        lack.budget, usable_of(lack),
        lack.base.any() ? ", of which the nodes themselves draw " + format_power(lack.base) : "");
  }
  std::string text = fmt::format(
      "it would break the power budget {}: its GPUs may draw {}, and {} of {} is left{}",
      lack.budget, format_power(lack.need), format_power(lack.spare), usable_of(lack),
      lack.measured ? " by measured draw" : "");
  if (lack.kept_for) text += " beside what is kept for " + label(*lack.kept_for);
  constexpr std::size_t most_named = 8;
  std::vector<std::string> users(lack.users.size());
  for (std::size_t index = 0; index < std::min(users.size(), most_named); ++index) {
    const auto& [job, draw] = lack.users[index];
    users[index] = label(job) + " with " + format_power(draw);
  }
  return users.empty() ? text : text + "; in use by " + first_few(users);
}

std::string describe(const HoursShortfall& lack, bool never, const Cluster& cluster,
                     const Phrases& phrases) {
  const std::string nodes = first_few(names_of(lack.nodes, cluster));
  const Millis longest = lack.longest;
  if (!never)
    return fmt::format("it would fit on {}, but might not be gone when the hours there end: {}",
                       nodes, what_outlasts(lack));
  std::string text = fmt::format("it needs {}, whose hours last at most {}, and {}", nodes,
                                 format_duration(longest), what_outlasts(lack));
  if (lack.preemptible) return text;
  text += fmt::format(". It could run with {}", phrases.preemptible);
  if (longest <= lack.stop_grace) return text;
  return text + ", or with a time_limit below " + format_duration(longest - lack.stop_grace);
}

std::string describe(const std::vector<Absence>& away, const Cluster& cluster,
                     const ClockTime& clock_time) {
  std::vector<std::string> parts;
  for (const auto& [node, owner, until] : away) {
    std::string& part = parts.emplace_back(cluster.nodes[node].name);
    if (until) {
      part += " is outside its hours" + (clock_time ? " until " + clock_time(*until) : "");
    } else {
      part += " is withdrawn" + (owner.empty() ? "" : " for its owner " + owner);
    }
  }
  return first_few(parts);
}

Json to_json(const PowerShortfall& lack) {
  Json users = Json::array();
  for (const auto& [job, draw] : lack.users) users.push_back({{"id", job}, {"watts", draw.value}});
  return {{"budget", lack.budget},
          {"budget_watts", lack.stated.value},
          {"usable_watts", lack.usable.value},
          {"need_watts", lack.need.value},
          {"free_watts", lack.spare.value},
          {"measured", lack.measured},
          {"held_by", lack.kept_for ? Json(*lack.kept_for) : Json()},
          {"holders", users}};
}

Json to_json(const HoursShortfall& lack, const Cluster& cluster) {
  return {{"nodes", names_of(lack.nodes, cluster)},
          {"open_seconds", thousandths_to_json(lack.longest.value)}};
}

Json to_json(const std::vector<Absence>& away, const Cluster& cluster) {
  Json list = Json::array();
  for (const auto& [node, owner, until] : away) {
    list.push_back({{"node", cluster.nodes[node].name},
                    {"owner", text_or_null(owner)},
                    {"state", until ? "closed" : "withdrawn"}});
  }
  return list;
}

std::string leaving_sentence(const std::string& node, const std::string& rule) {
  return fmt::format(
      "it was evicted by the rule {}: {} {}", rule, node,
      rule == "hours" ? "goes back to its owner as its hours end" : "was withdrawn for its owner");
}

}  // namespace allot
