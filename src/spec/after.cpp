#include "spec/after.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "spec/limits.hpp"
#include "spec/readers.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

struct Wording {
  std::string_view prefix;
  const char* awaited;
  const char* missed;
};

// In the order of `Dependency::Kind`.
constexpr auto wordings = std::to_array<Wording>({
    {"succeeded", "succeed", "did not succeed"},
    {"ended", "end", ""},
    {"failed", "fail", "succeeded"},
    {"started", "start", "ended without starting"},
});

const Wording& wording_of(Dependency::Kind kind) {
  return wordings.at(static_cast<std::size_t>(kind));
}

// A name may have a colon too, so an unknown prefix is left for whoever looks for the job.
const Wording* wording_before(std::string_view text) {
  const std::size_t colon = text.find(':');
  const auto* wording =
      std::ranges::find(wordings, lower(trim(text.substr(0, colon))), &Wording::prefix);
  return colon == std::string::npos || wording == wordings.end() ? nullptr : wording;
}

Dependency read_dependency(Value item) {
  const Wording* wording = wording_before(item.text);
  if (wording == nullptr) return {.job = read_name(item)};
  const std::size_t colon = item.text.find(':');
  if (trim(item.text.substr(colon + 1)).empty()) item.fail("names no job");
  item.text.erase(0, colon + 1);
  return {static_cast<Dependency::Kind>(wording - wordings.begin()), read_name(item)};
}

}  // namespace

Dependency::Verdict Dependency::judge(Standing other) const {
  if (kind == Kind::started && other.started) return Verdict::met;
  if (!other.ended) return Verdict::open;
  const bool met =
      kind == Kind::ended || kind == (other.succeeded ? Kind::succeeded : Kind::failed);
  return met ? Verdict::met : Verdict::impossible;
}

std::string Dependency::awaited(const std::string& label) const {
  return fmt::format("{} to {}", label, wording_of(kind).awaited);
}

std::string Dependency::missed(const std::string& label) const {
  return fmt::format("it was to wait for {}, but that {}", awaited(label), wording_of(kind).missed);
}

std::vector<Dependency> read_after(const Value& value) {
  std::vector<Dependency> dependencies;
  for (const Value& item : items_of(value, ",|")) {
    if (lower(item.text) != "none") dependencies.push_back(read_dependency(item));
  }
  if (dependencies.size() > limits::dependencies)
    value.fail(fmt::format("names more than the limit of {} jobs", limits::dependencies));
  return dependencies;
}

std::vector<std::string> words_of(const std::vector<Dependency>& dependencies) {
  std::vector<std::string> words;
  words.reserve(dependencies.size());
  for (const auto& [kind, job] : dependencies) {
    // Alone, a name such as "none" or "ended:a" would be read as something else.
    const bool plain = kind == Dependency::Kind::succeeded && lower(job) != "none" &&
                       wording_before(job) == nullptr;
    words.push_back(plain ? job : fmt::format("{}:{}", wording_of(kind).prefix, job));
  }
  return words;
}

}  // namespace allot
