#include "host/confine/device_filter.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <filesystem>
#include <set>
#include <sstream>

#include "os/fd.hpp"
#include "os/files.hpp"

namespace allot {
namespace {

std::set<unsigned> character_majors() {
  std::set<unsigned> majors;
  for (const auto& [driver, number] : character_drivers()) majors.insert(number);
  return majors;
}

// The kernel gives these to drivers that ask for any. CUDA loads nvidia-uvm only when it is first
// used, which may be by this very job.
void add_dynamic_majors(std::set<unsigned>& majors) {
  for (unsigned number = 234; number <= 511; ++number) {
    if (number <= 254 || number >= 384) majors.insert(number);
  }
}

class Program {
 public:
  Program(const DeviceRules& rules, const std::vector<DeviceNumber>& denied) {
    load(type, offsetof(bpf_cgroup_dev_ctx, access_type));
    load(major, offsetof(bpf_cgroup_dev_ctx, major));
    load(minor, offsetof(bpf_cgroup_dev_ctx, minor));
    code_.push_back({BPF_ALU | BPF_AND | BPF_K, type, 0, 0, 0xffff});
    skip_unless(type, BPF_DEVCG_DEV_BLOCK, 2);
    answer(true);
    for (const DeviceNumber& device : denied) answer_for(device, false);
    for (const DeviceNumber& device : rules.allowed) answer_for(device, true);
    for (const unsigned number : rules.guarded) {
      skip_unless(major, number, 2);
      answer(false);
    }
    answer(true);
  }

  const std::vector<bpf_insn>& code() const { return code_; }

 private:
  enum Register : std::uint8_t { result, context, type, major, minor };

  void load(Register into, std::int16_t offset) {
    bpf_insn& step = code_.emplace_back(bpf_insn{BPF_LDX | BPF_MEM | BPF_W, 0, context, offset, 0});
    step.dst_reg = into & 0xfU;
  }
  void skip_unless(Register field, unsigned value, std::int16_t steps) {
    // A jump of 32 bits teaches the verifier as much as it needs, and no more.
    bpf_insn& step = code_.emplace_back(
        bpf_insn{BPF_JMP32 | BPF_JNE | BPF_K, 0, 0, steps, static_cast<std::int32_t>(value)});
    step.dst_reg = field & 0xfU;
  }
  void answer(bool allow) {
    code_.push_back({BPF_ALU64 | BPF_MOV | BPF_K, result, 0, 0, allow ? 1 : 0});
    code_.push_back({BPF_JMP | BPF_EXIT, 0, 0, 0, 0});
  }
  void answer_for(DeviceNumber device, bool allow) {
    skip_unless(major, device.major, 3);
    skip_unless(minor, device.minor, 2);
    answer(allow);
  }

  std::vector<bpf_insn> code_;
};

int bpf(int command, bpf_attr& attributes) {
  return static_cast<int>(syscall(SYS_bpf, command, &attributes, sizeof attributes));
}

Fd open_cgroup(const std::string& folder) {
  return {open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), folder};
}

// The kernel wants all of the union that a command does not use to be zero.
bpf_attr no_attributes() {
  bpf_attr attributes;
  std::memset(&attributes, 0, sizeof attributes);
  return attributes;
}

bpf_attr attachment(const Fd& cgroup, const Fd& program) {
  bpf_attr attributes = no_attributes();
  attributes.target_fd = static_cast<std::uint32_t>(cgroup.get());
  attributes.attach_bpf_fd = static_cast<std::uint32_t>(program.get());
  attributes.attach_type = BPF_CGROUP_DEVICE;
  return attributes;
}

void attach(const Fd& cgroup, const Program& program, const std::string& name,
            const std::string& folder) {
  bpf_attr load = no_attributes();
  load.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
  load.insns = reinterpret_cast<std::uintptr_t>(program.code().data());
  load.insn_cnt = static_cast<std::uint32_t>(program.code().size());
  load.license = reinterpret_cast<std::uintptr_t>("Apache-2.0");
  name.copy(load.prog_name, sizeof load.prog_name - 1);
  const Fd loaded(bpf(BPF_PROG_LOAD, load), "cannot load a device filter");

  bpf_attr attributes = attachment(cgroup, loaded);
  attributes.attach_flags = BPF_F_ALLOW_MULTI;
  if (bpf(BPF_PROG_ATTACH, attributes) != 0)
    throw_errno("cannot attach a device filter to " + folder);
}

std::vector<Fd> programs_named(const Fd& cgroup, const std::string& name) {
  std::array<std::uint32_t, 64> ids{};  // as many as a cgroup can have
  bpf_attr query = no_attributes();
  query.query.target_fd = static_cast<std::uint32_t>(cgroup.get());
  query.query.attach_type = BPF_CGROUP_DEVICE;
  query.query.prog_ids = reinterpret_cast<std::uintptr_t>(ids.data());
  query.query.prog_cnt = ids.size();
  if (bpf(BPF_PROG_QUERY, query) != 0) throw_errno("cannot list a cgroup's device filters");
  std::vector<Fd> programs;
  for (std::size_t at = 0; at < query.query.prog_cnt; ++at) {
    bpf_attr find = no_attributes();
    find.prog_id = ids.at(at);
    Fd program(bpf(BPF_PROG_GET_FD_BY_ID, find));
    bpf_prog_info info{};
    bpf_attr describe = no_attributes();
    describe.info.bpf_fd = static_cast<std::uint32_t>(program.get());
    describe.info.info_len = sizeof info;
    describe.info.info = reinterpret_cast<std::uintptr_t>(&info);
    if (program && bpf(BPF_OBJ_GET_INFO_BY_FD, describe) == 0 && name == info.name)
      programs.push_back(std::move(program));
  }
  return programs;
}

// A cgroup that lists what it allows is left alone: it would gain what it may never have had.
void allow_from(const std::filesystem::path& folder, const std::string& rule) {
  if (try_read_file(folder / "devices.list") != "a *:* rwm\n") return;
  const Fd file(open((folder / "devices.allow").c_str(), O_WRONLY | O_CLOEXEC));
  if (!file || write(file.get(), rule.data(), rule.size()) < 0) return;  // gone, or denied above
  std::error_code gone;
  for (const auto& entry : std::filesystem::directory_iterator(folder, gone)) {
    if (entry.is_directory(gone)) allow_from(entry.path(), rule);
  }
}

}  // namespace

std::multimap<std::string, unsigned> character_drivers() {
  std::istringstream lines(try_read_file("/proc/devices").value_or(""));
  std::multimap<std::string, unsigned> drivers;
  for (std::string line; std::getline(lines, line) && !line.starts_with("Block");) {
    const auto number = static_cast<unsigned>(std::strtoul(line.c_str(), nullptr, 10));
    if (number > 0) drivers.emplace(line.substr(line.rfind(' ') + 1), number);
  }
  return drivers;
}

// Version 1 knows no exception to an exception, so all is denied and the rest allowed again.
void filter_devices_v1(const std::string& folder, const DeviceRules& rules) {
  write_file(folder + "/devices.deny", "a");
  const std::string path = folder + "/devices.allow";
  const Fd file(open(path.c_str(), O_WRONLY | O_CLOEXEC), path);
  const auto allow = [&](const std::string& devices) {
    const std::string rule = devices + " rwm";
    // What a cgroup above denies stays denied.
    if (write(file.get(), rule.data(), rule.size()) < 0 && errno != EPERM) throw_errno(path);
  };
  allow("b *:*");
  std::set<unsigned> majors = character_majors();
  if (!rules.allowed.empty()) add_dynamic_majors(majors);
  for (const unsigned major : majors) {
    if (std::ranges::count(rules.guarded, major) == 0) allow(fmt::format("c {}:*", major));
  }
  for (const DeviceNumber& device : rules.allowed)
    allow(fmt::format("c {}:{}", device.major, device.minor));
}

void filter_devices_v2(const std::string& folder, const DeviceRules& rules) {
  attach(open_cgroup(folder), Program(rules, {}), "allot_job", folder);
}

// A denial reaches the cgroups beneath by itself, and its lifting does not.
void fence_devices_v1(const std::string& folder, const std::vector<DeviceNumber>& denied,
                      const std::vector<DeviceNumber>& denied_before) {
  const auto rule = [](DeviceNumber device) {
    return fmt::format("c {}:{} rwm", device.major, device.minor);
  };
  for (const DeviceNumber& device : denied) write_file(folder + "/devices.deny", rule(device));
  for (const DeviceNumber& device : denied_before) {
    if (std::ranges::count(denied, device) == 0) allow_from(folder, rule(device));
  }
}

// The new one stands before the old ones go, so there is no gap.
void fence_devices_v2(const std::string& folder, const std::vector<DeviceNumber>& denied,
                      const std::string& name) {
  const Fd cgroup = open_cgroup(folder);
  const std::vector<Fd> old = programs_named(cgroup, name);
  if (!denied.empty()) attach(cgroup, Program({}, denied), name, folder);
  for (const Fd& program : old) {
    bpf_attr detach = attachment(cgroup, program);
    if (bpf(BPF_PROG_DETACH, detach) != 0) throw_errno("cannot lift the fence from " + folder);
  }
}

}  // namespace allot
