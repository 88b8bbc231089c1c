#pragma once

#include <span>
#include <string>
#include <string_view>

#include "spec/value.hpp"

namespace allot::fuzz {

// Gives any bytes to a parser, and says whether that took them. It throws only for a fault.
struct Target {
  std::string_view name;  // and that of its file in seeds/
  bool (*run)(const std::string& text);
};

std::span<const Target> targets();

// Throws std::logic_error unless it holds.
void require(bool holds, const std::string& what);

inline Value written(const std::string& text) { return {Value::Kind::text, "key", text}; }

// Calls `check` with what `read` returns, unless that refuses its input. `check` may refuse
// nothing.
template <class Read, class Check>
bool if_taken(Read read, Check check) {
  decltype(read()) result{};
  try {
    result = read();
  } catch (const InputError& error) {
    require(*error.what() != '\0', "a refusal has a message");
    return false;
  }
  check(result);
  return true;
}

// values.cpp
bool units(const std::string& text);
bool instants(const std::string& text);
bool schedules(const std::string& text);
bool arrays(const std::string& text);
// job_lists.cpp
bool yaml_jobs(const std::string& text);
bool json_jobs(const std::string& text);
bool csv_jobs(const std::string& text);
// slurm.cpp
bool sbatch(const std::string& text);
bool slurm_forms(const std::string& text);
// kube.cpp
bool quantities(const std::string& text);
bool cel(const std::string& text);
// wire.cpp
bool pages(const std::string& text);
bool framing(const std::string& text);

}  // namespace allot::fuzz
