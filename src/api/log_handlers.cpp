#include <fcntl.h>
#include <fmt/format.h>

#include "api/handlers.hpp"
#include "api/output_reader.hpp"
#include "host/launches.hpp"
#include "spec/text.hpp"

namespace allot::handlers {
namespace {

Excerpt excerpt_in(const Request& request) {
  if (!request.query.contains("tail")) return {number_in(request, "offset")};
  if (request.query.contains("offset")) throw InputError("give offset or tail, but not both");
  return {.tail = number_in(request, "tail")};
}

Response bytes_response(std::string bytes) {
  return {200, std::move(bytes), "application/octet-stream"};
}

// Whether it may have been stopped before its shepherd wrote anything.
bool may_have_no_output(const JobRecord& job) {
  return job.live() || (job.state == JobState::cancelled && !job.ending.exit_code);
}

// This is in the server's own folder, under the job's id.
Response kept_log(const Site& site, const JobRecord& job, const Excerpt& excerpt) {
  const std::string path = site.folder->log(job.id);
  const Fd file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
  if (file) return bytes_response(read_excerpt(file.get(), excerpt));
  if (errno != ENOENT) throw_errno(path);
  if (may_have_no_output(job)) return bytes_response("");
  return error_response(410, "the log of " + job.label() + " is no longer kept: it was pruned");
}

}  // namespace

Answer logs(Host& host, const Request& request, const JobRecord& job) {
  const Excerpt excerpt = excerpt_in(request);
  if (job.is_array()) {
    return error_response(409,
                          fmt::format("{} is an array, and each of its tasks has its own output: "
                                      "allot logs {}_{}",
                                      job.label(), job.id, job.spec.array.ranges().front().first));
  }
  const bool own_file = !job.spec.output.empty() && job.ending.failed_in != "startup";
  if (!own_file && job.submitter.client) {
    return error_response(
        409, job.label() + " was started by `allot run`, so its output went to that terminal");
  }
  // Before the start, a file that `output` names holds something else's text.
  if (job.attempt == 0) return bytes_response("");
  if (!own_file) return kept_log(host.site(), job, excerpt);
  const std::string path = output_path(job);
  request.errand =
      start_reading(host.loop(),
                    {path, job.submitter.account, excerpt,
                     fmt::format("the output of {} went to {}", job.label(), in_quotes(path)),
                     may_have_no_output(job)},
                    request.reply);
  return std::nullopt;
}

}  // namespace allot::handlers
