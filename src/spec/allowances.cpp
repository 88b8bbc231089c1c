// `compile_rules`: reads each queue's quota, limit and lend, and checks them against each other.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "spec/config.hpp"
#include "spec/models.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

// Gives each model that an allowance names its entry in `Rules::models`.
class ModelNames {
 public:
  ModelNames(const Cluster& cluster, std::vector<Filter>& models, bool hardware_varies)
      : cluster_(&cluster), models_(&models), hardware_varies_(hardware_varies) {}

  std::size_t index_of(const Value& entry) {
    const Value name{Value::Kind::text, "", entry.key, {}, entry.origin};
    Filter model{read_name(name)};
    for (const GpuKind& kind : cluster_->kinds)
      model.allowed.push_back(model_matches(model.reason, kind.model));
    const bool present = std::ranges::count(model.allowed, true) > 0;
    // A model's nodes may be yet to come. Its name has a digit, which a misspelt `gpus` has not.
    const bool awaited =
        hardware_varies_ && model.reason.find_first_of("0123456789") != std::string::npos;
    if (!present && !awaited && !known_memory(model.reason).any()) refuse_unknown(name);
    for (std::size_t index = 0; index < models_->size(); ++index) {
      const Filter& other = (*models_)[index];
      const bool same_words =
          model_matches(model.reason, other.reason) && model_matches(other.reason, model.reason);
      if (present ? model.allowed == other.allowed : same_words) return index;
      check_apart(name, model, other);
    }
    if (models_->size() == most_named_models)
      name.fail(
          fmt::format("is past the limit of {} models that queues may name", most_named_models));
    models_->push_back(std::move(model));
    return models_->size() - 1;
  }

 private:
  [[noreturn]] void refuse_unknown(const Value& name) const {
    std::vector<std::string> known{"gpus", "cpus", "memory"};
    for (const GpuKind& kind : cluster_->kinds) {
      known.push_back(kind.model);
      for (std::string& word : split(kind.model, " -")) known.push_back(std::move(word));
    }
    name.fail("is none of gpus, cpus and memory, and matches no GPU's model; " +
              suggestion(name.text, known));
  }

  void check_apart(const Value& name, const Filter& model, const Filter& other) const {
    for (KindId kind = 0; kind < cluster_->kinds.size(); ++kind) {
      if (!model.allowed[kind] || !other.allowed[kind]) continue;
      name.fail(
          fmt::format("overlaps {}: both match {}, but they do not match the same GPUs; name "
                      "models so that each GPU is counted under one",
                      in_quotes(other.reason), in_quotes(cluster_->kinds[kind].model)));
    }
  }

  const Cluster* cluster_;
  std::vector<Filter>* models_;
  bool hardware_varies_;
};

Allowance read_allowance(const Value* value, ModelNames& models) {
  if (value == nullptr) return {};
  if (value->kind == Value::Kind::list)
    value->fail("is neither a number of GPUs nor a map, such as {H100: 6, cpus: 96}");
  if (value->kind == Value::Kind::text) return {MilliGpus{read_thousandths(*value)}};
  Allowance allowance;
  for (const Value& entry : value->items) {
    if (entry.key == "gpus") {
      allowance.gpus = MilliGpus{read_thousandths(entry)};
    } else if (entry.key == "cpus") {
      allowance.cpus = read_cpus(entry);
    } else if (entry.key == "memory") {
      allowance.memory = read_size(entry);
    } else {
      const std::size_t model = models.index_of(entry);
      if (!allowance.models.emplace(model, MilliGpus{read_thousandths(entry)}).second)
        entry.fail("is for the same GPUs as an earlier entry");
    }
  }
  return allowance;
}

// An allowance as one row, so that every column is checked alike: these, and then each model.
enum : std::size_t { gpus_column, cpus_column, memory_column, first_model };
constexpr std::size_t column_count = first_model + most_named_models;
using Stated = std::array<std::optional<std::int64_t>, column_count>;
using Sums = std::array<std::int64_t, column_count>;

Stated row_of(const Allowance& allowance) {
  Stated row;
  if (allowance.gpus) row[gpus_column] = allowance.gpus->value;
  if (allowance.cpus) row[cpus_column] = allowance.cpus->value;
  if (allowance.memory) row[memory_column] = allowance.memory->value;
  for (const auto& [model, gpus] : allowance.models) row.at(first_model + model) = gpus.value;
  return row;
}

class QuotaCheck {
 public:
  QuotaCheck(const std::vector<QueueConfig>& queues, const Rules& rules)
      : queues_(&queues), rules_(&rules) {}

  void run() const {
    std::vector<Sums> below(queues_->size());
    for (std::size_t queue = queues_->size(); queue-- > 0;) {
      const Sums quota = quota_of(queue, below[queue]);
      const std::optional<std::size_t> parent = (*queues_)[queue].parent;
      for (std::optional above = queue; above; above = (*queues_)[*above].parent)
        check_limit(queue, quota, *above);
      for (std::size_t column = 0; column < column_count && parent; ++column)
        below[*parent][column] += quota[column];
    }
  }

 private:
  // What is stated or else the children's sum. Quotas by model count towards the GPUs in all.
  Sums quota_of(std::size_t queue, const Sums& children) const {
    const Stated own = row_of(rules_->queues[queue].quota);
    Sums quota{};
    std::int64_t of_models = 0;
    for (std::size_t column = 0; column < column_count; ++column) {
      quota[column] = own[column].value_or(children[column]);
      if (quota[column] < children[column]) {
        fail(queue, "quota",
             fmt::format("the quotas of its children add up to {}, more than its own quota of {}",
                         shown(column, children[column]), shown(column, quota[column])));
      }
      if (column >= first_model) of_models += quota[column];
    }
    quota[gpus_column] = std::max(quota[gpus_column], of_models);
    return quota;
  }

  void check_limit(std::size_t queue, const Sums& quota, std::size_t limited) const {
    const Stated limit = row_of(rules_->queues[limited].limit);
    for (std::size_t column = 0; column < column_count; ++column) {
      const std::int64_t most = limit[column].value_or(quota[column]);
      if (quota[column] <= most) continue;
      const QueueConfig& config = (*queues_)[queue];
      const bool summed = config.has_children && !row_of(rules_->queues[queue].quota)[column];
      fail(queue, summed ? "limit" : "quota",
           fmt::format("its quota of {}{} is above {}", shown(column, quota[column]),
                       summed ? ", the sum of its children's," : "",
                       limited == queue
                           ? "its limit of " + shown(column, most)
                           : fmt::format("the limit of {} of its ancestor {}", shown(column, most),
                                         in_quotes((*queues_)[limited].name))));
    }
  }

  std::string shown(std::size_t column, std::int64_t amount) const {
    if (column == memory_column) return format_size({amount}) + " of memory";
    const std::string model =
        column >= first_model ? rules_->models[column - first_model].reason + " " : "";
    return fmt::format("{} {}{}{}", format_thousandths(amount), model,
                       column == cpus_column ? "CPU" : "GPU", amount == 1000 ? "" : "s");
  }

  [[noreturn]] void fail(std::size_t queue, const char* key, const std::string& problem) const {
    const QueueConfig& config = (*queues_)[queue];
    const Value* place = config.entry.find(key);
    throw InputError(fmt::format("{}queue {}: {}", (place ? *place : config.entry).origin.prefix(),
                                 in_quotes(config.name), problem));
  }

  const std::vector<QueueConfig>* queues_;
  const Rules* rules_;
};

}  // namespace

Rules compile_rules(const Config& config, const Cluster& cluster) {
  Rules rules = config.policy;
  ModelNames models(cluster, rules.models, config.hardware_varies);
  const std::vector<QueueConfig>& queues = config.queues.all();
  for (const QueueConfig& queue : queues) {
    rules.queues.push_back({.name = queue.name,
                            .parent = queue.parent ? queues[*queue.parent].name : "",
                            .quota = read_allowance(stated(queue.entry, "quota"), models),
                            .limit = read_allowance(stated(queue.entry, "limit"), models),
                            .lend = read_allowance(stated(queue.entry, "lend"), models),
                            .weight = queue.weight,
                            .turn = queue.turn});
  }
  QuotaCheck(queues, rules).run();
  compile_site(config, cluster, rules);
  return rules;
}

}  // namespace allot
