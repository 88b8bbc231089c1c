#include "kube/driver/protobuf.hpp"

namespace allot::kube {
namespace {

constexpr std::string_view magic{"k8s\0", 4};
// The tags of fields that have a length.
constexpr char envelope_object = 2 << 3 | 2;
constexpr char object_metadata = 1 << 3 | 2;
constexpr char metadata_finalizers = 14 << 3 | 2;

std::string field(char tag, std::string_view bytes) {
  std::string encoded(1, tag);
  std::size_t size = bytes.size();
  for (; size >= 0x80; size >>= 7) encoded += static_cast<char>((size & 0x7F) | 0x80);
  encoded += static_cast<char>(size);
  return encoded.append(bytes);
}

std::size_t take_size(std::string_view& bytes) {
  std::size_t size = 0;
  for (int shift = 0; !bytes.empty() && shift < 35; shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    size |= std::size_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return size;
  }
  return std::string_view::npos;
}

}  // namespace

// A message that is given twice is merged, so a second `metadata` adds to the first.
std::string with_finalizer(std::string_view encoded, std::string_view finalizer) {
  if (!encoded.starts_with(magic)) return "";
  std::string changed(magic);
  for (encoded.remove_prefix(magic.size()); !encoded.empty();) {
    const char tag = encoded.front();
    encoded.remove_prefix(1);
    const std::size_t size = take_size(encoded);
    if (size > encoded.size()) return "";
    std::string bytes(encoded.substr(0, size));
    encoded.remove_prefix(size);
    if (tag == envelope_object)
      bytes += field(object_metadata, field(metadata_finalizers, finalizer));
    changed += field(tag, bytes);
  }
  return changed;
}

}  // namespace allot::kube
