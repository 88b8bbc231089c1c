#include "core/admission.hpp"

#include <algorithm>

#include "core/site_refusal.hpp"
#include "core/starter.hpp"
#include "core/tenure.hpp"

namespace allot {

const Models& Admission::fitting_models(const Job& job) {
  const auto [known, added] = fitting_.try_emplace(job.form_id);
  for (const Variant& variant : job.form->variants) {
    if (added && fits(idle_, job, variant)) known->second.push_back(&variant);
  }
  return known->second;
}

void Admission::set_limits(const std::map<Target, Watts>& limits) {
  idle_.grid.hear({.limits = limits}, idle_.ledger);
  idle_.measure_capacity();
}

std::optional<Refusal> Admission::site_verdict(const Job& job, const Models& models) {
  const Millis stay = stay_of(idle_, job);
  const auto known = let_in_.find({job.form_id, models});
  if (known != let_in_.end() && stay <= known->second) return std::nullopt;
  Refusal refusal{.never = true, .power = explain_power(idle_, job, models, false)};
  if (!refusal.power) refusal.hours = explain_short_hours(idle_, job, models);
  refusal.replicas = refusal.replicas_that_fit = job.form->least;
  if (refusal.power || refusal.hours) return refusal;
  let_in_[{job.form_id, models}] = stay;
  return std::nullopt;
}

std::optional<Refusal> Admission::never_runs(const JobRequest& request) {
  const Job job = idle_.make_job(request);
  const Models& fitting = fitting_models(job);
  const auto is_barred = [&](const Variant* variant) {
    return barrier(idle_, job, idle_.least_charge(job, *variant)).has_value();
  };
  if (idle_.is_constrained() && !fitting.empty()) {
    // Quotas shrink to what the budgets carry, so where both bar a job the budget is the cause.
    Models open = fitting;
    std::erase_if(open, is_barred);
    if (auto refusal = site_verdict(job, open.empty() ? fitting : open)) return refusal;
  }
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
