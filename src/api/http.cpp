#include "api/http.hpp"

#include <nlohmann/json.hpp>

#include "spec/json.hpp"

namespace allot {

Response error_response(unsigned status, const std::string& message) {
  return {status, dump({{"error", message}}) + "\n"};
}

}  // namespace allot
