#include "telemetry/dcgm.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <tuple>

#include "telemetry/prometheus.hpp"

namespace allot::telemetry {
namespace {

// A page costs no more than this, whatever it holds.
constexpr std::size_t most_cards = 256;
constexpr std::size_t most_parts = 64;
constexpr std::size_t most_pods = 256;
constexpr std::size_t longest_label = 256;
// A ratio that rounds to no load is the driver's own housekeeping.
constexpr double least_activity = 0.1;

// One instance's figures, or a whole GPU's, by their names without "DCGM_FI_".
struct Rows {
  std::string profile;
  std::set<std::string> pods;
  std::map<std::string_view, double> figures;

  Figure operator[](std::string_view name) const {
    const auto found = figures.find(name);
    return found == figures.end() ? std::nullopt : Figure(found->second);
  }
};

struct Draft {
  Card card;
  std::map<std::string, Rows> instances;

  // What belongs to the board is repeated for each instance. It goes by the first name that is
  // there.
  Figure board(std::initializer_list<std::string_view> names) const {
    for (const std::string_view name : names) {
      for (const auto& [instance, rows] : instances) {
        if (const Figure figure = rows[name]) return figure;
      }
    }
    return std::nullopt;
  }
};

// DCGM marks what it cannot tell with the sixteen highest 32-bit integers, and with 2^47 and up.
bool is_figure(double value) {
  return value >= 0 && value < 0x1p47 && (value < 0x7ffffff0 || value > 0x7fffffff);
}

std::string first_label(const Metric& metric, std::string_view key, std::string_view otherwise) {
  const std::string text = metric.label(key);
  return (text.empty() ? metric.label(otherwise) : text).substr(0, longest_label);
}

void add_row(const Metric& metric, std::string_view name, Draft& draft) {
  const std::string instance = first_label(metric, "GPU_I_ID", "");
  if (draft.instances.size() == most_parts && !draft.instances.contains(instance)) return;
  Rows& rows = draft.instances[instance];
  if (rows.profile.empty()) rows.profile = first_label(metric, "GPU_I_PROFILE", "");
  // Prometheus renames a target's labels where it has its own of those names.
  const std::string pod = first_label(metric, "exported_pod", "pod");
  if (!pod.empty() && rows.pods.size() < most_pods)
    rows.pods.insert(first_label(metric, "exported_namespace", "namespace") + "/" + pod);
  if (!is_figure(metric.value)) return;
  rows.figures[name] = metric.value;
  if (name != "DEV_XID_ERRORS" || metric.value > 9999) return;
  std::set<int>& xids = draft.card.xids ? *draft.card.xids : draft.card.xids.emplace();
  if (metric.value >= 1) xids.insert(static_cast<int>(metric.value));
}

Figure percent(Figure figure, double scale) {
  if (!figure || *figure * scale > 101) return std::nullopt;
  return std::min(*figure * scale, 100.0);
}

Card::Part part_of(const std::string& instance, const Rows& rows, const std::string& model) {
  Card::Part part{instance, rows.profile, 1, rows.pods};
  if (!instance.empty()) {
    const double slices = model.ends_with("A30") ? 4 : 7;
    const auto taken = static_cast<double>(std::strtol(rows.profile.c_str(), nullptr, 10));
    part.fraction = std::clamp(taken, 1.0, slices) / slices;
  }
  // The first is a glance, which can miss a job that works in bursts. MIG has only the second.
  part.load =
      std::max(percent(rows["DEV_GPU_UTIL"], 1), percent(rows["PROF_GR_ENGINE_ACTIVE"], 100));
  part.memory_used_mib = rows["DEV_FB_USED"];
  const double busiest =
      std::max({part.load, percent(rows["DEV_ENC_UTIL"], 1), percent(rows["DEV_DEC_UTIL"], 1)})
          .value_or(0);
  if (part.load || busiest >= least_activity) part.active = busiest >= least_activity;
  return part;
}

void add_up_parts(Card& card) {
  Figure load = 0;
  Figure memory = 0;
  for (const Card::Part& part : card.parts) {
    load = load && part.load ? Figure(*load + *part.load * part.fraction) : std::nullopt;
    memory =
        memory && part.memory_used_mib ? Figure(*memory + *part.memory_used_mib) : std::nullopt;
  }
  card.reading.load = percent(load, 1);
  card.reading.memory_used_mib = memory;
}

Card finish(Draft draft) {
  Card& card = draft.card;
  for (const auto& [instance, rows] : draft.instances) {
    if (!instance.empty() || draft.instances.size() == 1)
      card.parts.push_back(part_of(instance, rows, card.model));
  }
  add_up_parts(card);
  Reading& reading = card.reading;
  reading.power_watts = draft.board({"DEV_POWER_USAGE"});
  reading.power_limit_watts = draft.board({"DEV_ENFORCED_POWER_LIMIT", "DEV_POWER_MGMT_LIMIT"});
  reading.temperature_celsius = draft.board({"DEV_GPU_TEMP"});
  if (const Figure bits = draft.board({"DEV_CLOCKS_EVENT_REASONS", "DEV_CLOCK_THROTTLE_REASONS"}))
    reading.clock_reasons = static_cast<std::uint64_t>(*bits);
  reading.pcie_errors = draft.board({"DEV_PCIE_REPLAY_COUNTER"});
  for (const std::string_view name :
       {"DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL", "DEV_NVLINK_CRC_DATA_ERROR_COUNT_TOTAL",
        "DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL", "DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL"}) {
    if (const Figure errors = draft.board({name}))
      reading.nvlink_errors = reading.nvlink_errors.value_or(0) + *errors;
  }
  if (const Figure failed = draft.board({"DEV_ROW_REMAP_FAILURE"})) card.remap_failed = *failed > 0;
  card.uncorrected_errors = draft.board({"DEV_ECC_DBE_VOL_TOTAL"});
  return std::move(card);
}

}  // namespace

std::vector<Card> read_dcgm(std::string_view page) {
  constexpr std::string_view prefix = "DCGM_FI_";
  std::map<std::string, Draft> drafts;
  read_metrics(page, [&](const Metric& metric) {
    if (!metric.name.starts_with(prefix)) return;
    const std::string uuid = first_label(metric, "UUID", "uuid");
    if (uuid.empty() || (drafts.size() == most_cards && !drafts.contains(uuid))) return;
    const auto [entry, added] = drafts.try_emplace(uuid);
    if (added) {
      entry->second.card = {uuid, first_label(metric, "gpu", ""),
                            first_label(metric, "modelName", "")};
    }
    add_row(metric, metric.name.substr(prefix.size()), entry->second);
  });
  std::vector<Card> cards;
  cards.reserve(drafts.size());
  for (auto& [uuid, draft] : drafts) cards.push_back(finish(std::move(draft)));
  std::ranges::stable_sort(cards, {}, [](const Card& card) {
    return std::tuple(card.index.size(), std::string_view(card.index));
  });
  return cards;
}

}  // namespace allot::telemetry
