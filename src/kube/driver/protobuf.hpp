#pragma once

#include <string>
#include <string_view>

namespace allot::kube {

inline constexpr const char* protobuf_type = "application/vnd.kubernetes.protobuf";

// An object as the API server encodes it, with one more finalizer and no other byte of it changed.
// Empty if the bytes are no such object.
std::string with_finalizer(std::string_view encoded, std::string_view finalizer);

}  // namespace allot::kube
