#pragma once

#include <cstddef>
#include <cstdint>

// The largest input that allot takes. docs/limits.md lists these. Products of amounts and counts
// within them stay far inside 64 bits.
namespace allot::limits {

inline constexpr std::size_t file_bytes = std::size_t{128} << 20;
inline constexpr std::size_t request_bytes = std::size_t{16} << 20;
inline constexpr std::size_t nesting = 32;
inline constexpr std::size_t document_values = 4'000'000;
inline constexpr std::size_t alias_bytes = std::size_t{256} << 20;
inline constexpr std::size_t nested_alias_bytes = std::size_t{1} << 20;  // in a flag or a cell
inline constexpr std::size_t name_bytes = 255;
inline constexpr std::size_t replay_jobs = 2'000'000;
inline constexpr std::size_t submitted_jobs = 10'000;
inline constexpr std::size_t dry_run_jobs = 100;
inline constexpr std::int64_t array_tasks = 1'000'000;
inline constexpr std::size_t array_ranges = 10'000;
inline constexpr std::size_t dependencies = 1000;
inline constexpr std::size_t roles = 32;
inline constexpr std::size_t sizes = 128;  // in `speeds`
inline constexpr double least_speed = 1e-6;
inline constexpr double most_speed = 1e4;
inline constexpr std::size_t queues = 10'000;
inline constexpr std::size_t queue_depth = 16;
inline constexpr std::size_t reservations = 1000;
inline constexpr std::size_t budgets = 10'000;
inline constexpr std::int64_t watts = 10'000'000'000;
inline constexpr std::int64_t nodes = 100'000;
inline constexpr std::int64_t node_gpus = 128;
inline constexpr std::int64_t replicas = 100'000;
inline constexpr std::int64_t server_replicas = 256;
inline constexpr int server_tasks = 1000;                   // of one array, at once
inline constexpr std::int64_t count = 1'000'000;            // GPUs or CPUs
inline constexpr std::int64_t mib = std::int64_t{1} << 30;  // 1 PiB
inline constexpr std::int64_t days = std::int64_t{100} * 365;

// On a server. All but the first three are for each user, and not for the one who runs the server.
inline constexpr std::size_t request_values = 1'000'000;
inline constexpr std::size_t request_map_keys = 1000;
inline constexpr std::int64_t user_tokens = 50;
inline constexpr std::size_t job_key_bytes = std::size_t{256} << 10;  // one job's, without `env`
inline constexpr std::size_t job_env_bytes = std::size_t{1} << 20;
inline constexpr std::size_t user_jobs = 10'000;
inline constexpr std::size_t user_job_bytes = std::size_t{256} << 20;
inline constexpr std::size_t user_constraints = 10'000;
inline constexpr std::size_t user_open_requests = 1000;
inline constexpr std::size_t user_output_readers = 32;
inline constexpr std::size_t user_buffered_bytes = std::size_t{64} << 20;

}  // namespace allot::limits
