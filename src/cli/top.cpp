#include "cli/command.hpp"

namespace allot {

Command top_command() { return {.name = "top"}; }

}  // namespace allot
