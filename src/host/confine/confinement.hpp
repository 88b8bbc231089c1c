#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/confine/cgroup.hpp"
#include "host/diagnostic.hpp"

namespace allot {

// Where a server makes its jobs' cgroups, and what those can hold a job to on this machine.
class Confinement {
 public:
  // Beneath `delegated`, or else this process's own cgroup. Throws only if `delegated` cannot be
  // used.
  Confinement(const std::optional<std::string>& delegated, const std::string& state_folder);
  Confinement(const Confinement&) = delete;
  Confinement& operator=(const Confinement&) = delete;
  ~Confinement();

  // Tells one server's folders and cgroups from another's.
  static std::string name_for(const std::string& state_folder);

  // The parent of the jobs' cgroups. If there is one, each job is behind a device filter.
  const Cgroup& root() const { return root_; }
  // Where shepherds go so as to outlive the server's own cgroup; none if nothing was delegated.
  const Cgroup& shepherds() const { return shepherds_; }
  static constexpr const char* shepherds_name = "shepherds";
  std::vector<Diagnostic> diagnostics() const;

 private:
  void set_up(const Cgroup& parent, bool delegated, const std::string& name);

  Cgroup root_;
  Cgroup shepherds_;
  std::vector<std::string> lacking_;  // controllers
  std::string why_none_;
};

}  // namespace allot
