// A shell asks the program itself what may come next, so its script never falls out of date.

#include <nlohmann/json.hpp>
#include <set>

#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

using Words = std::vector<std::string>;

// With no answer, both fall back on the names of files.
constexpr const char* for_bash = R"script(_allot() {
  local line=${COMP_LINE:0:COMP_POINT} words word
  read -ra words <<<"$line"
  [[ $line != *' ' ]] || words+=('')
  COMPREPLY=()
  while IFS= read -r word; do
    printf -v word %q "$word"
    COMPREPLY+=("$word")
  done < <("$1" completion -- "${words[@]:1}" 2>/dev/null)
}
complete -o default -F _allot allot
)script";

constexpr const char* for_zsh = R"script(#compdef allot
_allot() {
  local -a found
  found=(${(f)"$(${~words[1]} completion -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  compset -P '--*='
  if (( $#found )); then compadd -a found; else _default; fi
}
if [[ $funcstack[1] == _allot ]]; then _allot "$@"; else compdef _allot allot; fi
)script";

Words from_server(const Words& typed, const std::string& path, const char* field) {
  Arguments arguments;
  const auto socket = std::ranges::find(typed, "--socket");
  if (typed.end() - socket > 1) arguments.flags["socket"] = {*std::next(socket)};
  Words found;
  for (const Json& item : connect(arguments).get(path)) found.push_back(cell(item.at(field)));
  return found;
}

Words values_of(const Flag& flag, const Words& typed) {
  const std::string name = flag.long_name();
  if (name == "--queue") return from_server(typed, "/v1/queues", "name");
  if (name == "--after") return from_server(typed, "/v1/jobs", "id");
  if (name == "--name" && typed[0] == "cancel") return from_server(typed, "/v1/jobs", "name");
  if (name == "--isolation") return {"hardware", "software"};
  if (name == "--checkpoint") return {"signal", "none"};
  if (name == "--restart") return {"always", "never"};
  return flag.boolean ? Words{"true", "false"} : Words{};
}

// What may stand in place of the last word, which is cut to a flag's value if it has one.
Words candidates(Words& typed) {
  Words found;
  if (typed.size() == 1) {
    for (const Command& command : all_commands()) {
      if (!command.help.empty()) found.push_back(command.name);
    }
    return found;
  }
  const auto command = std::ranges::find(all_commands(), typed[0], &Command::name);
  if (command == all_commands().end() ||
      std::find(typed.begin(), typed.end() - 1, "--") != typed.end() - 1)
    return {};
  const std::string word = typed.back();
  const std::size_t equals = word.starts_with("--") ? word.find('=') : std::string::npos;
  const bool joined = equals != std::string::npos;
  const auto flag = std::ranges::find(
      command->flags, joined ? word.substr(0, equals) : typed[typed.size() - 2], &Flag::long_name);
  if (flag != command->flags.end() && !flag->type.empty() && (joined || !flag->boolean)) {
    if (joined) typed.back().erase(0, equals + 1);
    return values_of(*flag, typed);
  }
  if (word.starts_with('-')) {
    std::ranges::transform(command->flags, std::back_inserter(found), &Flag::long_name);
    found.emplace_back("--help");
    return found;
  }
  if (command->operands.name == "ID") return from_server(typed, "/v1/jobs", "id");
  if (typed.size() > 2) return {};
  static const std::map<std::string, const char*> subjects{
      {"report", "capacity usage stages owner"},
      {"completion", "bash zsh"},
      {"import", "kueue kai volcano"},
      {"slurm", "install sbatch srun squeue scancel sinfo scontrol"}};
  return subjects.contains(command->name) ? split(subjects.at(command->name), " ") : Words{};
}

int completion(const Arguments& arguments) {
  if (arguments.command && !arguments.command->empty()) {
    Words typed = *arguments.command;
    const Words found = candidates(typed);
    for (const std::string& one : std::set(found.begin(), found.end())) {
      if (one.starts_with(typed.back())) print_line(one);
    }
    return 0;
  }
  const std::string shell = arguments.operands.empty() ? "" : arguments.operands[0];
  if (shell != "bash" && shell != "zsh") throw InputError("give bash or zsh");
  std::fputs(shell == "bash" ? for_bash : for_zsh, stdout);
  return 0;
}

}  // namespace

Command completion_command() {
  return {.name = "completion",
          .help = "Print a shell's script for completing commands: source <(allot completion bash)",
          .run = completion,
          .operands = {"SHELL", 0, 1, "bash or zsh"},
          .takes_command = true};
}

}  // namespace allot
