#include "cli/command.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "spec/text.hpp"

namespace allot {
namespace {

using Words = std::vector<std::string>;

// What people type from habit, and mean. By spelling alone, "kill" would lead to `fail`.
std::string meant_by(const std::string& typed, const Words& known) {
  static const std::map<std::string, std::string> habits{{"kill", "cancel"},
                                                         {"stop", "cancel"},
                                                         {"rm", "cancel"},
                                                         {"delete", "cancel"},
                                                         {"jobs", "ps"},
                                                         {"list", "ps"},
                                                         {"ls", "ps"},
                                                         {"status", "ps"},
                                                         {"describe", "show"},
                                                         {"undrain", "resume"},
                                                         {"uncordon", "resume"},
                                                         {"cordon", "drain"},
                                                         {"start", "serve"},
                                                         {"--since", "--from"},
                                                         {"--until", "--to"},
                                                         {"--team", "--queue"},
                                                         {"--partition", "--queue"}};
  const auto habit = habits.find(typed);
  const bool applies = habit != habits.end() && std::ranges::count(known, habit->second) > 0;
  return applies ? habit->second : nearest(typed, known);
}

std::string unknown(const char* what, const std::string& typed, const Words& known) {
  return std::string("unknown ") + what + " " + in_quotes(typed) + "; did you mean " +
         meant_by(typed, known) + "?";
}

const Command& find_command(const std::vector<Command>& commands, const std::string& name) {
  const auto found = std::ranges::find(commands, name, &Command::name);
  if (found != commands.end()) return *found;
  Words known;
  for (const Command& command : commands) {
    if (!command.help.empty()) known.push_back(command.name);
  }
  throw InputError(unknown("command", name, known));
}

void print_overview(const std::vector<Command>& commands, std::FILE* to) {
  std::fputs("allot shares GPUs between jobs.\n\nUsage: allot COMMAND [FLAGS]\n\n", to);
  for (const Command& command : commands) {
    if (!command.help.empty())
      std::fprintf(to, "  %-12s%s\n", command.name.c_str(), command.help.c_str());
  }
  std::fputs("\nFor a command's flags: allot COMMAND --help\n", to);
}

void declare(CLI::App& app, const Command& command) {
  app.allow_extras();
  for (const Flag& flag : command.flags) {
    if (flag.type.empty()) {
      app.add_flag(flag.name)->description(flag.help)->disable_flag_override();
    } else {
      app.add_option(flag.name)
          ->description(flag.help)
          ->type_name(flag.boolean ? "[true|false]" : flag.type)
          ->take_all()
          ->allow_extra_args(false);
    }
  }
}

std::string usage_of(const CLI::App& app, const Command& command) {
  std::string help = app.help();
  constexpr std::string_view options = "[OPTIONS]";
  help.insert(help.find(options) + options.size(), operands_of(command));
  if (!command.operands.help.empty())
    help += command.operands.name + ": " + command.operands.help + "\n";
  return help;
}

// Writes each boolean flag as `--name=value`, so that CLI11 cannot take an operand for its value.
Words with_boolean_values(const Command& command, Words words) {
  for (std::size_t at = 0; at < words.size(); ++at) {
    const auto flag = std::ranges::find(command.flags, words[at], &Flag::name);
    if (flag == command.flags.end() || !flag->boolean) continue;
    const std::string next = at + 1 < words.size() ? lower(words[at + 1]) : "";
    const bool has_value = next == "true" || next == "false";
    words[at] += "=" + (has_value ? next : "true");
    if (has_value) words.erase(words.begin() + static_cast<std::ptrdiff_t>(at) + 1);
  }
  return words;
}

// CLI11 would take the next flag as the value of `--name=$UNSET`.
void check_values(const Command& command, const Words& words) {
  for (const Flag& flag : command.flags) {
    for (std::size_t at = 0; at < words.size() && !flag.type.empty(); ++at) {
      const bool bare =
          words[at] == flag.name && (at + 1 == words.size() || words[at + 1].starts_with("--"));
      if (bare || words[at] == flag.name + "=") throw InputError(flag.name + " needs a value");
    }
  }
}

void read_flags(const CLI::App& app, const Command& command, Arguments& arguments) {
  for (const Flag& flag : command.flags) {
    std::string name = flag.long_name();
    const Words& given = app.get_option(name)->results();
    if (given.empty()) continue;
    if (given.size() > 1 && !flag.repeatable && !flag.type.empty())
      throw InputError(name + " is given twice");
    std::ranges::replace(name, '-', '_');
    arguments.flags[name.substr(2)] = given;
  }
}

void read_operands(const CLI::App& app, const Command& command, Arguments& arguments) {
  const Operands& wanted = command.operands;
  for (const std::string& word : app.remaining()) {
    if (word.size() > 1 && word.starts_with('-')) {
      Words known{"--help"};
      for (const Flag& flag : command.flags) known.push_back(flag.long_name());
      // As in `allot submit python train.py --lr 3`.
      const bool may_follow_command =
          command.takes_command && !arguments.command && arguments.operands.size() > wanted.least;
      throw InputError(
          unknown("flag", word.substr(0, word.find('=')), known) +
          (may_follow_command ? " If it is not meant for allot, put -- before the command" : ""));
    }
    if (arguments.operands.size() == wanted.most) {
      throw InputError("unexpected " + in_quotes(word) +
                       (command.takes_command ? "; put -- before the command" : ""));
    }
    arguments.operands.push_back(word);
  }
  if (arguments.operands.size() < wanted.least)
    throw InputError("allot " + command.name + " needs " + wanted.name +
                     (wanted.help.empty() ? "" : ": " + wanted.help));
}

}  // namespace

std::optional<Value> Arguments::value(const std::string& key) const {
  if (!has(key)) return std::nullopt;
  return Value::of_flag(key, flags.at(key).back());
}

Words Arguments::all(const std::string& key) const { return has(key) ? flags.at(key) : Words(); }

std::string Arguments::filled_text(const std::string& key, const char* problem) const {
  const std::optional<Value> given = value(key);
  if (given && given->text.empty()) given->fail(problem);
  return given ? given->text : "";
}

void Arguments::forbid(std::initializer_list<const char*> keys, const std::string& problem) const {
  for (const char* key : keys) {
    if (has(key)) throw InputError(flag_for(key) + " " + problem);
  }
}

std::string operands_of(const Command& command) {
  std::string operands = command.operands.name + (command.operands.most > 1 ? "..." : "");
  if (command.takes_command && !operands.empty())
    operands += command.operands.least > 0 ? " " : " | ";
  if (command.takes_command) operands += "-- COMMAND";
  return operands.empty() ? "" : " " + operands;
}

std::string flag_for(std::string key) {
  std::ranges::replace(key, '_', '-');
  return "--" + key;
}

Invocation parse_command_line(const std::vector<Command>& commands, Words words) {
  // `allot --socket PATH ps` is `allot ps --socket PATH`.
  if (words.size() > 2 && words[0] == "--socket")
    std::rotate(words.begin(), words.begin() + 2, words.begin() + 3);
  if (words.size() > 1 && words[0].starts_with("--socket=")) std::swap(words[0], words[1]);
  if (words.size() > 1 && words[0] == "help") words = {words[1], "--help"};
  if (words.empty() || words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    print_overview(commands, words.empty() ? stderr : stdout);
    if (words.empty()) throw InputError("no command was given");
    return {};
  }
  if (words[0] == "--version" || words[0] == "version") {
    std::puts("allot " ALLOT_VERSION);
    return {};
  }
  Invocation invocation{&find_command(commands, words[0])};
  const Command& command = *invocation.command;
  // CLI11 alters what follows `--`, so it never sees that.
  const auto dashes = std::ranges::find(words, "--");
  if (dashes != words.end()) {
    if (!command.takes_command)
      throw InputError("allot " + command.name + " takes no command after --");
    invocation.arguments.command.emplace(dashes + 1, words.end());
  }
  const Words given = with_boolean_values(command, {words.begin() + 1, dashes});
  check_values(command, given);
  CLI::App app(command.help, "allot " + command.name);
  declare(app, command);
  try {
    app.parse(Words(given.rbegin(), given.rend()));
  } catch (const CLI::CallForHelp&) {
    std::fputs(usage_of(app, command).c_str(), stdout);
    return {};
  } catch (const CLI::ParseError& error) {
    throw InputError(error.what());
  }
  read_operands(app, command, invocation.arguments);
  read_flags(app, command, invocation.arguments);
  return invocation;
}

}  // namespace allot
