#include "api/submitter.hpp"

#include <filesystem>

#include "os/process.hpp"
#include "os/users.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

Submitter plain_submitter(const Request& request) {
  Submitter submitter{.environment = {"PATH=/usr/local/bin:/usr/bin:/bin"},
                      .folder = "/",
                      .account = request.caller.account};
  // A token's bearer has no session here, so the job gets what a login would.
  const std::optional<User> user = request.local ? std::nullopt : find_user(submitter.account.uid);
  if (!user) return submitter;
  submitter.environment.insert(submitter.environment.end(),
                               {"HOME=" + user->home, "USER=" + user->name, "LOGNAME=" + user->name,
                                "SHELL=" + user->shell});
  // A home that root may not look into, as on NFS, may still be open to its user.
  std::error_code unknown;
  if (user->home.starts_with('/') && (std::filesystem::exists(user->home, unknown) || unknown))
    submitter.folder = user->home;
  return submitter;
}

// The process that connected may have ended since, and its pid have gone to someone else's.
ProcessId client_of(const Request& request) {
  if (!request.local) {
    throw Forbidden(
        "allot run works only on the server's own machine, through its socket; use allot submit");
  }
  const std::optional<ProcessId> client = identify(request.peer.pid);
  if (!client || effective_uid_of(client->pid) != request.peer.uid)
    throw InputError("the server cannot see this process; run both in one PID namespace");
  return *client;
}

}  // namespace

Submitter read_submitter(const Value& given, const Request& request) {
  given.check_keys({"environment", "folder", "umask", "attach"});
  Submitter submitter = plain_submitter(request);
  if (const Value* environment = given.find("environment")) {
    submitter.environment.clear();
    for (const Value& entry : environment->as_list())
      submitter.environment.push_back(entry.as_text());
  }
  if (const Value* folder = given.find("folder")) {
    submitter.folder = folder->as_text();
    if (!submitter.folder.starts_with('/')) folder->fail("is not an absolute path");
  }
  if (const Value* mask = given.find("umask"))
    submitter.umask = static_cast<mode_t>(read_integer(*mask, 0, 0777));
  if (const Value* attach = given.find("attach"); attach && attach->as_text() == "true")
    submitter.client = client_of(request);
  return submitter;
}

}  // namespace allot
