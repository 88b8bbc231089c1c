#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "core/amounts.hpp"

// Waiting and running other programs, such that a signal never cuts a step in two.
namespace allot::eval {

struct Interrupted : std::runtime_error {
  Interrupted() : std::runtime_error("interrupted") {}
};

// From now on SIGINT, SIGTERM and SIGHUP only make `pause` throw Interrupted.
void defer_signals();
void pause(Millis time);
// A short pause that no signal ends, for use while cleaning up.
void rest();

struct Output {
  bool ok = false;
  std::string text;  // standard output and error, trimmed
};

// With no shell, and out of the terminal's reach. Throws if it cannot run, or takes two minutes.
Output try_command(std::vector<std::string> words);
// Also throws if it fails.
std::string run_command(const std::vector<std::string>& words);

}  // namespace allot::eval
