#include "host/gpu/claim_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>

#include "os/crypto.hpp"
#include "os/files.hpp"
#include "os/process.hpp"
#include "spec/json.hpp"

namespace allot {
namespace {

constexpr const char* prefix = "allot-gpus-";
constexpr std::size_t most_bytes = 1 << 20;

std::string text_of(const Claim& claim) {
  Json uses = Json::array();
  for (const GpuUse& use : claim.uses)
    uses.push_back({{"gpus", use.gpus}, {"cgroup", use.cgroup}, {"tag", use.tag}});
  return dump({{"boot", boot_id()},
               {"state", bytes_to_json(claim.state_folder)},
               {"gpus", claim.gpus},
               {"uses", uses}});
}

// Throws if it is malformed.
Claim parse_claim(const std::string& text) {
  const Json json = parse_json(text);
  Claim claim{bytes_from_json(json.at("state"))};
  if (json.at("boot") != boot_id()) return claim;
  json.at("gpus").get_to(claim.gpus);
  for (const Json& use : json.at("uses"))
    claim.uses.push_back(
        {use.at("gpus").get<std::set<std::string>>(), use.at("cgroup"), use.at("tag")});
  return claim;
}

std::optional<Claim> read_claim(const std::string& path) {
  // A server replaces its file by renaming, and then lets go of the old one.
  for (int tries = 0; tries < 100; ++tries) {
    const Fd file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    struct flock lock{.l_type = F_RDLCK};
    struct stat status{};
    if (!file || fcntl(file.get(), F_OFD_GETLK, &lock) != 0 || fstat(file.get(), &status) != 0 ||
        !S_ISREG(status.st_mode))
      return std::nullopt;
    if (lock.l_type == F_UNLCK && status.st_nlink == 0) continue;
    try {
      Claim claim = parse_claim(read_up_to(file.get(), most_bytes, path));
      claim.path = path;
      claim.owner = status.st_uid;
      claim.live = lock.l_type != F_UNLCK;
      return claim;
    } catch (const std::exception&) {
      return std::nullopt;
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<Claim> read_claims(const std::vector<std::string>& folders) {
  std::vector<Claim> claims;
  for (const std::string& folder : folders) {
    for (const std::filesystem::path& file : entries_of(folder)) {
      if (!file.filename().string().starts_with(prefix)) continue;
      if (std::optional<Claim> claim = read_claim(file)) claims.push_back(std::move(*claim));
    }
  }
  return claims;
}

void ClaimFile::write(const std::vector<std::string>& folders, const Claim& claim) {
  const std::string text = text_of(claim);
  for (const std::string& folder : folders) {
    try {
      write_in(folder, text);
      return;
    } catch (const std::system_error&) {
      if (&folder == &folders.back()) throw;
    }
  }
}

void ClaimFile::write_in(const std::string& folder, const std::string& text) {
  const std::string draft = fmt::format("{}/.{}{}", folder, prefix, random_hex(8));
  const bool again = exists() && path_.starts_with(folder + "/" + prefix);
  const std::string path = again ? path_ : fmt::format("{}/{}{}", folder, prefix, random_hex(8));
  const std::string what = "cannot write to " + folder;
  Fd file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), what);
  try {
    // Locked while nobody else can open it: a reader's lock would keep this one out.
    struct flock lock{.l_type = F_WRLCK};
    if (fcntl(file.get(), F_OFD_SETLK, &lock) != 0) throw_errno(what);
    write_all(file.get(), text, what);
    if (fchmod(file.get(), 0644) != 0 || rename(draft.c_str(), path.c_str()) != 0)
      throw_errno(what);
  } catch (const std::system_error&) {
    unlink(draft.c_str());
    throw;
  }
  if (!again) remove();
  path_ = path;
  locked_ = std::move(file);
}

void ClaimFile::remove() {
  if (exists()) unlink(path_.c_str());
  path_.clear();
  locked_ = Fd();
}

bool ClaimFile::exists() const {
  struct stat status{};
  return locked_ && fstat(locked_.get(), &status) == 0 && status.st_nlink > 0;
}

}  // namespace allot
