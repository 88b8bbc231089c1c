#include "accounts/copy.hpp"

#include <array>
#include <cmath>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "spec/instants.hpp"
#include "spec/limits.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

// As std::getline, but it stops just past the limit, for a file may have no end.
bool read_line(std::istream& file, std::string& line) {
  line.clear();
  std::array<char, 65536> chunk;
  while (line.size() <= limits::file_bytes) {
    file.getline(chunk.data(), chunk.size());
    line.append(chunk.data(), static_cast<std::size_t>(file.gcount()) - (file.good() ? 1 : 0));
    if (file.rdstate() != std::ios::failbit) return file.good() || !line.empty();
    file.clear();  // the chunk was full
  }
  return true;
}

}  // namespace

void JournalCopy::add(const Json& event) {
  const double seconds = event.at("t");
  if (seconds < 0 || seconds > 86'400.0 * limits::days)
    throw InputError("its t is not from 0 to 100 years");
  const Time t{std::llround(seconds * 1000)};
  if (!basis_.calendar.origin && event.contains("time"))
    basis_.calendar.origin = read_instant(to_value(event["time"], "time"), end_of_time, {}) - t;
  basis_.now = std::max(basis_.now, t);
  const bool is_account = event.at("event") == "account" || event["event"] == "meter";
  // The others tell only what has changed, and mean nothing until one has told all.
  has_accounts_ |= is_account && event.value("whole", false);
  if (is_account && !has_accounts_) return;
  if (is_account && event.contains("prices")) basis_.tariff = {event["prices"], event.at("owners")};
  store_.append(t, event, is_account ? Log::accounts : Log::events);
}

void JournalCopy::add_file(const std::string& path) {
  std::ifstream file(path == "-" ? "/dev/stdin" : path);
  if (!file) throw InputError("cannot read " + path + ": " + std::strerror(errno));
  std::string line;
  for (int number = 1; read_line(file, line); ++number) {
    if (line.size() > limits::file_bytes)
      throw InputError(path + ":" + std::to_string(number) + ": longer than the limit of 128 MiB");
    if (trim(line).empty()) continue;
    try {
      add(parse_json(line));
    } catch (const std::exception& error) {
      throw InputError(path + ":" + std::to_string(number) + ": not an event: " + error.what());
    }
  }
  if (file.bad()) throw InputError("cannot read " + path + ": " + std::strerror(errno));
}

Json JournalCopy::report(const ReportQuery& query) {
  try {
    return make_report(store_, query, basis_);
  } catch (const Json::exception& error) {
    throw InputError(std::string("an event is not as allot writes it: ") + error.what());
  }
}

}  // namespace allot
