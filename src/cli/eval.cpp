#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/output.hpp"
#include "eval/commands.hpp"
#include "eval/matrix.hpp"
#include "eval/system.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

using eval::Matrix;

// The flags that have a meaning for each system.
const std::map<std::string, std::string>& system_flags() {
  static const std::map<std::string, std::string> flags{
      {"simulator", ""},
      {"allot", "settle patience crash kubeconfig dra configure"},
      {"kube-scheduler", "settle patience crash kubeconfig dra"},
      {"kueue", "settle patience crash kubeconfig"},
      {"volcano", "settle patience crash kubeconfig"},
      {"slurm", "settle patience crash"}};
  return flags;
}

std::string stated_text(const Arguments& arguments, const char* key, const std::string& otherwise) {
  return arguments.has(key) ? arguments.filled_text(key, "is empty") : otherwise;
}

std::string read_system(const Arguments& arguments) {
  std::string name = stated_text(arguments, "system", "simulator");
  if (!system_flags().contains(name)) {
    std::vector<std::string> names;
    for (const auto& [known, flags] : system_flags()) names.push_back(known);
    Value::of_flag("system", name).fail("is none of " + join(names, ", "));
  }
  const std::vector<std::string> meant = split(system_flags().at(name), " ");
  for (const std::string& key : split(system_flags().at("allot"), " ")) {
    if (arguments.has(key) && std::ranges::count(meant, key) == 0)
      throw InputError(flag_for(key) + " has no meaning with --system " + name);
  }
  // It makes nodes and queues, so it never takes whichever cluster happens to be the current one.
  if (std::ranges::count(meant, "kubeconfig") > 0 && !arguments.has("kubeconfig"))
    throw InputError("--system " + name + " needs --kubeconfig, of a test cluster");
  return name;
}

eval::Options read_options(const Arguments& arguments) {
  eval::Options options{stated_text(arguments, "kubeconfig", ""), arguments.has("dra"),
                        stated_text(arguments, "crash", ""),
                        stated_text(arguments, "configure", "")};
  for (const auto& [key, time] :
       {std::pair("settle", &options.settle), std::pair("patience", &options.patience)}) {
    const std::optional<Value> flag = arguments.value(key);
    if (!flag) continue;
    *time = read_duration(*flag);
    if (!time->any()) flag->fail("must be above zero");
  }
  return options;
}

// With no system, in the simulator.
eval::Cell run_case(const eval::Case& played, eval::System* system, const eval::Options& options) {
  try {
    if (system == nullptr) return eval::cell_of(played, eval::simulate(played));
    eval::check_playable(played, options);
    system->check(played);
  } catch (const eval::Unplayable& refusal) {
    note(played.name + " is not run: " + refusal.what());
    return {eval::not_run, {refusal.what()}};
  }
  eval::Cell cell = eval::cell_of(played, eval::play(played, *system, options));
  note(played.name + ": " + cell.verdict);
  return cell;
}

void run_cases(const Arguments& arguments, Matrix& matrix) {
  const std::string name = read_system(arguments);
  const eval::Options options = read_options(arguments);
  Matrix::Column column{stated_text(arguments, "label", name), "allot " ALLOT_VERSION};
  const std::vector<eval::Case> cases = eval::read_cases(arguments.operands);
  std::unique_ptr<eval::System> system;
  if (name != "simulator") {
    eval::defer_signals();
    system = name == "slurm" ? eval::on_slurm(options) : eval::on_kubernetes(name, options);
    column.platform = system->platform();
  }
  bool any = false;
  for (const eval::Case& played : cases) {
    const eval::Cell cell = run_case(played, system.get(), options);
    matrix.add(column, {played.name, played.level, played.need}, cell);
    any = any || cell.verdict != eval::not_run;
  }
  if (system) system->close();
  if (!any) throw InputError("no scenario could be run with --system " + name);
}

void print_observations(const Matrix& matrix, const Matrix::Row& row) {
  print_line("");
  print_line(row.name + (row.need.empty() ? "" : ": " + row.need));
  for (const Matrix::Column& column : matrix.columns) {
    const auto cell = row.cells.find(column.name);
    if (cell == row.cells.end()) continue;
    print_line(fmt::format("  {}: {}", column.name, cell->second.verdict));
    for (const std::string& line : cell->second.observed) print_line("    " + line);
  }
}

void print_matrix(const Matrix& matrix) {
  Rows table{{"REQUIREMENT", "LEVEL"}};
  for (const Matrix::Column& column : matrix.columns) table[0].push_back(column.name);
  for (const Matrix::Row& row : matrix.rows) {
    table.push_back({row.name, row.level.empty() ? "-" : row.level});
    for (const Matrix::Column& column : matrix.columns) {
      const auto cell = row.cells.find(column.name);
      table.back().push_back(cell == row.cells.end() ? "-" : cell->second.verdict);
    }
  }
  print_table(table);
  print_line("");
  for (const Matrix::Column& column : matrix.columns)
    print_line(column.name + " ran on " + column.platform);
  for (const Matrix::Row& row : matrix.rows) print_observations(matrix, row);
}

int evaluate(const Arguments& arguments) {
  Matrix matrix;
  for (const std::string& file : arguments.all("with")) matrix.add_file(file);
  if (!arguments.operands.empty()) {
    run_cases(arguments, matrix);
  } else {
    if (!arguments.has("with")) throw InputError("allot eval needs SCENARIO, or --with");
    for (const auto& [key, values] : arguments.flags) {
      if (key != "with" && key != "json") throw InputError(flag_for(key) + " needs SCENARIO");
    }
  }
  if (arguments.has("json")) {
    print_json(matrix.to_json());
  } else {
    print_matrix(matrix);
  }
  return 0;
}

}  // namespace

Command eval_command() {
  return {
      .name = "eval",
      .help = "Put scenarios to a scheduler, and print which needs it meets",
      .run = evaluate,
      .flags =
          {{"--system", "NAME",
            "simulator (the default), allot, kube-scheduler, kueue, volcano or slurm"},
           {"--kubeconfig", "FILE", "That of a test cluster, as its administrator"},
           {"--dra", "", "Offer all GPUs as DRA devices, not only where a scenario needs that"},
           {"--crash", "COMMAND", "A shell command that kills the scheduler and starts it again"},
           {"--configure", "COMMAND",
            "A shell command that gives the cluster's allot the JSON in $ALLOT_EVAL_POLICY"},
           {"--settle", "DURATION", "With no change for this long, it is at rest (default: 2s)"},
           {"--patience", "DURATION", "How long to wait for an expected start (default: 20s)"},
           {"--label", "TEXT", "The name of this run's column (default: the system)"},
           {"--with", "FILE", "Add the results of an earlier run with --json", true},
           json_flag()},
      .operands = {"SCENARIO", 0, SIZE_MAX, "scenarios with `expect`, or folders of them"}};
}

}  // namespace allot
