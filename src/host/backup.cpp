#include "host/backup.hpp"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "host/restore.hpp"
#include "host/state_folder.hpp"
#include "journal/database.hpp"
#include "journal/format.hpp"
#include "os/fd.hpp"
#include "os/files.hpp"
#include "spec/text.hpp"
#include "spec/value.hpp"

namespace allot {
namespace {

namespace fs = std::filesystem;

void copy_journal(const fs::path& from, const fs::path& to, Backup& made) {
  refuse_newer_journal(from);
  Database original(from, Database::Mode::read);
  // This also finds a damaged journal, for which VACUUM would blame the copy.
  const bool has_state =
      original.number("SELECT count(*) FROM sqlite_schema WHERE name = 'state'") > 0;
  // One read transaction, which holds up no writer.
  original.run("VACUUM INTO ?", {to.native()});
  Database copy(to, Database::Mode::write);
  if (has_state) {
    std::string home = "null";
    copy.run("SELECT value FROM state WHERE name = ?", {home_state},
             [&](const Database::Row& row) { home = row.text(0); });
    copy.write("INSERT OR REPLACE INTO state VALUES (?, ?)", {home_state, home_of_backup(home)});
  }
  copy.commit();
  made.events += copy.number("SELECT count(*) FROM events");
  made.jobs += copy.number("SELECT count(*) FROM jobs");
  made.bytes += static_cast<std::int64_t>(fs::file_size(to));
}

// As far as it has come. It counts against its owner's limit, so it keeps its owner.
void copy_log(const Fd& from, const fs::path& to, Backup& made) {
  struct stat log{};
  const Fd copy(open(to.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), to);
  if (fstat(from.get(), &log) != 0 || fchown(copy.get(), log.st_uid, static_cast<gid_t>(-1)) != 0)
    throw_errno(to);
  // std::filesystem::copy_file would not say that the disk is full.
  for (off_t done = 0; done < log.st_size;) {
    const ssize_t sent =
        sendfile(copy.get(), from.get(), &done, static_cast<std::size_t>(log.st_size - done));
    if (sent < 0) throw_errno(to);
    if (sent == 0) break;
  }
  ++made.logs;
  made.bytes += log.st_size;
}

void copy_logs(const fs::path& from, const fs::path& to, Backup& made) {
  make_private_folder(to);
  for (const fs::directory_entry& entry : fs::directory_iterator(from)) {
    const fs::path& log = entry.path();
    const Fd file(open(log.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (!file && errno != ENOENT) throw_errno(log);  // the server may have pruned it since
    if (file) copy_log(file, to / log.filename(), made);
  }
}

std::vector<fs::path> journals_in(const fs::path& folder) {
  std::vector<fs::path> found;
  for (const char* name : {server_journal, cluster_journal, shadow_journal}) {
    if (access((folder / name).c_str(), R_OK) == 0) {
      found.push_back(folder / name);
    } else if (errno == EACCES) {
      throw std::runtime_error("only the server's user may read " + folder.string() + "; use sudo");
    }
  }
  if (found.empty()) throw InputError("there is no journal in " + in_quotes(folder.string()));
  return found;
}

fs::path new_folder_for(const std::string& typed) {
  fs::path path = fs::absolute(typed).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  if (fs::exists(path) && !(fs::is_directory(path) && fs::is_empty(path)))
    throw InputError(in_quotes(typed) + " exists already, and a backup replaces nothing");
  if (!fs::is_directory(path.parent_path()))
    throw InputError("there is no folder " + in_quotes(path.parent_path().string()));
  return path;
}

}  // namespace

Backup back_up(const std::string& state_folder, const std::string& to, bool with_logs) {
  const std::vector<fs::path> journals = journals_in(state_folder);
  const fs::path logs = fs::path(state_folder) / "logs";
  const fs::path target = new_folder_for(to);
  if (fs::weakly_canonical(target.parent_path()) == fs::weakly_canonical(logs))
    throw InputError(in_quotes(to) + " is among the logs that are to be copied; name another");
  std::string draft = target.string() + ".unfinished-XXXXXX";
  if (mkdtemp(draft.data()) == nullptr) throw_errno("cannot make " + target.string());
  try {
    Backup made;
    for (const fs::path& journal : journals) {
      const std::string copy = draft / journal.filename();
      copy_journal(journal, copy, made);
      // Copied over a crashed server's files, this replaces a log that would corrupt the backup.
      write_file(copy + "-wal", "");
    }
    if (with_logs && fs::is_directory(logs)) copy_logs(logs, draft + "/logs", made);
    if (syncfs(Fd(open(draft.c_str(), O_RDONLY | O_CLOEXEC), draft).get()) != 0) throw_errno(draft);
    if (rename(draft.c_str(), target.c_str()) != 0) throw_errno("cannot make " + target.string());
    sync_path(target.parent_path());
    return made;
  } catch (const std::exception& error) {
    std::error_code ignored;
    fs::remove_all(draft, ignored);
    throw std::runtime_error(std::string("no backup was made: ") + error.what());
  }
}

}  // namespace allot
