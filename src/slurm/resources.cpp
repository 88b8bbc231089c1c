#include "slurm/resources.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "slurm/forms.hpp"
#include "spec/limits.hpp"
#include "spec/models.hpp"
#include "spec/readers.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot::slurm {
namespace {

using Words = std::vector<std::string>;

// Each count is within the limit, and so must a product be, or the next could overflow.
std::int64_t product(std::int64_t count, std::int64_t each, const char* what) {
  if (count * each <= limits::count) return count * each;
  throw InputError(fmt::format("the options add up to {} {}, above the limit of {}", count * each,
                               what, limits::count));
}

// "[TYPE:]COUNT". After "gpu:" the count may be left out.
Gpus read_typed(Value item, const std::string& text) {
  Words parts = split(text, ":=");
  Gpus gpus{1};
  if (!parts.empty() && parts.back().find_first_not_of("0123456789") == std::string::npos) {
    item.text = parts.back();
    gpus.count = read_integer(item, 0, limits::count);
    parts.pop_back();
  }
  if (parts.size() > 1 || text.find(',') != std::string::npos)
    item.fail("is not [TYPE:]COUNT; all of a job's GPUs are of one type");
  if (!parts.empty()) gpus.type = parts[0];
  return gpus;
}

Gpus read_gres(const Value& gres) {
  Gpus gpus;
  for (const Value& item : items_of(gres, ",")) {
    std::string name;
    std::string rest;
    RE2::FullMatch(item.text, "(?:gres[/:])?([^:=]*)[:=]?(.*)", &name, &rest);
    if (lower(name) == "none") continue;
    if (name != "gpu" && name != "mps")
      item.fail("cannot be honoured: allot has gpu and mps, and scratch space by --tmp");
    if (gpus.count > 0) gres.fail("cannot be honoured: all of a job's GPUs are of one type");
    gpus = read_typed(item, rest);
    if (name == "gpu") continue;
    if (gpus.count < 1 || gpus.count > 100) item.fail("is not a percentage of one GPU");
    gpus.percent = std::exchange(gpus.count, 1);
  }
  return gpus;
}

// Sites write "rtx3090" for what NVIDIA calls "RTX 3090", and add the memory: "a100-80gb",
// "v100-32".
void add_model(const std::string& type, Json& keys) {
  std::string model = lower(type);
  std::string size;
  if (std::string family; RE2::FullMatch(model, R"((.*\d)[-_](\d{2,3})(?:gb?)?)", &family, &size)) {
    model = family;
    keys["min_gpu_memory"] = size + "G";
  }
  RE2::GlobalReplace(&model, R"((rtx|gtx|titan)([\da-z]))", R"(\1 \2)");
  RE2::GlobalReplace(&model, R"((\d)(ti|ada)\b)", R"(\1 \2)");
  keys["models"].push_back(join(split(model, "_ "), " "));
}

bool names_a_model(const std::string& feature) {
  Json keys;
  add_model(feature, keys);
  const std::string model = keys["models"][0];
  return known_memory(model).any() || known_power(model).any();
}

// Features are a site's own words. Those that name no GPU model become node labels.
void add_constraint(const Value& constraint, Json& keys) {
  for (const std::string& term : split(constraint.text, "&,")) {
    const Words choices = split(term, "|()[]");
    const bool has_gpus = keys.value("gpus", Json(1)) != 0;
    if (std::ranges::all_of(choices, names_a_model)) {
      if (!has_gpus || keys.contains("models")) continue;
      for (const std::string& model : choices) add_model(model, keys);
    } else if (choices.size() != 1 || term.find_first_of("*=") != std::string::npos) {
      constraint.fail("cannot be honoured: allot can choose only between GPU models");
    } else if (lower(choices[0]) != "gpu" && lower(choices[0]) != "cpu") {
      keys["selector"][choices[0]] = "true";
    }
  }
}

void add_gpus(const Options& options, const Gpus& gpus, Json& keys) {
  std::string slice;
  if (!RE2::PartialMatch(lower(gpus.type), R"((\dg\.\d+gb)$)", &slice)) {
    keys["gpus"] = gpus.percent > 0 ? thousandths_to_json(gpus.percent * 10) : Json(gpus.count);
    if (!gpus.type.empty() && gpus.count > 0) add_model(gpus.type, keys);
  } else if (gpus.count == 1) {
    keys["mig"] = slice;
  } else {
    throw InputError(
        fmt::format("{} MIG slices cannot be honoured: a process can use only one", gpus.count));
  }
  if (const Value* constraint = options.find("constraint")) add_constraint(*constraint, keys);
}

// Zero if the options say nothing of them.
std::int64_t cpus_in(const Options& options, std::int64_t gpus) {
  const std::optional<std::int64_t> tasks = tasks_in(options);
  std::int64_t cpus = product(gpus, options.count("cpus-per-gpu", 0), "CPUs");
  if (options.has("cpus-per-task") || (cpus == 0 && tasks))
    cpus = product(options.has("overcommit") ? 1 : tasks.value_or(1),
                   options.count("cpus-per-task", 1), "CPUs");
  return std::max(cpus, options.count("mincpus", 0));
}

void add_memory(const Options& options, std::int64_t cpus, std::int64_t gpus, Json& keys,
                Words& notes) {
  for (const auto& [name, times] : {std::pair<const char*, std::int64_t>("mem", 1),
                                    {"mem-per-cpu", std::max<std::int64_t>(cpus, 1)},
                                    {"mem-per-gpu", gpus}}) {
    const Value* each = options.find(name);
    if (each == nullptr) continue;
    if (const Mib size = read_memory(*each) * times; size.any()) {
      keys["memory"] = format_size(size);
    } else {
      notes.push_back(each->origin.prefix() + each->key + " sets no limit, and reserves no memory");
    }
  }
  if (const Value* disk = options.find("tmp")) keys["disk"] = format_size(read_memory(*disk));
}

}  // namespace

std::optional<std::int64_t> tasks_in(const Options& options) {
  for (const char* name : {"ntasks", "ntasks-per-node", "tasks-per-node"}) {
    if (options.has(name)) return options.count(name, 1);
  }
  if (!options.has("ntasks-per-gpu")) return std::nullopt;
  return product(std::max<std::int64_t>(gpus_in(options, 1).count, 1),
                 options.count("ntasks-per-gpu", 1), "tasks");
}

Gpus gpus_in(const Options& options, std::int64_t tasks) {
  Gpus gpus = options.has("gres") ? read_gres(*options.find("gres")) : Gpus{};
  for (const std::string name : {"gpus-per-task", "gpus-per-node", "gpus"}) {
    const Value* given = options.find(name);
    if (given == nullptr) continue;
    Gpus own = read_typed(*given, given->text);
    if (!RE2::PartialMatch(given->text, R"((^|:)\d+$)")) given->fail("is not [TYPE:]COUNT");
    if (name == "gpus-per-task") own.count = product(tasks, own.count, "GPUs");
    gpus = {std::max(gpus.count, own.count), own.type.empty() ? gpus.type : own.type};
  }
  return gpus;
}

void check_nodes(const Options& options, const std::string& machine) {
  if (const Value* nodes = options.find("nodes")) {
    if (!RE2::FullMatch(nodes->text, R"(\d+(-\d+)?)")) nodes->fail("is not a number of nodes");
    if (!RE2::FullMatch(nodes->text, R"(0*1(-\d+)?)"))
      nodes->fail("cannot be honoured: a server is one machine, and more take Kubernetes");
  }
  const auto is_here = [&](const std::string& host) {
    return host == machine || host == machine.substr(0, machine.find('.'));
  };
  const Value* wanted = options.find("nodelist");
  if (wanted != nullptr && !std::ranges::all_of(read_host_list(*wanted), is_here))
    wanted->fail("cannot be honoured: the only machine is " + machine);
  const Value* shunned = options.find("exclude");
  if (shunned != nullptr && std::ranges::any_of(read_host_list(*shunned), is_here))
    shunned->fail("cannot be honoured: it excludes the only machine");
  const std::int64_t on_one =
      options.count("ntasks-per-node", options.count("tasks-per-node", limits::count));
  if (options.count("ntasks", 1) > on_one && !options.has("nodes"))
    options.find("ntasks")->fail(
        "cannot be honoured: with --ntasks-per-node it takes several machines");
}

Json resource_keys(const Options& options, const Machine& machine, Words& notes) {
  check_nodes(options, machine.name);
  const std::int64_t tasks = tasks_in(options).value_or(1);
  Gpus gpus = gpus_in(options, tasks);
  if (gpus.count == 0 && options.has("ntasks-per-gpu"))
    gpus.count = (tasks - 1) / options.count("ntasks-per-gpu", 1) + 1;
  std::int64_t cpus = cpus_in(options, gpus.count);
  Json keys = Json::object();
  add_memory(options, cpus, gpus.count, keys, notes);
  if (const Value* alone = options.find("exclusive")) {
    if (!alone->text.empty())
      alone->fail("cannot be honoured: other users' jobs may run beside any");
    gpus = {std::max(gpus.count, machine.gpus), gpus.type};
    cpus = std::max(cpus, machine.cpus);
    notes.push_back(alone->origin.prefix() +
                    "--exclusive takes all of the machine's GPUs and CPUs");
  }
  add_gpus(options, gpus, keys);
  if (cpus > 0) keys["cpus"] = cpus;
  return keys;
}

}  // namespace allot::slurm
