#include "core/admission.hpp"

#include "core/starter.hpp"

namespace allot {

std::optional<Refusal> Admission::never_runs(const JobRequest& request) {
  const Job job = idle_.make_job(request);
  const auto [known, added] = fitting_.try_emplace(job.form_id);
  std::vector<const Variant*>& fitting = known->second;
  for (const Variant& variant : job.form->variants) {
    if (added && fits(idle_, job, variant)) fitting.push_back(&variant);
  }
  for (const Variant* variant : fitting) {
    if (!barrier(idle_, job, idle_.charge_of(*job.form, *variant, job.form->least)))
      return std::nullopt;
  }
  return explain_never(idle_, job, fitting);
}

}  // namespace allot
