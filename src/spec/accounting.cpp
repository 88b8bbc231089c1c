#include "spec/accounting.hpp"

#include "spec/models.hpp"
#include "spec/readers.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

constexpr double most_price = 1e9;
constexpr Millis least_retention{86'400'000};

double read_price(const Value& entry) {
  const std::string_view text = trim(entry.as_text());
  if (text.find_first_not_of("0123456789.,+-eE") != std::string_view::npos)
    entry.fail("is not a price: give a number for one GPU-hour, such as 2.5, with no currency");
  const double price = read_number(entry);
  if (price < 0 || price > most_price) entry.fail("is not a price from 0 to 1000000000");
  return price;
}

Prices read_prices(const Value& given) {
  Prices prices;
  for (const Value& entry : given.as_map()) {
    const std::string model = read_name({Value::Kind::text, "prices", entry.key, {}, entry.origin});
    for (const auto& [other, price] : prices) {
      if (model_matches(model, other) && model_matches(other, model))
        entry.fail("is a second price for " + in_quotes(other));
    }
    prices[model] = read_price(entry);
  }
  return prices;
}

}  // namespace

Accounting read_accounting(const Value& document) {
  Accounting accounting;
  if (const Value* prices = document.find("prices")) accounting.prices = read_prices(*prices);
  const Value* journal = document.find("journal");
  if (journal == nullptr) return accounting;
  journal->check_keys({"retention"});
  if (const Value* retention = stated(*journal, "retention")) {
    accounting.retention = read_optional_duration(*retention);
    // A bare 90 is seconds, and would throw away what was meant to be kept.
    if (accounting.retention.value_or(least_retention) < least_retention)
      retention->fail("is less than a day; give a duration such as 90d, or none");
  }
  return accounting;
}

std::optional<double> price_of(const Prices& prices, const std::string& model) {
  std::optional<double> found;
  std::size_t most_words = 0;
  for (const auto& [wanted, price] : prices) {
    const std::size_t words = split(wanted, " -_\u00a0").size();
    if (words <= most_words || !model_matches(wanted, model)) continue;
    most_words = words;
    found = price;
  }
  return found;
}

}  // namespace allot
