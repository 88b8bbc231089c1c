#pragma once

#include "accounts/report.hpp"

namespace allot {

// A journal in a temporary file, made from events, so that a file of them or a replay is reported
// on by the same code as a server.
class JournalCopy {
 public:
  JournalCopy() : store_("", {}, 0) {}

  void add(const Json& event);
  // JSON Lines. Throws InputError, with the line.
  void add_file(const std::string& path);

  bool has_accounts() const { return has_accounts_; }
  // Its `now` is the time of the last event.
  const ReportBasis& basis() const { return basis_; }
  Json report(const ReportQuery& query);

 private:
  Store store_;
  ReportBasis basis_;
  bool has_accounts_ = false;
};

}  // namespace allot
