#include "accounts/report.hpp"

#include "accounts/span.hpp"
#include "spec/readers.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

struct Kind {
  const char* name;
  const char* keys;  // for `by`, the usual one first
  Json (*make)(reports::Span&, const std::string&, const ReportBasis&);
};

constexpr std::array kinds{Kind{"capacity", "model node queue day time", reports::capacity},
                           Kind{"usage", "user queue model day", reports::usage},
                           Kind{"stages", "node job", reports::stages},
                           Kind{"owner", "node", reports::owner}};

const Kind* kind_named(const std::string& name) {
  const auto* found = std::ranges::find(kinds, name, &Kind::name);
  return found == kinds.end() ? nullptr : found;
}

}  // namespace

ReportQuery read_report_query(const Value& name, const std::optional<Value>& by) {
  const Kind* kind = kind_named(lower(trim(name.text)));
  if (kind == nullptr) name.fail("is none of capacity, usage, stages, owner");
  const std::vector<std::string> keys = split(kind->keys, " ");
  if (!by) return {kind->name, keys[0]};
  std::string key = lower(trim(by->text));
  if (key.ends_with('s')) key.pop_back();
  if (std::ranges::count(keys, key) == 0)
    by->fail("is not a key of this report, which goes by " + join(keys, ", "));
  return {kind->name, key};
}

Json make_report(Store& journal, const ReportQuery& query, const ReportBasis& basis) {
  reports::Span span(journal, query, basis);
  Json report{{"report", query.name}, {"by", query.by}};
  report.update(span.extent());
  report.update(kind_named(query.name)->make(span, query.by, basis));
  return report;
}

}  // namespace allot
