#include "accounts/queue_view.hpp"

#include <nlohmann/json.hpp>

#include "accounts/prospects.hpp"

namespace allot {
namespace {

Json allowance_view(const Allowance& allowance, const Rules& rules) {
  Json view = Json::object();
  if (allowance.gpus) view["gpus"] = thousandths_to_json(allowance.gpus->value);
  for (const auto& [model, gpus] : allowance.models)
    view["models"][rules.models[model].reason] = thousandths_to_json(gpus.value);
  if (allowance.cpus) view["cpus"] = thousandths_to_json(allowance.cpus->value);
  if (allowance.memory) view["memory_mib"] = allowance.memory->value;
  return view;
}

}  // namespace

Json queue_view(const QueueReport& report, const QueueRules& queue, const Rules& rules) {
  const Json stated{{"quota", allowance_view(queue.quota, rules)},
                    {"limit", allowance_view(queue.limit, rules)},
                    {"lend", allowance_view(queue.lend, rules)}};
  Json by_model = Json::object();
  for (std::size_t model = 0; model < report.use_by_model.size(); ++model)
    by_model[rules.models[model].reason] = gpus_to_json(report.use_by_model[model]);
  return {{"name", report.name},
          {"parent", text_or_null(report.parent)},
          {"quota", gpus_to_json(report.quota)},
          {"limit", stated["limit"].value("gpus", Json())},
          {"lend", stated["lend"].value("gpus", Json())},
          {"weight", thousandths_to_json(queue.weight)},
          {"turn_seconds", queue.turn ? thousandths_to_json(queue.turn->value) : Json()},
          {"share", gpus_to_json(report.share)},
          {"use", gpus_to_json(report.use)},
          {"borrowed", gpus_to_json(report.borrowed)},
          {"waiting", gpus_to_json(report.waiting)},
          {"recent_use", gpus_to_json(report.recent)},
          {"running_jobs", report.running_jobs},
          {"waiting_jobs", report.waiting_jobs},
          {"use_by_model", by_model},
          {"cpus_used", thousandths_to_json(report.host_use.cpus.value)},
          {"memory_used_mib", report.host_use.memory.value},
          {"stated", stated}};
}

}  // namespace allot
