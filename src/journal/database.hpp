#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace allot {

// The disk did not take a transaction, so the journal is as it was before that.
struct WriteFailed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// One connection to SQLite. Writes gather in one transaction until `commit`. Any failure throws
// std::runtime_error.
class Database {
 public:
  using Parameters = std::initializer_list<std::variant<std::int64_t, std::string_view>>;
  struct Row {
    sqlite3_stmt* statement;

    std::int64_t number(int column) const;
    std::string text(int column) const;
  };
  enum class Mode { read, write };

  Database(std::string path, Mode mode);

  const std::string& path() const { return path_; }
  void run(const std::string& sql, Parameters parameters = {},
           const std::function<void(const Row&)>& on_row = {});
  // The first column of the last row; zero if there is none.
  std::int64_t number(const std::string& sql, Parameters parameters = {});
  // Returns how many rows it changed.
  std::int64_t write(const std::string& sql, Parameters parameters = {});
  // Makes all writes durable. Returns whether there were any.
  bool commit();

 private:
  struct Close {
    void operator()(sqlite3* database) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  void check(int result) const;

  std::string path_;
  std::unique_ptr<sqlite3, Close> database_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Close>> statements_;
  bool writing_ = false;
};

}  // namespace allot
