#include "spec/stages.hpp"

#include "spec/text.hpp"

namespace allot {

ProbeKind probe_kind(const std::string& probe) {
  const std::string text = lower(probe);
  if (text.starts_with("http://") || text.starts_with("https://")) return ProbeKind::url;
  return text.starts_with("tcp:") ? ProbeKind::port : ProbeKind::command;
}

}  // namespace allot
