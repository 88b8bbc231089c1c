#include "host/job_ref.hpp"

#include <charconv>

namespace allot {
namespace {

std::optional<std::int64_t> number_in(std::string_view text) {
  std::int64_t number = -1;
  const char* end = std::from_chars(text.begin(), text.end(), number).ptr;
  return end == text.end() && number >= 0 ? std::optional(number) : std::nullopt;
}

}  // namespace

std::optional<JobRef> JobRef::parse(std::string_view text) {
  const std::size_t mark = text.find('_');
  const std::optional<std::int64_t> id = number_in(text.substr(0, mark));
  if (!id) return std::nullopt;
  if (mark == std::string_view::npos) return JobRef{*id};
  const std::optional<std::int64_t> index = number_in(text.substr(mark + 1));
  return index ? std::optional(JobRef{*id, index}) : std::nullopt;
}

std::string JobRef::text() const {
  return std::to_string(id) + (index ? "_" + std::to_string(*index) : "");
}

}  // namespace allot
