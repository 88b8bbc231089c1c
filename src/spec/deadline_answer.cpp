#include "spec/deadline_answer.hpp"

#include <array>
#include <nlohmann/json.hpp>

namespace allot {

std::string describe(Risk risk) {
  return std::string("its promised deadline is at risk: ") +
         std::array{"its work takes longer than its estimate",
                    "hardware that it needs has failed or was drained",
                    "it started, or changed size, later than planned",
                    "the place that was kept for it is not free"}
             .at(static_cast<std::size_t>(risk));
}

}  // namespace allot
namespace allot {
Json deadline_answer(const Question&, JobId) { return nullptr; }
}  // namespace allot
