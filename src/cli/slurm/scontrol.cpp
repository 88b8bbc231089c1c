#include <filesystem>
#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "cli/slurm/listing.hpp"
#include "os/process.hpp"
#include "slurm/forms.hpp"
#include "spec/text.hpp"

namespace allot::slurm {
namespace {

void show_job(const std::string& id, bool on_one_line) {
  const Client client = connect({});
  const Json view = client.get(job_path(id));
  const Fields job = fields_of(view, client.get("/v1/server?brief=1").at("node"));
  Words lines;
  for (const char* format :
       {"JobId=%A JobName=%j", "UserId=%u Priority=%Q Account=%a", "JobState=%T Reason=%r",
        "RunTime=%M TimeLimit=%l", "SubmitTime=%V StartTime=%S EndTime=%e",
        "Partition=%P NodeList=%N", "NumNodes=%D NumCPUs=%C MinMemoryNode=%m TresPerNode=%b",
        "WorkDir=%Z"})
    lines.push_back((lines.empty() || on_one_line ? "" : "   ") + format_line(format, job));
  // Scripts read their own path from this line.
  if (const Json& command = view.at("command"); command.size() > 3 && command[1] == "slurm") {
    const std::filesystem::path script = std::filesystem::path(job.at('Z')) / cell(command[3]);
    lines.push_back((on_one_line ? "Command=" : "   Command=") + script.string());
  }
  if (on_one_line) lines = {join(lines, " ")};
  std::ranges::for_each(lines, print_line);
}

}  // namespace

int scontrol(Words words) {
  constexpr auto nothing = Option::Takes::nothing;
  const std::vector<Option> known{{"details", 'd', nothing},
                                  {"help", 'h', nothing},
                                  {"oneliner", 'o', nothing},
                                  {"version", 'V', nothing}};
  Options options;
  words = options.read_all(known, std::move(words));
  if (print_about(options, known)) return 0;
  const std::string what = words.size() > 1 && lower(words[0]) == "show" ? lower(words[1]) : "";
  if (what == "hostnames" || what == "hostname") {
    const std::string list = words.size() > 2 ? words[2] : variable("SLURM_JOB_NODELIST");
    if (list.empty()) throw InputError("the host list is empty");
    std::ranges::for_each(read_host_list({Value::Kind::text, "", list}), print_line);
  } else if ((what == "job" || what == "jobid") && words.size() == 3) {
    show_job(words[2], options.has("oneliner"));
  } else {
    throw InputError(
        "allot has only `show hostnames [LIST]` and `show job ID`; to change a job, use allot "
        "update");
  }
  return 0;
}

}  // namespace allot::slurm
