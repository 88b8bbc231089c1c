#include <nlohmann/json.hpp>

#include "eval/commands.hpp"
#include "eval/kube/stage.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot::eval {
namespace {

Json amounts_of(const Rules& rules, const Allowance& allowance) {
  Json amounts = Json::object();
  if (allowance.gpus) amounts["gpus"] = thousandths_to_json(allowance.gpus->value);
  for (const auto& [model, gpus] : allowance.models)
    amounts[rules.models[model].reason] = thousandths_to_json(gpus.value);
  return amounts;
}

class AllotAdapter : public Adapter {
 public:
  explicit AllotAdapter(std::string command) : command_(std::move(command)) {}

  const char* api() const override { return "/apis/allot.dev/v1"; }

  void check(const Case& played) const override {
    if (played.document.find("policy") && command_.empty())
      throw Unplayable("its `policy` needs --configure, a command that gives it to allot");
  }

  void set_up(Stage& stage) override {
    if (const Value* policy = stage.played->document.find("policy")) {
      configured_ = true;
      configure(dump(to_json(*policy)));
    }
    std::vector<QueueRules> teams = teams_of(stage.scenario());
    teams.emplace_back();
    for (const QueueRules& team : teams) {
      Json queue = new_object("allot.dev/v1", "Queue", stage.name_of(team.name));
      Json& spec = queue["spec"];
      spec["weight"] = thousandths_to_json(team.weight);
      if (!team.parent.empty()) spec["parent"] = stage.name_of(team.parent);
      for (const auto& [key, allowance] :
           {std::pair("quota", &team.quota), std::pair("limit", &team.limit),
            std::pair("lend", &team.lend)}) {
        const Json amounts = amounts_of(stage.scenario().rules, *allowance);
        if (!amounts.empty()) spec[key] = amounts;
      }
      stage.make(queue);
    }
  }

  void dress(Stage& stage, const JobSpec& spec, Json& job) const override {
    Json& pod = job["spec"]["template"];
    pod["spec"]["schedulerName"] = "allot";
    pod["metadata"]["labels"]["allot.dev/queue"] = stage.name_of(spec.queue);
    const auto state = [&](const std::string& key, const std::string& value) {
      if (!value.empty()) pod["metadata"]["annotations"]["allot.dev/" + key] = value;
    };
    state("priority", std::to_string(spec.priority));
    state("preemptible", spec.preemptible ? "true" : "false");
    state("models", join(spec.models, ","));
    state("prefer-models", join(spec.prefer_models, ","));
    state("within", join(spec.within, ","));
    if (spec.time_limit) state("time-limit", format_duration(*spec.time_limit));
  }

  void clean_up() override {
    if (std::exchange(configured_, false)) configure("{}");
  }

 private:
  void configure(const std::string& policy) const {
    run_command({"env", "ALLOT_EVAL_POLICY=" + policy, "sh", "-c", command_});
  }

  std::string command_;
  bool configured_ = false;
};

}  // namespace

std::unique_ptr<Adapter> allot_adapter(const Options& options) {
  return std::make_unique<AllotAdapter>(options.configure);
}

}  // namespace allot::eval
