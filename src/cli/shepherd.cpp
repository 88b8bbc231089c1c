#include "cli/command.hpp"
#include "host/supervise/attempt.hpp"

namespace allot {
namespace {

int shepherd(const Arguments& arguments) {
  Attempt(arguments.operands[0]).shepherd();
  return 0;
}

}  // namespace

Command shepherd_command() {
  return {.name = "shepherd", .run = shepherd, .operands = {"FOLDER", 1, 1}};
}

}  // namespace allot
