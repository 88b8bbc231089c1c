#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "cli/output.hpp"
#include "importers/draft.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

using importers::Manifests;

struct Importer {
  std::string name;
  importers::Draft (*read)(const Manifests&, const importers::Wishes&);
  std::string queues;  // what its input must have
  std::vector<Manifests::Listing> listings;
};

std::vector<Importer> all_importers() {
  const auto of_kueue = [](const std::string& plural) {
    const std::string api = "/apis/kueue.x-k8s.io/";
    return Manifests::Listing{
        {api + "v1beta2/" + plural, api + "v1beta1/" + plural, api + "v1alpha1/" + plural}};
  };
  return {{"kueue",
           importers::import_kueue,
           "ClusterQueue of kueue.x-k8s.io",
           {of_kueue("clusterqueues"),
            of_kueue("cohorts"),
            of_kueue("resourceflavors"),
            of_kueue("localqueues"),
            {{"/api/v1/namespaces"}, false},
            {{"/api/v1/nodes"}, false}}},
          {"kai",
           importers::import_kai,
           "Queue of scheduling.run.ai",
           {{{"/apis/scheduling.run.ai/v2/queues"}}}},
          {"volcano",
           importers::import_volcano,
           "Queue of scheduling.volcano.sh",
           {{{"/apis/scheduling.volcano.sh/v1beta1/queues"}},
            {{"/api/v1/namespaces/volcano-system/configmaps"}, false}}}};
}

Importer importer_called(const std::string& word) {
  const std::string name = lower(word) == "runai" ? "kai" : lower(word);
  for (const Importer& importer : all_importers()) {
    if (importer.name == name) return importer;
  }
  throw InputError(in_quotes(word) + " is none of kueue, kai (or runai) and volcano");
}

Manifests read_manifests(const Arguments& arguments, const Importer& importer) {
  const bool live = arguments.has("cluster") || arguments.has("kubeconfig");
  if (live == (arguments.operands.size() > 1))
    throw InputError("give either files, with - for standard input, or --cluster or --kubeconfig");
  Manifests manifests;
  for (std::size_t index = 1; index < arguments.operands.size(); ++index)
    manifests.add_file(arguments.operands[index]);
  if (!live) return manifests;
  const std::string kubeconfig = arguments.value("kubeconfig").value_or(Value{}).text;
  for (const std::string& remark : manifests.add_cluster(kubeconfig, importer.listings))
    note(remark);
  return manifests;
}

int import_queues(const Arguments& arguments) {
  const Importer importer = importer_called(arguments.operands[0]);
  const Manifests manifests = read_manifests(arguments, importer);
  const importers::Wishes wishes{arguments.has("never_evict"), arguments.has("for_server")};
  importers::Draft draft = importer.read(manifests, wishes);
  if (draft.queues.empty()) {
    throw InputError("found no " + importer.queues + " among " +
                     count_of(std::ssize(manifests.everything()), "object"));
  }
  if (wishes.never_evict) make_firm(draft);
  reconcile(draft);
  const Json configuration = configuration_of(draft, wishes);
  for (const std::string& line : draft.notes.lines()) note(line);
  if (arguments.has("json")) {
    print_json(configuration);
  } else {
    std::fputs(importers::yaml_of(configuration).c_str(), stdout);
  }
  return 0;
}

}  // namespace

Command import_command() {
  return {
      .name = "import",
      .help = "Print another scheduler's queues as a configuration",
      .run = import_queues,
      .flags = {{"--cluster", "", "Read them from the cluster, in place of files"},
                {"--kubeconfig", "FILE",
                 "The same, with these credentials (default: KUBECONFIG or ~/.kube/config)"},
                {"--never-evict", "",
                 "Let jobs borrow without being preemptible; lent quota then comes back only "
                 "as they end"},
                {"--for-server", "", "Leave out namespaces and node labels"},
                json_flag()},
      .operands = {"SCHEDULER FILE", 1, SIZE_MAX,
                   "kueue, kai or volcano, and its objects as YAML or JSON; - is standard input"}};
}

}  // namespace allot
