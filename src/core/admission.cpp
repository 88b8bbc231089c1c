#include "core/admission.hpp"

#include <algorithm>

#include "core/starter.hpp"

namespace allot {

const std::vector<const Variant*>& Admission::fitting_models(const Job& job) {
  const auto [known, added] = fitting_.try_emplace(job.form_id);
  for (const Variant& variant : job.form->variants) {
    if (added && fits(idle_, job, variant)) known->second.push_back(&variant);
  }
  return known->second;
}

std::optional<Refusal> Admission::never_runs(const JobRequest& request) {
  const Job job = idle_.make_job(request);
  const std::vector<const Variant*>& fitting = fitting_models(job);
  const auto is_barred = [&](const Variant* variant) {
    return barrier(idle_, job, idle_.charge_of(*job.form, *variant, job.form->least)).has_value();
  };
  if (std::ranges::all_of(fitting, is_barred)) return explain_never(idle_, job, fitting);
  // Quotas may keep it from its larger sizes, but one that the hardware lacks is a mistake.
  for (std::size_t size = 1; request.terms.listed && size < request.terms.sizes.size(); ++size) {
    Job larger = job;
    larger.form_id = idle_.forms.intern(request.terms.sizes[size].needs);
    larger.form = &idle_.forms[larger.form_id];
    if (!fitting_models(larger).empty()) continue;
    Refusal refusal = explain_never(idle_, larger, {});
    refusal.size = size;
    return refusal;
  }
  return std::nullopt;
}

}  // namespace allot
