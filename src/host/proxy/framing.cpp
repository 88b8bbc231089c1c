#include "host/proxy/framing.hpp"

#include <algorithm>
#include <charconv>

#include "spec/text.hpp"

namespace allot {
namespace {

constexpr std::size_t longest_line = 1 << 16;
constexpr std::string_view version = "HTTP/1.";

std::optional<std::uint64_t> number_in(std::string_view text, int base) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

// Other protocols may never send the end of a line.
bool may_begin(std::string_view line, bool reply) {
  if (reply) return version.starts_with(line.substr(0, version.size()));
  return line[0] >= 'A' && line[0] <= 'Z';
}

}  // namespace

std::size_t Framing::take(std::string_view bytes, const Framing* request) {
  std::size_t taken = 0;
  while (taken < bytes.size() && !done()) {
    if (part_ == Part::rest || opaque()) return bytes.size();
    if (part_ != Part::body && part_ != Part::chunk) {
      taken += take_line(bytes.substr(taken), request);
      continue;
    }
    const std::uint64_t left = left_.value_or(0);
    const std::uint64_t some = std::min<std::uint64_t>(left, bytes.size() - taken);
    taken += some;
    left_ = left - some;
    if (left == some) part_ = part_ == Part::body ? Part::done : Part::chunk_end;
  }
  return taken;
}

std::size_t Framing::take_line(std::string_view bytes, const Framing* request) {
  const std::size_t size = std::min(bytes.find('\n'), bytes.size() - 1) + 1;
  line_ += bytes.substr(0, size);
  if (line_.size() > longest_line ||
      (part_ == Part::start && !may_begin(line_, request != nullptr))) {
    give_up();
  } else if (line_.ends_with('\n')) {
    line_.resize(line_.size() - (line_.ends_with("\r\n") ? 2 : 1));
    read_line(request);
    line_.clear();
  }
  return size;
}

void Framing::read_line(const Framing* request) {
  switch (part_) {
    case Part::start:
      request ? read_status_line() : read_request_line();
      break;
    case Part::headers:
      line_.empty() ? end_headers(request) : read_header();
      break;
    case Part::size:
      read_chunk_size();
      break;
    case Part::chunk_end:
      part_ = line_.empty() ? Part::size : Part::opaque;
      break;
    default:
      if (line_.empty()) part_ = Part::done;
  }
}

void Framing::read_request_line() {
  closes_ = line_.ends_with(" HTTP/1.0");
  is_http_ = closes_ || line_.ends_with(" HTTP/1.1");
  head_only_ = line_.starts_with("HEAD ");
  part_ = is_http_ && !line_.starts_with("CONNECT ") ? Part::headers : Part::opaque;
}

void Framing::read_status_line() {
  constexpr std::size_t code_at = version.size() + 2;
  const auto code = line_.size() > code_at ? number_in(line_.substr(code_at, 3), 10) : std::nullopt;
  status_ = static_cast<int>(code.value_or(0));
  is_http_ = status_ >= 100;
  closes_ = line_.starts_with("HTTP/1.0");
  part_ = is_http_ ? Part::headers : Part::opaque;
}

void Framing::read_header() {
  const std::string_view line = line_;
  const std::size_t colon = line.find(':');
  const std::string name = lower(line.substr(0, colon));
  const std::string_view value = trim(line.substr(colon + 1));
  if (name == "content-length") {
    const std::optional<std::uint64_t> length = number_in(value, 10);
    if (!length || (left_ && left_ != length)) give_up();
    left_ = length;
  } else if (name == "transfer-encoding") {
    chunked_ = lower(value).ends_with("chunked");
    if (!chunked_) give_up();
  } else if (name == "connection") {
    const std::string options = lower(value);
    if (options.find("keep-alive") != std::string::npos) closes_ = false;
    if (options.find("close") != std::string::npos) closes_ = true;
  }
}

void Framing::end_headers(const Framing* request) {
  const bool bodiless = request && (request->head_only_ || status_ == 204 || status_ == 304);
  if (status_ == 101) {
    give_up();
  } else if (status_ / 100 == 1) {
    *this = {};  // the real reply follows
  } else if (!bodiless && chunked_) {
    part_ = Part::size;
  } else if (!bodiless && request && !left_) {
    part_ = Part::rest;
  } else {
    part_ = bodiless || left_.value_or(0) == 0 ? Part::done : Part::body;
  }
}

void Framing::read_chunk_size() {
  left_ = number_in(trim(std::string_view(line_).substr(0, line_.find(';'))), 16);
  if (!left_) {
    give_up();
  } else {
    part_ = *left_ == 0 ? Part::trailers : Part::chunk;
  }
}

}  // namespace allot
