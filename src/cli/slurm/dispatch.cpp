// Slurm's commands are this same program, under their names.

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "cli/command.hpp"
#include "cli/output.hpp"
#include "cli/slurm/commands.hpp"
#include "os/process.hpp"
#include "spec/text.hpp"

namespace allot {
namespace slurm {
namespace {

namespace fs = std::filesystem;

struct StandIn {
  std::string_view name;
  int (*run)(Words);
};

constexpr auto stand_ins = std::to_array<StandIn>({{"sbatch", sbatch},
                                                   {"srun", srun},
                                                   {"squeue", squeue},
                                                   {"scancel", scancel},
                                                   {"sinfo", sinfo},
                                                   {"scontrol", scontrol}});

int manage(const Arguments& arguments) {
  const Words& words = arguments.operands;
  if (words[0] != "install" || words.size() != 2)
    throw InputError(
        "give install FOLDER, or one of sbatch, srun, squeue, scancel, sinfo and scontrol");
  install_commands(words[1]);
  note("sbatch, srun, squeue, scancel, sinfo and scontrol are now in " + words[1]);
  return 0;
}

}  // namespace

std::optional<int> dispatch(const std::string& program, const Words& words) {
  const bool by_word = fs::path(program).filename().string().starts_with("allot") &&
                       words.size() > 1 && words[0] == "slurm";
  const std::string name = by_word ? words[1] : fs::path(program).filename().string();
  const auto* found = std::ranges::find(stand_ins, name, &StandIn::name);
  const bool begins = by_word && name == "job";
  if (found == stand_ins.end() && !begins) return std::nullopt;
  try {
    return (begins ? begin_job : found->run)({words.begin() + (by_word ? 2 : 0), words.end()});
  } catch (const std::exception& error) {
    // Scripts expect Slurm's status, which is 1 for any error.
    fmt::print(stderr, "{}: error: {}\n", begins ? "allot" : name, printable(error.what()));
    return 1;
  }
}

void install_commands(const std::string& folder) {
  const fs::path program = own_program();
  for (const StandIn& one : stand_ins) {
    const fs::path link = fs::path(folder) / one.name;
    if (fs::exists(link) && !fs::canonical(link).filename().string().starts_with("allot"))
      throw InputError(link.string() +
                       " is another program; choose a folder that comes before it in PATH");
  }
  fs::create_directories(folder);
  for (const StandIn& one : stand_ins) {
    fs::remove(fs::path(folder) / one.name);
    fs::create_symlink(program, fs::path(folder) / one.name);
  }
}

bool print_about(const Options& options, const std::vector<Option>& known) {
  if (options.has("version")) print_line("allot " ALLOT_VERSION ", in place of Slurm");
  if (!options.has("help")) return options.has("version");
  print_line("This is allot, in place of Slurm. It takes these options:");
  Rows rows;
  for (const Option& one : known) {
    if (one.fate == Option::Fate::refused) continue;
    rows.push_back(
        {one.letter != 0 ? std::string{' ', '-', one.letter} : "",
         fmt::format("--{}{}", one.name, one.takes == Option::Takes::value ? "=VALUE" : ""),
         one.fate == Option::Fate::noted ? fmt::format("no effect: {}", one.remark) : ""});
  }
  print_table(rows);
  return true;
}

}  // namespace slurm

Command slurm_command() {
  return {.name = "slurm",
          .help = "Install sbatch, srun, squeue, scancel, sinfo and scontrol, or run one of them",
          .run = slurm::manage,
          .operands = {"WORD", 1, 2, "install FOLDER, or such a command with its arguments"}};
}

}  // namespace allot
