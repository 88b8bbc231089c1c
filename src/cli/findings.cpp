#include "cli/command.hpp"

namespace allot {

Command findings_command() { return {.name = "findings"}; }

}  // namespace allot
