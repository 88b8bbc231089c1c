#include "accounts/classes.hpp"
#include "accounts/span.hpp"

namespace allot::reports {

// It reads only the sheet of nodes, which has nothing of any user or job.
Json owner(Span& span, const std::string& /*by*/, const ReportBasis& basis) {
  Json rows = Json::array();
  for (const auto& row : span.read(sheets::nodes)) {
    const std::string& node = row.first.at(0);
    const Figures& figures = row.second;
    const auto of = [&](const char* name) { return hours(class_sum(figures, name)); };
    double all = 0;
    for (const char* name : class_names) all += class_sum(figures, name);
    if (all == 0) continue;
    const double closed = figure(figures, "unavailable:hours");
    const double withdrawn = figure(figures, "unavailable:withdrawn");
    const auto found = basis.tariff.owners.find(node);
    rows.push_back(
        {{"node", node},
         {"owner", found == basis.tariff.owners.end() ? Json() : Json(found->second)},
         {"capacity_gpu_hours", hours(all)},
         {"gpu_hours",
          {{"busy", of("busy")},
           {"starting", of("starting")},
           {"idle", of("idle")},
           {"held", of("held")},
           {"stranded", of("stranded")},
           {"free", of("free")},
           {"outside_hours", hours(closed)},
           {"withdrawn", hours(withdrawn)},
           {"out_of_service",
            hours(std::max(class_sum(figures, "unavailable") - closed - withdrawn, 0.0))}}},
         {"starts", rounded(figure(figures, "starts"))},
         {"evictions", rounded(figure(figures, "evictions"))},
         {"energy_kwh", energy_kwh(figures)}});
  }
  return {{"rows", std::move(rows)}};
}

}  // namespace allot::reports
