#include <unistd.h>

#include <nlohmann/json.hpp>

#include "cli/cancel.hpp"
#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "cli/slurm/listing.hpp"
#include "spec/array.hpp"
#include "spec/text.hpp"

namespace allot::slurm {
namespace {

using Takes = Option::Takes;
constexpr std::int64_t most_cancelled = 10'000;

const std::vector<Option>& scancel_options() {
  static const std::vector<Option> known =
      with_filters({{"batch", 'b', Takes::nothing},
                    {"full", 'f', Takes::nothing},
                    {"quiet", 'Q', Takes::nothing},
                    {"state", 't'},
                    {"verbose", 'v', Takes::nothing},
                    {"signal", 's', Takes::value, Option::Fate::refused,
                     "use allot exec ID -- pkill -SIGNAL NAME"}});
  return known;
}

// "12", "12_3" or "12_[3-7]"
void add_ids(const std::string& word, Words& ids) {
  const std::size_t mark = word.find("_[");
  if (mark == std::string::npos || !word.ends_with(']')) {
    std::ranges::move(split(word, ","), std::back_inserter(ids));
    return;
  }
  const Value range{Value::Kind::text, "job id",
                    word.substr(mark + 2, word.find_first_of("%]") - mark - 2)};
  const Indexes indexes = read_indexes({Value::Kind::list, range.key, "", {range}});
  if (indexes.size() > most_cancelled)
    range.fail("is above the limit of 10000 tasks; cancel the whole array");
  for (auto index = indexes.from(0); index; index = indexes.from(*index + 1))
    ids.push_back(word.substr(0, mark + 1) + std::to_string(*index));
}

bool exists(const Client& client, const std::string& id) {
  try {
    client.get_bytes(job_path(id));
    return true;
  } catch (const ApiError& error) {
    if (error.status != 404) throw;
    note(error.what());
    return false;
  }
}

}  // namespace

int scancel(Words words) {
  Options options;
  Words ids;
  for (const std::string& word : options.read_all(scancel_options(), std::move(words)))
    add_ids(word, ids);
  if (print_about(options, scancel_options())) return 0;
  const auto is_given = [&](const char* name) { return options.has(name); };
  const bool filtered = std::ranges::any_of(
      std::array{"account", "me", "name", "partition", "state", "user"}, is_given);
  if (ids.empty() && !filtered)
    throw InputError("give job ids, or --me, --user, --name, --partition or --state");
  const Client client = connect({});
  if (filtered) {
    // Only an administrator cancels others' jobs, and only on naming them.
    if (!options.has("user") && getuid() != 0) options.read(scancel_options(), {"--me"});
    const Filter filter(options, "state", std::exchange(ids, {}));
    for (const Fields& job : list_jobs(client, false, false)) {
      if (!filter.passes(job)) continue;
      if (options.has("state") && job.at('i').ends_with(']')) {
        client.post("/v1/cancel", {{"array", job.at('F')}, {"state", "waiting"}});
      } else {
        ids.push_back(job.at(options.has("state") ? 'i' : 'F'));
      }
    }
  }
  // As in Slurm, a job that is unknown does not keep the others from going.
  std::erase_if(ids, [&](const std::string& id) { return !exists(client, id); });
  cancel_jobs(client, ids);
  return 0;
}

}  // namespace allot::slurm
