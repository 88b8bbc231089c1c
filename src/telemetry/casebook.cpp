#include "telemetry/casebook.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

namespace allot::telemetry {
namespace {

constexpr const char* findings_name = "findings";
constexpr const char* outbox_name = "findings_outbox";
constexpr std::size_t most_closed = 500;

// Its tag is the finding's id, negated if it tells of the closing.
Webhook::Message message_about(Finding finding, bool closed) {
  if (!closed) {
    finding.closed_at.reset();
    finding.closed_because.clear();
  }
  const std::string text = closed ? "Closed: " + finding.message + ", but " + finding.closed_because
                                  : finding.message + ". Responsible: " + finding.responsible;
  return {closed ? -finding.id : finding.id, dump({{"event", closed ? "resolve" : "finding"},
                                                   {"text", text},
                                                   {"finding", finding_view(finding)}})};
}

}  // namespace

Casebook::Casebook(EventLoop& loop, const Monitoring& settings, Desk desk)
    : settings_(&settings), desk_(std::move(desk)), webhook_(loop, settings.webhook) {
  restore();
}

void Casebook::restore() {
  const Json kept = desk_.kept(findings_name);
  if (kept.is_null()) return;
  next_id_ = kept.at("next_id");
  std::map<std::int64_t, const Finding*> by_id;
  for (const Json& stored : kept.at("findings")) {
    const Finding finding = stored_finding(stored);
    by_id[finding.id] =
        &(finding.closed_at ? closed_.emplace_back(finding) : open_[finding.key()] = finding);
  }
  for (const Json& stored : desk_.kept(outbox_name)) {
    const auto tag = stored.get<std::int64_t>();
    if (const auto known = by_id.find(std::abs(tag)); known != by_id.end())
      untold_.push_back(message_about(*known->second, tag < 0));
  }
}

void Casebook::raise(Finding draft, Time now) {
  const auto [entry, added] = open_.try_emplace(draft.key());
  Finding& finding = entry->second;
  if (!added) {
    changed_ |= std::exchange(finding.closes_when, draft.closes_when) != draft.closes_when;
    return;
  }
  finding = std::move(draft);
  finding.id = next_id_++;
  finding.opened_at = now;
  finding.responsible = responsible_for(finding, desk_.labels_of(finding.node), *settings_);
  note_change(finding);
}

void Casebook::close(const Finding::Key& key, const std::string& because, Time now) {
  auto entry = open_.extract(key);
  if (entry.empty()) return;
  if (closed_.size() >= most_closed) closed_.pop_front();
  Finding& finding = closed_.emplace_back(std::move(entry.mapped()));
  finding.closed_at = now;
  finding.closed_because = because;
  note_change(finding);
}

void Casebook::close_if(const std::function<std::string(const Finding&)>& why, Time now) {
  for (auto next = open_.begin(); next != open_.end();) {
    const Finding& finding = (next++)->second;
    if (const std::string because = why(finding); !because.empty())
      close(finding.key(), because, now);
  }
}

void Casebook::note_change(const Finding& finding) {
  const bool closed = finding.closed_at.has_value();
  changed_ = true;
  desk_.record(closed ? "resolve" : "finding", finding);
  if (!settings_->webhook.url.empty()) untold_.push_back(message_about(finding, closed));
}

bool Casebook::save() {
  if (std::exchange(changed_, false)) {
    Json all = Json::array();
    for (const Finding& finding : closed_) all.push_back(stored_form(finding));
    for (const auto& [key, finding] : open_) all.push_back(stored_form(finding));
    desk_.keep(findings_name, {{"next_id", next_id_}, {"findings", std::move(all)}});
  }
  if (!untold_.empty() || done_when_saved_ != webhook_.done()) save_outbox();
  return !untold_.empty();
}

void Casebook::save_outbox() {
  done_when_saved_ = webhook_.done();
  Json tags = Json::array();
  for (const Webhook::Message& message : webhook_.waiting()) tags.push_back(message.tag);
  for (const Webhook::Message& message : untold_) tags.push_back(message.tag);
  desk_.keep(outbox_name, tags);
}

void Casebook::announce() {
  for (Webhook::Message& message : std::exchange(untold_, {})) webhook_.post(std::move(message));
}

Json Casebook::view(bool closed_too, const std::function<bool(const Finding&)>& visible) const {
  std::map<std::int64_t, const Finding*> by_id;
  for (const auto& [key, finding] : open_) by_id[finding.id] = &finding;
  for (const Finding& finding : closed_) {
    if (closed_too) by_id[finding.id] = &finding;
  }
  Json list = Json::array();
  for (const auto& [id, finding] : by_id) {
    if (visible(*finding)) list.push_back(finding_view(*finding));
  }
  return list;
}

}  // namespace allot::telemetry
