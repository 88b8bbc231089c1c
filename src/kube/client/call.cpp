#include "kube/client/call.hpp"

#include <fmt/format.h>

#include <cctype>

#include "kube/base/field.hpp"
#include "spec/text.hpp"

namespace allot::kube {

std::string Reply::message() const {
  if (status == 0) return body;
  const Document answer(body);
  if (!answer["message"].text().empty()) return answer["message"].text();
  // A proxy, or a path that no API serves.
  const std::string_view text = trim(std::string_view(body).substr(0, 200));
  return "HTTP " + std::to_string(status) + (text.empty() ? "" : ": " + printable(text));
}

std::string url_encoded(std::string_view text) {
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (std::isalnum(byte) != 0 || letter == '-' || letter == '_' || letter == '.') {
      encoded += letter;
    } else {
      encoded += fmt::format("%{:02X}", unsigned{byte});
    }
  }
  return encoded;
}

}  // namespace allot::kube
