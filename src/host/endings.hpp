#pragma once

#include "host/record.hpp"

namespace allot {

// What the end of an attempt means for its job.
Ending ending_for(const JobRecord& job, const Exit& exit);
Ending time_limit_ending(const JobRecord& job);
Ending lost_ending(const JobRecord& job);

// Whether the job is being stopped because its hardware failed, and has died of that first.
bool blames_hardware(const JobRecord& job, const Exit& exit);

bool ended_by_shutdown(const JobRecord& job, const Exit& exit);

// Whether `retries` or `restart` call for another attempt.
bool goes_again(const JobRecord& job, const Ending& ending);
// Counts that attempt, and sets the pause before it.
void plan_restart(JobRecord& job, Ending cause, Time now);
// "it was shrunk to a 2g.20gb slice for job 7 (tune) by the rule deadline"
std::string describe_resize(const JobRecord& job, const Grants& next,
                            const std::optional<Eviction>& cause);
// "attempt 2 failed in startup: ...; retry 2 of 3 follows in 2s"
std::string describe_restart(const JobRecord& job, Time now);

}  // namespace allot
