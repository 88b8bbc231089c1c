// The man page is written from the table of commands, so it never falls out of date.

#include <fmt/format.h>

#include "cli/command.hpp"

namespace allot {
namespace {

constexpr const char* opening = R"roff(.TH ALLOT 1 "" "allot )roff" ALLOT_VERSION R"roff("
.nh
.ad l
.SH NAME
allot \- share GPUs between people and teams
.SH SYNOPSIS
.B allot
.I COMMAND
.RI [ FLAGS ]
.SH DESCRIPTION
allot queues jobs for whole GPUs, MIG slices and fractions of a GPU,
by quotas, priorities and deadlines, and says why a job waits.
It runs jobs on one server, schedules a Kubernetes cluster, and replays traces.
.SH EXAMPLES
.TP
.B allot run \-\-gpus 1 \-\- python train.py
Wait for a GPU, then run in this terminal.
.TP
.B allot submit \-\-gpu\-memory 16G \-\-time\-limit 2h \-\- python train.py
Queue a job, and print its id.
.TP
.B allot why 12
Say what job 12 waits for, and what would start it.
.SH COMMANDS
)roff";

constexpr const char* closing = R"roff(.SH EXIT STATUS
0 is success, 1 failure and 2 bad input.
.B allot run
and
.B allot exec
exit with the status of their command, or with 125 if they could not run it.
.SH ENVIRONMENT
.TP
.B ALLOT_SOCKET
The socket of a server on this machine.
.TP
.BR ALLOT_SERVER ", " ALLOT_TOKEN ", " ALLOT_CA_FILE
The address of a remote server, a token for it, and the authority of its certificate.
.SH FILES
.TP
.IR /etc/allot/allot.yaml ", " /etc/default/allot
The configuration of the system's server, and its further flags.
.TP
.IR /var/lib/allot ", " /run/allot/allot.sock
Its journal and logs, and its socket.
.TP
.I ~/.local/state/allot
Those of a user's own server.
.SH SEE ALSO
The manual begins at
.IR share/doc/allot/README.md ,
under the folder in which allot is installed.
)roff";

// With nothing that roff would take for a request, or turn into another character.
std::string text(const std::string& plain) {
  const std::map<char, const char*> escapes{
      {'\\', "\\e"}, {'-', "\\-"}, {'\'', "\\(aq"}, {'`', "\\(ga"}, {'~', "\\(ti"}};
  std::string escaped = plain.starts_with('.') ? "\\&" : "";
  for (const char letter : plain)
    escaped += escapes.contains(letter) ? escapes.at(letter) : std::string(1, letter);
  return escaped;
}

void print_entry(const std::string& name, const std::string& type, const std::string& help) {
  fmt::print(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", text(name), text(type), text(help));
}

int manual(const Arguments& /*arguments*/) {
  std::fputs(opening, stdout);
  for (const Command& command : all_commands()) {
    if (command.help.empty()) continue;
    fmt::print(".SS allot {}{}\n{}\n", text(command.name), text(operands_of(command)),
               text(command.help));
    if (!command.operands.help.empty())
      print_entry("", command.operands.name, command.operands.help);
    for (const Flag& flag : command.flags)
      print_entry(flag.name, flag.boolean ? "[true|false]" : flag.type, flag.help);
  }
  std::fputs(closing, stdout);
  return 0;
}

}  // namespace

Command manual_command() { return {.name = "manual", .run = manual}; }

}  // namespace allot
