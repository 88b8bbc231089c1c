#include "telemetry/xids.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <utility>

namespace allot {
namespace {

using Range = std::pair<int, int>;

// clang-format off
constexpr auto of_jobs = std::to_array<Range>({
    {8, 8}, {11, 11}, {13, 13}, {25, 25}, {31, 32}, {39, 41}, {43, 43}, {60, 60}, {68, 72},
    {75, 77}, {80, 80}, {82, 86}, {88, 89}, {94, 94}, {96, 105}, {126, 135}, {139, 139}});
constexpr auto of_gpus = std::to_array<Range>({
    {46, 46}, {48, 48}, {54, 54}, {62, 62}, {64, 64}, {74, 74}, {79, 79}, {95, 95}, {109, 110},
    {119, 120}, {136, 136}, {140, 140}, {143, 150}, {155, 156}, {158, 158}});
// clang-format on

bool is_among(int xid, std::span<const Range> ranges) {
  return std::ranges::any_of(
      ranges, [&](const Range& range) { return range.first <= xid && xid <= range.second; });
}

}  // namespace

XidResponse response_to(int xid, const XidResponses& stated) {
  if (const auto found = stated.find(xid); found != stated.end()) return found->second;
  if (is_among(xid, of_gpus)) return XidResponse::fault;
  return is_among(xid, of_jobs) ? XidResponse::job : XidResponse::record;
}

std::string describe_xid(int xid) {
  static const std::map<int, std::string> meanings{{13, "an exception in a kernel"},
                                                   {31, "a bad address"},
                                                   {43, "a program's fault"},
                                                   {48, "a double-bit memory error"},
                                                   {54, "a power cable is missing"},
                                                   {63, "a memory row awaits remapping"},
                                                   {64, "a memory row could not be remapped"},
                                                   {74, "an NVLink error"},
                                                   {79, "it has fallen off the bus"},
                                                   {92, "many corrected memory errors"},
                                                   {94, "a contained memory error"},
                                                   {95, "an uncontained memory error"},
                                                   {109, "a context switch timed out"},
                                                   {119, "its firmware does not answer"},
                                                   {120, "an error in its firmware"}};
  const auto meaning = meanings.find(xid);
  return "Xid " + std::to_string(xid) +
         (meaning == meanings.end() ? "" : " (" + meaning->second + ")");
}

}  // namespace allot
