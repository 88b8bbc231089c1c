#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "spec/value.hpp"

namespace allot {

struct Flag {
  std::string name;  // "--time-limit", or "-f,--follow"
  std::string type;  // of its value; empty if it takes none
  std::string help;
  bool repeatable = false;
  bool boolean = false;  // alone it means true, and only `true` or `false` may follow as its value

  // "--follow"
  std::string long_name() const { return name.substr(name.find("--")); }
};

// What was typed. Flags are found by their keys: "time_limit".
struct Arguments {
  std::map<std::string, std::vector<std::string>> flags;
  std::vector<std::string> operands;
  std::optional<std::vector<std::string>> command;  // after `--`

  bool has(const std::string& key) const { return flags.contains(key); }
  std::optional<Value> value(const std::string& key) const;
  std::vector<std::string> all(const std::string& key) const;
  // Empty if the flag is absent. One that is given but empty is refused with `problem`.
  std::string filled_text(const std::string& key, const char* problem) const;
  // Throws InputError, as "--flag `problem`", if any of these was given.
  void forbid(std::initializer_list<const char*> keys, const std::string& problem) const;
};

struct Operands {
  std::string name;
  std::size_t least = 0;
  std::size_t most = 0;
  std::string help;
};

struct Command {
  std::string name;
  std::string help;  // empty hides it
  int (*run)(const Arguments&);
  std::vector<Flag> flags;
  Operands operands;
  bool takes_command = false;
  int failure_status = 1;
};

// One file each, except that drain.cpp also has `resume` and `fail`.
Command serve_command();
Command run_command();
Command submit_command();
Command ps_command();
Command show_command();
Command why_command();
Command logs_command();
Command wait_command();
Command cancel_command();
Command update_command();
Command exec_command();
Command completion_command();
Command slurm_command();
Command gpus_command();
Command queues_command();
Command reload_command();
Command drain_command();
Command resume_command();
Command fail_command();
Command withdraw_command();
Command findings_command();
Command top_command();
Command reserve_command();
Command token_command();
Command events_command();
Command report_command();
Command dashboard_command();
Command check_command();
Command backup_command();
Command sim_command();
Command scenario_command();
Command import_command();
Command eval_command();
Command keys_command();
Command shepherd_command();
Command keep_command();
Command manual_command();
Command read_output_command();

// In the order in which help lists them.
const std::vector<Command>& all_commands();

struct Invocation {
  const Command* command = nullptr;  // null if help or the version was asked for, and printed
  Arguments arguments;
};

// Throws InputError, and suggests the nearest name.
Invocation parse_command_line(const std::vector<Command>& commands, std::vector<std::string> words);

// What follows its flags in its usage, as " ID...".
std::string operands_of(const Command& command);

// "--time-limit" from "time_limit".
std::string flag_for(std::string key);

}  // namespace allot
