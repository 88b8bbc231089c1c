#pragma once

#include "api/http.hpp"
#include "spec/json.hpp"

namespace allot {

// One page of a list, as JSON.
class Page {
 public:
  bool full() const { return items_ == page_size || text_.size() >= page_bytes; }
  void add(const Json& item) { text_ += (items_++ > 0 ? "," : "") + dump(item); }
  Response response() const { return {200, text_ + "]\n"}; }

 private:
  std::string text_ = "[";
  std::int64_t items_ = 0;
};

}  // namespace allot
