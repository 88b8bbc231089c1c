#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace allot {

// Finds the end of one HTTP/1 message in the bytes that pass, and changes none of them. Whatever it
// does not understand is opaque, and has no end.
class Framing {
 public:
  // Returns how many of the bytes belong to the message. A reply is given the request it answers.
  std::size_t take(std::string_view bytes, const Framing* request = nullptr);
  void give_up() { part_ = Part::opaque; }

  bool done() const { return part_ == Part::done; }
  bool opaque() const { return part_ == Part::opaque; }
  // Whether its first line was HTTP's.
  bool is_http() const { return is_http_; }
  bool wants_body() const { return !head_only_; }
  // Whether the connection ends with this exchange.
  bool closes() const { return closes_; }

 private:
  enum class Part { start, headers, body, size, chunk, chunk_end, trailers, rest, done, opaque };

  std::size_t take_line(std::string_view bytes, const Framing* request);
  void read_line(const Framing* request);
  void read_request_line();
  void read_status_line();
  void read_header();
  void end_headers(const Framing* request);
  void read_chunk_size();

  Part part_ = Part::start;
  std::string line_;
  std::optional<std::uint64_t> left_;  // of the body, or of the chunk
  int status_ = 0;
  bool is_http_ = false;
  bool head_only_ = false;
  bool chunked_ = false;
  bool closes_ = false;
};

}  // namespace allot
