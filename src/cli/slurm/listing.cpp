#include "cli/slurm/listing.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "cli/output.hpp"
#include "os/process.hpp"
#include "slurm/forms.hpp"
#include "spec/array.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot::slurm {
namespace {

// Its short name and its long one.
std::pair<const char*, const char*> state_of(const Json& job) {
  const std::string state = job.at("state");
  if (state == "waiting") return {"PD", "PENDING"};
  if (state == "stopping") return {"CG", "COMPLETING"};
  if (job.at("ended_at").is_null()) return {"R", "RUNNING"};
  if (state == "succeeded") return {"CD", "COMPLETED"};
  if (job.at("end_reason") == "time_limit") return {"TO", "TIMEOUT"};
  if (job["end_reason"] == "memory") return {"OOM", "OUT_OF_MEMORY"};
  if (state == "failed") return {"F", "FAILED"};
  return {"CA", "CANCELLED"};
}

const char* reason_of(const Json& job) {
  if (job.at("state") != "waiting") return "None";
  if (job.at("deferred") == true) return job.at("after").is_null() ? "BeginTime" : "Dependency";
  const Json& tasks = job.at("tasks");
  const bool throttled = tasks.is_object() && !job.at("max_parallel").is_null() &&
                         tasks.at("running") >= job["max_parallel"];
  return throttled ? "JobArrayTaskLimit" : "Resources";
}

std::string moment(const Json& time) {
  std::string text = time.is_null() ? "N/A" : time_cell(time);
  std::ranges::replace(text, ' ', 'T');
  return text;
}

void add_times(const Json& job, Fields& fields) {
  const auto ran = static_cast<std::int64_t>(
      job.at("ran_seconds").is_null() ? 0 : job["ran_seconds"].get<double>());
  fields.insert({{'M', format_time(ran)},
                 {'l', "UNLIMITED"},
                 {'L', "UNLIMITED"},
                 {'V', moment(job.at("submitted_at"))},
                 {'S', moment(job.at("started_at"))},
                 {'e', moment(job.at("ended_at"))}});
  if (job.at("time_limit").is_null()) return;
  const std::int64_t limit = read_duration(to_value(job["time_limit"])).value / 1000;
  fields['l'] = format_time(limit);
  fields['L'] = format_time(std::max<std::int64_t>(limit - ran, 0));
}

// Those that have been made, and those that have not, but for any that were cancelled early.
Indexes waiting_in(const Json& array, std::vector<std::int64_t> made) {
  const Json& tasks = array.at("tasks");
  const Indexes all = read_indexes(to_value(array.at("array")));
  const Indexes gone = tasks.at("unsuccessful").is_null()
                           ? Indexes()
                           : read_indexes(to_value(tasks["unsuccessful"]));
  for (auto index = all.from(tasks.at("next")); index; index = all.from(*index + 1)) {
    if (gone.from(*index) != index) made.push_back(*index);
  }
  return Indexes::of(std::move(made));
}

void add_waiting_tasks(Json array, const Indexes& rest, const std::string& node, bool singly,
                       std::vector<Fields>& lines) {
  if (rest.empty()) return;
  array.update({{"state", "waiting"}, {"ran_seconds", nullptr}, {"started_at", nullptr}});
  Fields fields = fields_of(array, node);
  const auto add = [&](const std::string& index, const std::string& suffix) {
    fields['K'] = index;
    fields['i'] = fields['F'] + "_" + suffix;
    lines.push_back(fields);
  };
  if (!singly) {
    const std::string text =
        (rest.size() == 1 ? std::to_string(rest.ranges()[0].first) : rest.text()) +
        (array["max_parallel"].is_null() ? "" : "%" + cell(array["max_parallel"]));
    add(text, "[" + text + "]");
    return;
  }
  for (auto index = rest.from(0); index; index = rest.from(*index + 1))
    add(std::to_string(*index), std::to_string(*index));
}

}  // namespace

Fields fields_of(const Json& job, const std::string& node) {
  const auto [code, state] = state_of(job);
  const bool waits = job.at("state") == "waiting";
  const bool task = !job.at("array_id").is_null();
  const std::string id = cell(job.at("id"));
  Fields fields{
      {'i', id_cell(job)},
      {'A', id},
      {'F', task ? cell(job["array_id"]) : id},
      {'K', task ? cell(job["array_index"]) : "N/A"},
      {'j', job.at("name")},
      {'u', job.at("user")},
      {'P', job.at("queue")},
      {'a', job["queue"]},
      {'q', "normal"},
      {'t', code},
      {'T', state},
      {'D', "1"},
      {'N', waits ? "" : node},
      {'r', reason_of(job)},
      {'R', waits ? fmt::format("({})", reason_of(job)) : node},
      {'C', job.at("cpus").is_null() ? "1" : cell(job["cpus"])},
      {'m', job.at("memory").is_null() ? "0" : split(cell(job["memory"]), "i")[0]},
      {'b', job.at("gpus") == 0 ? "N/A"
                                : "gres:gpu:" + (job["gpus"].is_null() ? "1" : cell(job["gpus"]))},
      {'Q', cell(job.at("priority"))},
      {'Z', cell(job.at("workdir"))}};
  add_times(job, fields);
  return fields;
}

std::vector<Fields> list_jobs(const Client& client, bool with_ended, bool singly) {
  const std::string node = client.get("/v1/server?brief=1").at("node");
  std::vector<Fields> lines;
  std::vector<Json> arrays;
  std::map<Json, std::vector<std::int64_t>> unstarted;
  client.get_all(with_ended ? "/v1/jobs?all=1&" : "/v1/jobs?", "id", [&](const Json& job) {
    if (!job.at("array").is_null()) {
      if (job.at("ended_at").is_null() && job.at("state") != "stopping") arrays.push_back(job);
    } else if (is_unstarted_task(job)) {
      unstarted[job["array_id"]].push_back(job.at("array_index"));
    } else {
      lines.push_back(fields_of(job, node));
    }
  });
  for (const Json& array : arrays)
    add_waiting_tasks(array, waiting_in(array, unstarted[array.at("id")]), node, singly, lines);
  return lines;
}

std::vector<Option> with_filters(std::vector<Option> own) {
  constexpr auto nothing = Option::Takes::nothing;
  own.insert(own.end(), {{"account", 'A'},
                         {"help", 0, nothing},
                         {"me", 0, nothing},
                         {"name", 'n'},
                         {"partition", 'p'},
                         {"user", 'u'},
                         {"version", 'V', nothing}});
  return own;
}

Filter::Filter(const Options& options, const char* states, Words ids)
    : states_(split(lower(options.text(states)), ",")), ids_(std::move(ids)) {
  for (const auto& [name, letter] :
       {std::pair("account", 'a'), {"name", 'j'}, {"partition", 'P'}, {"user", 'u'}}) {
    if (options.has(name)) wanted_[letter] = split(options.text(name), ",");
  }
  if (options.has("me")) wanted_['u'] = {user_name(getuid())};
}

bool Filter::wants_ended() const {
  static const Words live =
      split("pd pending r running cg completing s suspended cf configuring", " ");
  return std::ranges::any_of(
      states_, [](const std::string& state) { return std::ranges::count(live, state) == 0; });
}

bool Filter::passes(const Fields& job) const {
  const auto allows = [](const Words& wanted, const Words& own) {
    return wanted.empty() || std::ranges::find_first_of(wanted, own) != wanted.end();
  };
  return allows(states_, {lower(job.at('t')), lower(job.at('T')), "all"}) &&
         allows(ids_, {job.at('i'), job.at('A'), job.at('F')}) &&
         std::ranges::all_of(wanted_, [&](const auto& one) {
           return std::ranges::count(one.second, job.at(one.first)) > 0;
         });
}

}  // namespace allot::slurm
