#include "host/confine/scratch.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <vector>

#include "os/fd.hpp"
#include "os/files.hpp"
#include "os/spawning.hpp"

namespace allot {
namespace {

// The server reaps no child, so the caller tells the outcome from what the tool leaves.
void run_tool(std::vector<std::string> words) {
  words.insert(words.begin(), {"env", "-i", "PATH=/usr/sbin:/usr/bin:/sbin:/bin"});
  std::vector<char*> arguments = pointers_to(words);
  std::array<char*, 1> nothing{};
  pid_t tool = 0;
  if (posix_spawn(&tool, "/usr/bin/env", nullptr, nullptr, arguments.data(), nothing.data()) == 0)
    waitpid(tool, nullptr, 0);
}

bool is_mount_point(const std::string& folder) {
  struct stat own{};
  struct stat above{};
  return stat(folder.c_str(), &own) == 0 && stat((folder + "/..").c_str(), &above) == 0 &&
         own.st_dev != above.st_dev;
}

// The image is sparse and has no name once it is mounted, so unmounting frees all of it at once.
bool mount_image(const std::string& folder, Mib size) {
  const std::string image = folder + "/image";
  const Fd file(open(image.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), image);
  const Fd beneath(open(folder.c_str(), O_PATH | O_CLOEXEC), folder);
  const std::int64_t with_overhead = size.value + size.value / 8 + 16;
  if (ftruncate(file.get(), with_overhead << 20) == 0) {
    run_tool({"mkfs.ext4", "-qF", "-b4096", "-i16384", "-m0", "-O^has_journal,^resize_inode",
              "-Elazy_itable_init,nodiscard", image});
    run_tool(
        {"mount", "-t", "ext4", "-o", "loop,nosuid,nodev,noinit_itable,discard", image, folder});
  }
  unlinkat(beneath.get(), "image", 0);
  return is_mount_point(folder);
}

// Takes up what the file system has beyond `size`, but for a little for its own bookkeeping.
void fill_excess(const std::string& folder, Mib size) {
  const auto available = static_cast<std::int64_t>(std::filesystem::space(folder).available);
  const std::int64_t excess = available - (size.value << 20) - (64 << 10) - (size.value << 8);
  const std::string path = folder + "/excess";
  const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), path);
  if (excess > 0 && fallocate(file.get(), 0, 0, excess) != 0) throw_errno(path);
}

}  // namespace

void make_owned_folder(const std::string& folder, const Account& owner) {
  make_private_folder(folder);
  if (owner.uid != geteuid() && chown(folder.c_str(), owner.uid, owner.gid) != 0)
    throw_errno(folder);
}

bool make_scratch(const std::string& folder, std::size_t replicas, Mib size, const Account& owner) {
  make_private_folder(folder);
  const bool mounted = geteuid() == 0 && mount_image(folder, size);
  for (std::size_t rank = 0; rank < replicas; ++rank)
    make_owned_folder(folder + "/" + std::to_string(rank), owner);
  if (mounted) fill_excess(folder, size);
  // Its owner must list it to measure it. The folder above keeps its name from others.
  chmod(folder.c_str(), 0755);
  return mounted;
}

void remove_folder(const std::string& folder) {
  umount2(folder.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW);
  if (rmdir(folder.c_str()) == 0 || errno == ENOENT) return;
  if (geteuid() != 0) run_tool({"chmod", "-Rf", "u+rwX", "--", folder});
  run_tool({"rm", "-rf", "--one-file-system", "--", folder});
}

}  // namespace allot
