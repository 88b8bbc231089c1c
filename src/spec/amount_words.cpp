#include "spec/amount_words.hpp"

#include <fmt/format.h>

#include <array>
#include <nlohmann/json.hpp>

#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

constexpr std::size_t most_listed = 8;

struct ResourceWords {
  const char* key;
  const char* noun;
  bool in_mib;
};

ResourceWords words_for(Resource resource) {
  constexpr std::array<ResourceWords, 8> words{{{"gpus", "GPU", false},
                                                {"gpus", "GPU", false},
                                                {"gpu_memory", "GPU memory", true},
                                                {"mig", "MIG slice", false},
                                                {"cpus", "CPU", false},
                                                {"memory", "memory", true},
                                                {"disk", "disk", true},
                                                {"counter", "", false}}};
  return words.at(static_cast<std::size_t>(resource));
}

}  // namespace

const char* key_of(Resource resource) { return words_for(resource).key; }

std::string bare_amount(Resource resource, std::int64_t amount) {
  return words_for(resource).in_mib ? approximate_size({amount}) : format_thousandths(amount);
}

std::string amount_of(Resource resource, std::int64_t amount) {
  const ResourceWords words = words_for(resource);
  if (words.in_mib) return fmt::format("{} of {}", bare_amount(resource, amount), words.noun);
  return fmt::format("{} {}{}", bare_amount(resource, amount), words.noun,
                     amount > 1000 || amount == 0 ? "s" : "");
}

std::string amount_of(const Shortfall& lack, std::int64_t amount) {
  if (lack.resource != Resource::counter) return amount_of(lack.resource, amount);
  return fmt::format("{} {}", format_thousandths(amount), lack.name);
}

std::string amount_of(GpuUnits gpus) {
  return amount_of(Resource::gpus, in_thousandths(gpus).value);
}

Json amount_to_json(Resource resource, std::int64_t amount) {
  return words_for(resource).in_mib ? Json(amount) : thousandths_to_json(amount);
}

std::string first_few(std::vector<std::string> items, std::string_view separator) {
  if (items.size() > most_listed) {
    const std::size_t more = items.size() - most_listed;
    items.resize(most_listed);
    items.push_back(fmt::format("and {} more", more));
  }
  return join(items, separator);
}

}  // namespace allot
