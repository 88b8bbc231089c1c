#include <fmt/format.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "cli/slurm/commands.hpp"
#include "cli/slurm/listing.hpp"
#include "spec/text.hpp"

namespace allot::slurm {
namespace {

using Takes = Option::Takes;

const std::vector<Option>& squeue_options() {
  static const std::vector<Option> known = with_filters(
      {{"all", 'a', Takes::nothing},
       {"array", 'r', Takes::nothing},
       {"format", 'o'},
       {"Format", 'O'},
       {"jobs", 'j'},
       {"long", 'l', Takes::nothing},
       {"noheader", 'h', Takes::nothing},
       {"states", 't'},
       {"sort", 'S', Takes::value, Option::Fate::noted, "jobs are listed by id"},
       {"start", 0, Takes::nothing, Option::Fate::refused, "use allot why ID"},
       {"steps", 's', Takes::maybe, Option::Fate::refused, "allot keeps no record of steps"}});
  return known;
}

const Fields& titles() {
  static const Fields all{{'i', "JOBID"},
                          {'A', "JOBID"},
                          {'F', "ARRAY_JOB_ID"},
                          {'K', "ARRAY_TASK_ID"},
                          {'j', "NAME"},
                          {'u', "USER"},
                          {'P', "PARTITION"},
                          {'a', "ACCOUNT"},
                          {'q', "QOS"},
                          {'t', "ST"},
                          {'T', "STATE"},
                          {'M', "TIME"},
                          {'l', "TIME_LIMIT"},
                          {'L', "TIME_LEFT"},
                          {'D', "NODES"},
                          {'N', "NODELIST"},
                          {'R', "NODELIST(REASON)"},
                          {'r', "REASON"},
                          {'C', "CPUS"},
                          {'m', "MIN_MEMORY"},
                          {'b', "TRES_PER_NODE"},
                          {'Q', "PRIORITY"},
                          {'V', "SUBMIT_TIME"},
                          {'S', "START_TIME"},
                          {'e', "END_TIME"},
                          {'Z', "WORK_DIR"}};
  return all;
}

// "jobid:10,name" as "%10i%20j".
std::string from_names(const Value& given) {
  static const std::map<std::string, char> letters{
      {"jobid", 'A'},         {"jobarrayid", 'i'},   {"arrayjobid", 'F'}, {"arraytaskid", 'K'},
      {"name", 'j'},          {"username", 'u'},     {"partition", 'P'},  {"account", 'a'},
      {"qos", 'q'},           {"statecompact", 't'}, {"state", 'T'},      {"timeused", 'M'},
      {"timelimit", 'l'},     {"timeleft", 'L'},     {"numnodes", 'D'},   {"nodelist", 'N'},
      {"reasonlist", 'R'},    {"reason", 'r'},       {"numcpus", 'C'},    {"minmemory", 'm'},
      {"tres-per-node", 'b'}, {"submittime", 'V'},   {"starttime", 'S'},  {"endtime", 'e'},
      {"workdir", 'Z'}};
  std::string format;
  for (const std::string& item : split(given.text, ",")) {
    const std::size_t colon = std::min(item.find(':'), item.size());
    const auto letter = letters.find(lower(item.substr(0, colon)));
    if (letter == letters.end()) given.fail("has a field that allot lacks: " + in_quotes(item));
    const std::string size = colon == item.size() ? "20" : item.substr(colon + 1);
    const std::size_t suffix = std::min(size.find_first_not_of(".0123456789"), size.size());
    format += fmt::format("%{}{}{}", size.substr(0, suffix), letter->second, size.substr(suffix));
  }
  return format;
}

std::string job_format(const Options& options) {
  if (const Value* names = options.find("Format")) return from_names(*names);
  return options.text("format", options.has("long") ? "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
                                                    : "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R");
}

}  // namespace

int squeue(Words words) {
  Options options;
  const Words operands = options.read_all(squeue_options(), std::move(words));
  if (print_about(options, squeue_options())) return 0;
  std::ranges::for_each(options.notes(), note);
  const Client client = connect({});
  const Words ids = split(options.text("jobs") + "," + join(operands, ","), ",");
  for (const std::string& id : ids) client.get_bytes(job_path(id));
  const Filter filter(options, "states", ids);
  const std::string format = job_format(options);
  const std::string header = format_line(format, titles());
  if (!options.has("noheader")) print_line(header);
  // One task that is asked for must be found among those that wait.
  const bool singly = options.has("array") || join(ids, "").find('_') != std::string::npos;
  for (const Fields& job : list_jobs(client, filter.wants_ended(), singly)) {
    if (filter.passes(job)) print_line(format_line(format, job));
  }
  return 0;
}

}  // namespace allot::slurm
