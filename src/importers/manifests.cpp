#include "importers/manifests.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "spec/document.hpp"
#include "spec/footprint.hpp"
#include "spec/json.hpp"
#include "spec/text.hpp"

namespace allot::importers {
namespace {

struct Piece {
  std::string text;
  std::size_t lines_before = 0;
  bool is_crd = false;
};

// By YAML's rules such a line begins a document wherever it stands.
bool begins_document(const std::string& line) {
  return line.starts_with("---") && (line.size() == 3 || std::isspace(line[3] & 0xff) != 0);
}

std::vector<Piece> split_documents(std::string text) {
  constexpr std::size_t most = 100'000;
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  std::vector<Piece> pieces(1);
  std::istringstream stream(text);
  std::size_t lines = 0;
  for (std::string line; std::getline(stream, line); ++lines) {
    // Files that were joined by `cat` have a byte-order mark each.
    if (line.starts_with("\xef\xbb\xbf")) line.erase(0, 3);
    if (begins_document(line)) {
      if (pieces.size() > most) throw InputError("a file is above the limit of 100000 documents");
      pieces.push_back({"", lines});
      line.replace(0, 3, "   ");
    }
    pieces.back().text += line + "\n";
    pieces.back().is_crd |= line.starts_with("kind: CustomResourceDefinition");
  }
  return pieces;
}

void move_down(Value& value, int lines) {
  value.origin.line += lines;
  for (Value& item : value.items) move_down(item, lines);
}

Value parse(const Piece& piece, const std::string& file) {
  try {
    Value document = parse_yaml(piece.text, file);
    move_down(document, static_cast<int>(piece.lines_before));
    return document;
  } catch (const InputError&) {
    // yaml-cpp refuses JSON's escapes for characters such as emoji.
    if (Json::accept(piece.text)) return to_value(parse_json(piece.text));
    // It fails again, and names the line of the file.
    return parse_yaml(std::string(piece.lines_before, '\n') + piece.text, file);
  }
}

// Whatever the order of their keys.
nlohmann::json content_of(const Manifest& manifest) { return to_json(manifest.spec()); }

}  // namespace

const Value& field(const Value& from, std::initializer_list<std::string_view> keys) {
  static const Value absent;
  const Value* value = &from;
  for (const std::string_view key : keys) {
    value = value->find(key);
    if (value == nullptr) return absent;
  }
  return *value;
}

std::string text_at(const Value& from, std::initializer_list<std::string_view> keys) {
  const Value& value = field(from, keys);
  return is_set(value) ? std::string(trim(value.as_text())) : "";
}

std::string Manifest::label() const {
  return kind + " " + (space.empty() ? "" : space + "/") + name;
}

const Value& Manifest::spec() const { return field(object, {"spec"}); }

void Manifests::add_file(const std::string& path) {
  if (lower(path).ends_with(".json")) {
    add(read_document(path), "", "");
    return;
  }
  const bool piped = path == "-";
  Footprint footprint("the documents of one file", 768);
  for (const Piece& piece : split_documents(read_input_file(piped ? "/dev/stdin" : path))) {
    // A schema nests deeper than any document that allot reads.
    if (piece.is_crd) continue;
    Value document = parse(piece, piped ? "standard input" : path);
    footprint.add(footprint_of(document), document.origin);
    add(std::move(document), "", "");
  }
}

// The API server gives the items of a list no kind of their own.
void Manifests::add(Value object, const std::string& api_version, const std::string& kind) {
  if (!is_set(object)) return;
  if (object.kind == Value::Kind::text) object.fail("is not a Kubernetes object");
  if (object.kind == Value::Kind::list) {
    for (Value& item : object.items) add(std::move(item), api_version, kind);
    return;
  }
  const std::string version =
      object.find("apiVersion") ? text_at(object, {"apiVersion"}) : api_version;
  const std::string own_kind = object.find("kind") ? text_at(object, {"kind"}) : kind;
  if (own_kind.ends_with("List") && object.find("items") != nullptr) {
    add(*object.find("items"), version, own_kind.substr(0, own_kind.size() - 4));
    return;
  }
  // A queue that lacked either would be left out without a word.
  if (object.find("spec") != nullptr && (version.empty() || own_kind.empty())) {
    throw InputError(object.origin.prefix() + "this object has no " +
                     (version.empty() ? "apiVersion" : "kind"));
  }
  const std::size_t slash = version.find('/');
  manifests_.push_back({slash == std::string::npos ? "" : version.substr(0, slash), own_kind,
                        text_at(object, {"metadata", "namespace"}),
                        text_at(object, {"metadata", "name"}), std::move(object)});
}

std::vector<const Manifest*> Manifests::all(std::string_view group, std::string_view kind) const {
  std::vector<const Manifest*> found;
  std::map<std::string, const Manifest*> by_label;
  for (const Manifest& manifest : manifests_) {
    if (manifest.group != group || manifest.kind != kind) continue;
    const std::string place = manifest.object.origin.prefix();
    if (manifest.name.empty())
      throw InputError(place + "this " + manifest.kind + " has no metadata.name");
    const auto [first, added] = by_label.emplace(manifest.label(), &manifest);
    if (added) {
      found.push_back(&manifest);
    } else if (content_of(*first->second) != content_of(manifest)) {
      throw InputError(place + printable(manifest.label()) + " differs from the one at " +
                       first->second->object.origin.prefix() + "give only one of them");
    }
  }
  return found;
}

}  // namespace allot::importers
