#include "cli/command.hpp"

namespace allot {

Command withdraw_command() { return {.name = "withdraw"}; }

}  // namespace allot
