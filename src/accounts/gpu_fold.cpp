#include "accounts/gpu_fold.hpp"

#include <nlohmann/json.hpp>

namespace allot {
namespace {

struct Payer {
  std::string_view node;
  std::string_view model;
  std::string_view user;
  std::string_view queue;
};

void book(Sheets& sums, const Payer& payer, const std::string& name, double amount, bool of_user) {
  if (amount <= 0) return;
  const std::string model(payer.model);
  sums[sheets::models][{model}][name] += amount;
  sums[sheets::nodes][{std::string(payer.node)}][name] += amount;
  if (of_user)
    sums[sheets::users][{std::string(payer.user), std::string(payer.queue), model}][name] += amount;
}

void book_readings(const Json& readings, Sheets& sums) {
  for (const Json& reading : readings) {
    const auto text = [&](const char* key) -> const std::string& {
      return reading.at(key).get_ref<const std::string&>();
    };
    const Payer payer{text("node"), text("model"), text("user"), text("queue")};
    for (const char* name : {"measured", "used", "joules"})
      book(sums, payer, name, reading.value(name, 0.0), true);
  }
}

}  // namespace

void GpuFold::move_to(Time t) {
  if (waiting_) waited_ += t - now_;
  now_ = t;
}

GpuFold::NodeEntries& GpuFold::settled(const std::string& node, Sheets& sums) {
  NodeEntries& its = nodes_[node];
  const double all = (now_ - std::exchange(its.since, now_)).real() / 1000;
  const double wanted = (waited_ - std::exchange(its.waited, waited_)).real() / 1000;
  for (const Entry& entry : its.entries) {
    const Payer payer{node, entry.model, entry.user, entry.queue};
    const double stranded = entry.figure == "free" ? wanted : 0;
    book(sums, payer, entry.figure, entry.gpus * (all - stranded), !entry.queue.empty());
    if (stranded > 0) book(sums, payer, "stranded:" + its.cause, entry.gpus * stranded, false);
  }
  return its;
}

void GpuFold::settle(Time t, Sheets& sums) {
  move_to(t);
  for (const auto& [node, its] : nodes_) settled(node, sums);
}

void GpuFold::apply(const Json& event, Time t, Sheets& sums) {
  move_to(t);
  if (event.contains("readings")) book_readings(event["readings"], sums);
  if (event.value("whole", false)) {
    settle(t, sums);
    nodes_.clear();
  }
  static const Json none = Json::object();
  for (const Json& listed : event.contains("nodes") ? event["nodes"] : none) {
    std::vector<Entry>& entries = settled(listed.at("node"), sums).entries;
    entries.clear();
    for (const Json& item : listed.at("items")) {
      std::string name = item.at("class");
      if (item.contains("cause")) name += ":" + item["cause"].get<std::string>();
      entries.push_back({item.at("model"), std::move(name), item.value("user", ""),
                         item.value("queue", ""), item.at("gpus")});
    }
    if (entries.empty()) nodes_.erase(listed["node"].get<std::string>());
  }
  for (const auto& cause : (event.contains("stranded") ? event["stranded"] : none).items()) {
    for (const Json& node : cause.value()) settled(node, sums).cause = cause.key();
  }
  waiting_ = event.value("waiting", waiting_);
}

Json GpuFold::save() const {
  Json nodes = Json::array();
  for (const auto& [node, its] : nodes_) {
    Json entries = Json::array();
    for (const Entry& entry : its.entries)
      entries.push_back({entry.model, entry.figure, entry.user, entry.queue, entry.gpus});
    nodes.push_back({node, its.cause, std::move(entries)});
  }
  return {{"waiting", waiting_}, {"nodes", std::move(nodes)}};
}

void GpuFold::load(const Json& saved, Time t) {
  *this = {};
  now_ = t;
  waiting_ = saved.at("waiting");
  for (const Json& node : saved.at("nodes")) {
    NodeEntries& its = nodes_[node.at(0)] = {.cause = node.at(1), .since = t};
    for (const Json& entry : node.at(2))
      its.entries.push_back({entry.at(0), entry.at(1), entry.at(2), entry.at(3), entry.at(4)});
  }
}

}  // namespace allot
