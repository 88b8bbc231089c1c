#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "spec/json.hpp"

namespace allot {

// These escape control characters, so that a job's name cannot drive the terminal.
void print_line(const std::string& line);
// "allot: ...", on standard error.
void note(const std::string& message);
// Aligned columns. The first row is the header, if there is one.
using Rows = std::vector<std::vector<std::string>>;
void print_table(const Rows& rows);

Flag json_flag();
void print_json(const Json& json);
// Says so, under a view, if its GPUs are pretend.
void print_pretend_note(const Json& view);

// "job 12 (train) is waiting: `reason`"
std::string state_sentence(const Json& job, const Json& reason);
// "12", or for a task of an array "12_3".
std::string id_cell(const Json& job);
bool is_array(const Json& job);
bool is_unstarted_task(const Json& job);
// "job 12 (train)"
std::string job_label(const Json& job);
// An answer of `why` or `--dry-run`: its first sentence, and then what it has worked out.
void print_answer(const std::string& sentence, const Json& answer);
// A field as a table shows it: null is "-", and lists are joined.
std::string cell(const Json& value);
// "0,1", "3 (0.25)" for a share or "3 (1g.10gb)" for a slice, from a list of replicas.
std::string gpus_cell(const Json& replicas);
std::string nodes_cell(const Json& replicas);
// A job's GPUs on a server, and its nodes on a cluster.
std::string placement_cell(const Json& job);
// "2027-03-01 09:00:00", in local time, from a time of the API.
std::string time_cell(const Json& time);
// Whole seconds, as "1h30m".
std::string duration_cell(const Json& seconds);

}  // namespace allot
