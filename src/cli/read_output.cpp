#include "api/output_reader.hpp"
#include "cli/command.hpp"

namespace allot {
namespace {

int read_output(const Arguments& /*arguments*/) {
  read_for_server();
  return 0;
}

}  // namespace

Command read_output_command() { return {.name = "read-output", .run = read_output}; }

}  // namespace allot
