#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/cluster.hpp"
#include "spec/json.hpp"

namespace allot::kube {

// A view of one field of an object. The API server leaves out whatever is empty, so a field that is
// absent, or of another type, reads as empty too. It keeps the JSON library out of the readers.
class Field {
 public:
  Field() = default;
  explicit Field(const Json& json) : json_(&json) {}

  Field operator[](std::string_view key) const;
  bool present() const;
  const std::string& text() const;
  std::int64_t integer(std::int64_t otherwise = 0) const;
  bool flag(bool otherwise = false) const;
  // A time stamp, since 1970; zero if there is none.
  Millis instant() const;

  std::vector<Field> items() const;
  std::vector<std::pair<std::string, Field>> entries() const;
  std::vector<std::string> texts() const;
  Labels labels() const;
  // A copy; null if it is absent.
  Json json() const;
  // As JSON; empty if it is absent.
  std::string dump() const;

 private:
  const Json* json_ = nullptr;
};

// Owns what fields are views of. Text that is not JSON gives an absent root.
class Document {
 public:
  explicit Document(std::string_view text);

  Field root() const { return Field(*json_); }
  Field operator[](std::string_view key) const { return root()[key]; }

 private:
  std::shared_ptr<const Json> json_;
};

// Milliseconds since 1970 as a time stamp: in whole seconds, or as the API's MicroTime.
std::string stamp(Millis instant);
std::string micro_stamp(Millis instant);

}  // namespace allot::kube
