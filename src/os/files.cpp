#include "os/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/fd.hpp"

namespace allot {

std::optional<std::string> try_read_file(const std::string& path) {
  try {
    const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC), path);
    // A path in a configuration may name a device that never ends.
    constexpr std::size_t most = std::size_t{128} << 20;
    std::string bytes = read_up_to(file.get(), most + 1, path);
    if (bytes.size() > most) return std::nullopt;
    return bytes;
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

void write_file(const std::string& path, std::string_view bytes) {
  const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), path);
  write_all(file.get(), bytes, path);
}

void sync_path(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC), path);
  if (fsync(file.get()) != 0) throw_errno(path);
}

std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator next(folder, error), end; !error && next != end;
       next.increment(error))
    entries.push_back(next->path());
  return entries;
}

void make_private_folder(const std::string& path) {
  std::error_code error;
  if (std::filesystem::create_directories(path, error)) {
    std::filesystem::permissions(path, std::filesystem::perms::owner_all, error);
  }
  if (error) throw std::system_error(error, "cannot make the folder " + path);
}

bool is_own_folder(const std::string& path) {
  struct stat folder{};
  return lstat(path.c_str(), &folder) == 0 && S_ISDIR(folder.st_mode) &&
         folder.st_uid == geteuid() && (folder.st_mode & 022U) == 0;
}

void let_others_through(const std::string& folder) {
  using std::filesystem::perms;
  std::filesystem::permissions(folder, perms::group_exec | perms::others_exec,
                               std::filesystem::perm_options::add);
}

}  // namespace allot
