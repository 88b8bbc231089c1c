#include "telemetry/finding.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "spec/units.hpp"

namespace allot::telemetry {

Json finding_view(const Finding& finding) {
  return {{"id", finding.id},
          {"kind", to_string(finding.kind)},
          {"message", finding.message},
          {"job", finding.job ? Json{{"id", *finding.job}, {"name", finding.job_name}} : Json()},
          {"node", text_or_null(finding.node)},
          {"gpu", finding.gpu ? Json(*finding.gpu) : Json()},
          {"evidence", finding.evidence},
          {"responsible", finding.responsible},
          {"closes_when", finding.closes_when},
          {"opened_at", format_date_time(finding.opened_at)},
          {"closed_at", finding.closed_at ? Json(format_date_time(*finding.closed_at)) : Json()},
          {"closed_because", text_or_null(finding.closed_because)}};
}

Json event_fields(const Finding& finding) {
  Json fields{{"finding", finding.id}, {"kind", to_string(finding.kind)}, {"node", finding.node}};
  if (finding.gpu) fields["gpu"] = *finding.gpu;
  if (finding.closed_at) {
    fields["closed_because"] = finding.closed_because;
    return fields;
  }
  fields.update({{"message", finding.message},
                 {"evidence", finding.evidence},
                 {"responsible", finding.responsible},
                 {"closes_when", finding.closes_when}});
  return fields;
}

Json stored_form(const Finding& finding) {
  Json stored = finding_view(finding);
  stored.update({{"subject", finding.subject},
                 {"owner", finding.owner},
                 {"bystander", finding.bystander},
                 {"node", finding.node},
                 {"opened_at", finding.opened_at.value},
                 {"closed_at", millis_to_json(finding.closed_at)},
                 {"closed_because", finding.closed_because}});
  return stored;
}

Finding stored_finding(const Json& stored) {
  Finding finding{.id = stored.at("id"),
                  .kind = read_finding_kind({Value::Kind::text, "kind", stored.at("kind")}),
                  .subject = stored.at("subject"),
                  .message = stored.at("message"),
                  .owner = stored.at("owner"),
                  .bystander = stored.at("bystander"),
                  .node = stored.at("node"),
                  .evidence = stored.at("evidence").get<std::vector<std::string>>(),
                  .responsible = stored.at("responsible"),
                  .closes_when = stored.at("closes_when"),
                  .opened_at = {stored.at("opened_at")},
                  .closed_at = millis_from_json(stored.at("closed_at")),
                  .closed_because = stored.at("closed_because")};
  if (const Json& job = stored.at("job"); !job.is_null()) {
    finding.job = job.at("id").get<JobId>();
    finding.job_name = job.at("name");
  }
  if (!stored.at("gpu").is_null()) finding.gpu = stored["gpu"].get<std::size_t>();
  return finding;
}

std::string responsible_for(const Finding& draft, const Labels& node_labels,
                            const Monitoring& settings) {
  for (const Monitoring::Duty& duty : settings.duties) {
    if ((duty.kinds.empty() || std::ranges::count(duty.kinds, draft.kind) > 0) &&
        std::ranges::includes(node_labels, duty.selector))
      return duty.party;
  }
  return draft.responsible.empty() ? "administrators" : draft.responsible;
}

}  // namespace allot::telemetry
