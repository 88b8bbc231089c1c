#include "api/withdrawal.hpp"

#include <nlohmann/json.hpp>

#include "spec/job.hpp"
#include "spec/units.hpp"

namespace allot {

WithdrawalOrder read_withdrawal(const Value& body) {
  body.check_keys({"target", "grace", "reason"});
  const Value* target = stated(body, "target");
  if (target == nullptr) throw InputError("give a target: the name of the node");
  WithdrawalOrder order{*target};
  if (const Value* grace = stated(body, "grace")) {
    order.grace = read_duration(*grace);
    if (order.grace > Millis{std::int64_t{7} * 86'400'000}) grace->fail("is past the limit of 7d");
  }
  if (const Value* reason = stated(body, "reason")) order.reason = read_name(*reason);
  return order;
}

Json withdrawal_answer(const std::string& node, std::size_t stopping, Millis now, Millis free_in) {
  return {{"target", node},
          {"state", "withdrawn"},
          {"stopping", stopping},
          {"free_by", format_date_time(now + free_in)},
          {"free_in_seconds", thousandths_to_json(free_in.value)}};
}

}  // namespace allot
