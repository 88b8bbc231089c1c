#include "core/form.hpp"

#include <algorithm>

namespace allot {
namespace {

// The job on the kinds that `same` accepts; nothing if some role can use none of them.
template <class Test>
std::optional<Variant> variant_on(const Form& form, KindId first, Test same) {
  Filter kinds;
  const std::size_t count = form.fits[0].cluster().kinds.size();
  for (KindId kind = 0; kind < count; ++kind) kinds.allowed.push_back(same(kind));
  Variant variant{.kind = first, .gpus = loose_units(form.host)};
  for (std::size_t role = 0; role < form.fits.size(); ++role) {
    const Fit& fit = variant.fits.emplace_back(form.fits[role].only(kinds));
    // Where one model comes in several sizes, a gang is reckoned by the dearest.
    GpuUnits each;
    for (KindId kind = 0; kind < count; ++kind) each = std::max(each, fit.units_on(kind));
    if (!each.any() && fit.shape().gpu_count() > 0) return std::nullopt;
    variant.gpus += each * form.least_of(role);
  }
  return variant;
}

std::vector<Variant> variants_of(const Form& form, const Cluster& cluster) {
  if (std::ranges::all_of(form.needs.roles,
                          [](const Shape& role) { return role.gpu_count() == 0; }))
    return {{form.fits, std::nullopt, loose_units(form.host)}};
  const auto alike = [&](KindId one, KindId other) {
    return cluster.kinds[one].model == cluster.kinds[other].model &&
           (form.most > 1 || form.fits[0].units_on(one) == form.fits[0].units_on(other));
  };
  std::vector<Variant> variants;
  for (KindId first = 0; first < cluster.kinds.size(); ++first) {
    const auto has_it = [&](const Variant& made) { return made.kind && alike(*made.kind, first); };
    if (std::ranges::any_of(variants, has_it)) continue;
    if (auto variant = variant_on(form, first, [&](KindId kind) { return alike(first, kind); }))
      variants.push_back(std::move(*variant));
  }
  return variants;
}

}  // namespace

Form::Form(const Cluster& cluster, Needs job_needs)
    : needs(std::move(job_needs)), smallest_replica{unlimited}, preferred(needs.prefer_within) {
  for (const Shape& role : needs.roles) {
    most += role.replicas;
    smallest_replica = std::min(smallest_replica, fits.emplace_back(cluster, role).demand());
  }
  replica_floor = in_units(std::max(smallest_replica - MilliGpus{1}, {}));
  least = needs.min_replicas > 0 ? needs.min_replicas : most;
  for (std::size_t role = 0; role < fits.size(); ++role)
    host.add(needs.roles[role].host, least_of(role));
  variants = variants_of(*this, cluster);
  if (!variants.empty()) gpus = std::ranges::min_element(variants, {}, &Variant::gpus)->gpus;
  // They are written from the narrowest, but a label with fewer values is wider wherever it stands.
  std::ranges::reverse(preferred);
  std::ranges::stable_sort(preferred, {},
                           [&](PartitionId id) { return cluster.partitions[id].values.size(); });
}

FormId Forms::intern(const Needs& needs) {
  if (const auto known = ids_.find(needs); known != ids_.end()) return known->second;
  forms_.push_back(find(needs));
  return ids_[needs] = forms_.size() - 1;
}

std::shared_ptr<const Form> Forms::find(const Needs& needs) const {
  if (const auto known = ids_.find(needs); known != ids_.end()) return forms_[known->second];
  auto form = std::make_shared<Form>(*cluster_, needs);
  form->within = domains(needs.within);
  return form;
}

std::shared_ptr<const Domains> Forms::domains(const std::vector<PartitionId>& partitions) const {
  if (partitions.empty()) return nullptr;
  std::shared_ptr<const Domains>& known = domains_[partitions];
  if (known) return known;
  Domains made;
  std::map<std::vector<int>, std::size_t> by_values;
  for (NodeId node = 0; node < cluster_->nodes.size(); ++node) {
    std::vector<int> values;
    values.reserve(partitions.size());
    for (const PartitionId id : partitions)
      values.push_back(cluster_->partitions[id].domains[node]);
    made.of_node.push_back(-1);
    if (std::ranges::count(values, -1) > 0) continue;
    const auto [entry, added] = by_values.try_emplace(values, made.members.size());
    if (added) made.members.emplace_back();
    made.members[entry->second].push_back(node);
    made.of_node.back() = static_cast<int>(entry->second);
  }
  return known = std::make_shared<Domains>(std::move(made));
}

}  // namespace allot
