// Targets for batch scripts, and for Slurm's ways of writing values.

#include <nlohmann/json.hpp>

#include "slurm/columns.hpp"
#include "slurm/forms.hpp"
#include "slurm/script.hpp"
#include "slurm/translation.hpp"
#include "spec/limits.hpp"
#include "targets.hpp"

namespace allot::fuzz {
namespace {

using Words = std::vector<std::string>;

constexpr Millis submitted{1'800'000'000'000};

Json keys_of_script(const std::string& text) {
  const slurm::Script script = slurm::read_script(text, "script");
  const slurm::Submission submission{
      "script", "ada", {"box.lab", 8, 64, {"vision", "speech"}}, submitted, [](const std::string&) {
        return Words{"7"};
      }};
  Json keys;
  slurm::Translation job{keys};
  slurm::translate(script.options, submission, job);
  slurm::translate_batch(script.options, submission, job);
  job.env = slurm::exported(script.options, {"HOME=/home/ada", "SLURM_JOB_ID=1"});
  return keys;
}

void check_time(std::optional<Millis> time) {
  if (!time) return;
  require(slurm::read_time(written(slurm::format_time(time->value / 1000))) == time,
          "a time reads back");
}

void check_hosts(const Words& hosts) {
  require(hosts.size() <= 100'000, "the hosts are within their limit");
  for (const std::string& host : hosts)
    require(!host.empty() && host.size() <= limits::name_bytes, "a host has a name");
}

}  // namespace

bool sbatch(const std::string& text) {
  return if_taken([&] { return keys_of_script(text); },
                  [](const Json& keys) {
                    require(keys.value("gpus", 0.0) >= 0 && keys.value("cpus", 0.0) >= 0 &&
                                !keys.value("memory", "").starts_with('-'),
                            "no amount is negative: " + dump(keys));
                  });
}

bool slurm_forms(const std::string& text) {
  const Value value = written(text);
  bool taken = if_taken([&] { return slurm::read_time(value); }, check_time);
  taken |= if_taken([&] { return slurm::read_host_list(value); }, check_hosts);
  taken |=
      if_taken([&] { return slurm::read_memory(value).value; },
               [](std::int64_t mib) { require(mib >= 0 && mib <= limits::mib, "it is a size"); });
  taken |= if_taken([&] { return slurm::read_moment(value, submitted); },
                    [](Millis moment) { require(moment < end_of_time, "it will come"); });
  taken |= if_taken([&] { return slurm::read_warning(value).signal; },
                    [](int signal) { require(signal > 0, "it is a signal"); });
  const auto check_unmarked = [&](const std::string& made) {
    require(made == text || text.find_first_of("%\\") != std::string::npos, "plain text stays");
  };
  check_unmarked(slurm::file_name(text, {"12", "10", "2", "train", "ada", "box.lab"}));
  if_taken([&] { return slurm::format_line(text, {{'i', "12"}, {'j', "träin"}}); }, check_unmarked);
  return taken;
}

}  // namespace allot::fuzz
