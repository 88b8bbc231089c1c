#pragma once

#include <optional>
#include <string>

#include "host/site.hpp"

namespace allot {

// Throws InputError if the job asks for what no server, or not this one, can give.
void check_servable(const JobSpec& spec, const Site& site);

// A submitted job with all its defaults. Throws InputError.
JobSpec read_submitted(const Value& keys, const Submitter& submitter, const Person& person,
                       const Site& site);

// Why a server does not take a job that is well-formed, if it does not.
std::optional<std::string> refusal_for(const JobSpec& spec, Site& site);

}  // namespace allot
