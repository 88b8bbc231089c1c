// What the simulator's policies and states are called.

#include <array>

#include "sim/simulator.hpp"
#include "spec/text.hpp"

namespace allot {

PolicyName read_policy_name(const Value& value) {
  const std::string name = join(split(lower(value.as_text()), "-_ "), "");
  if (name == "allot") return PolicyName::allot;
  if (name == "bestfit") return PolicyName::best_fit;
  if (name == "fgd") return PolicyName::fgd;
  value.fail("is none of allot, best-fit, fgd");
}

const char* to_string(PolicyName policy) {
  return std::array{"allot", "best-fit", "fgd"}.at(static_cast<std::size_t>(policy));
}

const char* to_string(Outcome::State state) {
  return std::array{"unsubmitted", "waiting", "starting",  "running", "stopping",
                    "succeeded",   "failed",  "cancelled", "asleep"}
      .at(static_cast<std::size_t>(state));
}

Use use_in(Outcome::State state) {
  if (state == Outcome::State::starting) return Use::starting;
  return state == Outcome::State::running ? Use::busy : Use::idle;
}

}  // namespace allot
