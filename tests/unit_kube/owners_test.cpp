#include "kube/objects/owners.hpp"

#include <gtest/gtest.h>

#include "objects.hpp"

namespace allot::kube {
namespace {

const OwnerKind& kind_called(const std::string& name) {
  for (const OwnerKind& kind : owner_kinds()) {
    if (name == kind.kind) return kind;
  }
  throw std::invalid_argument(name);
}

// An object's uid is "KIND/NAME", which is also how others name it as their owner.
struct Object {
  std::string uid;
  std::string owner;
  std::string members;
  std::string metadata;

  std::string kind() const { return uid.substr(0, uid.find('/')); }
  std::string name() const { return uid.substr(uid.find('/') + 1); }

  Document document(const std::string& space = "a") const {
    const Object above{owner};
    const std::string group =
        owner.empty() || above.kind() == "Pod" ? "" : kind_called(above.kind()).group;
    return object("{'metadata': {'namespace': '" + space + "', 'uid': '" + uid + "', 'name': '" +
                  name() + "', 'ownerReferences': [{'apiVersion': '" + group + "/v1', 'kind': '" +
                  above.kind() + "', 'name': '" + above.name() + "', 'uid': '" + owner + "'}]" +
                  plus(metadata) + "}" + plus(members) + "}");
  }
};

bool put(Owners& owners, const Object& owner, const std::string& space = "a") {
  return owners.put(kind_called(owner.kind()), owner.document(space).root());
}

Lineage lineage(const Owners& owners, const Object& pod, const std::string& space = "a") {
  return owners.lineage_of(read_meta(pod.document(space).root()));
}

// "NAME LEAST/REPLICAS"
std::string gang_words(const Lineage& found) {
  if (found.missing != nullptr) return std::string("awaits ") + found.missing->kind;
  if (!found.gang) return "none";
  return found.gang->name + " " + std::to_string(found.gang->least) + "/" +
         std::to_string(found.gang->replicas);
}

struct OwnerRow {
  const char* what;
  std::vector<Object> owners;
  std::vector<std::pair<Object, std::string>> pods;
};

// Pods have one key if and only if their gangs have one name.
void check(const std::vector<OwnerRow>& rows) {
  for (const OwnerRow& row : rows) {
    Owners owners;
    for (const Object& owner : row.owners) put(owners, owner);
    std::map<std::string, std::string> keys;
    std::map<std::string, std::string> names;
    for (const auto& [pod, want] : row.pods) {
      const Lineage found = lineage(owners, pod);
      EXPECT_EQ(gang_words(found), want) << row.what << ": " << pod.uid;
      if (!found.gang) continue;
      const Lineage::Gang& gang = *found.gang;
      EXPECT_EQ(keys.emplace(gang.name, gang.key).first->second, gang.key) << row.what;
      EXPECT_EQ(names.emplace(gang.key, gang.name).first->second, gang.name) << row.what;
    }
  }
}

std::string indexed(int parallelism, int completions) {
  return "'spec': {'completionMode': 'Indexed', 'parallelism': " + std::to_string(parallelism) +
         ", 'completions': " + std::to_string(completions) + "}";
}

Object pod_of(const std::string& owner, const std::string& labels = "") {
  return {"Pod/p", owner, "", "'labels': {" + labels + "}"};
}

TEST(Owners, JobsAndDeployments) {
  const Object pod = pod_of("Job/j");
  check({
      {"all at once", {{"Job/j", "", indexed(4, 4)}}, {{pod, "j 4/4"}}},
      {"parallelism to spare", {{"Job/j", "", indexed(9, 4)}}, {{pod, "j 4/4"}}},
      {"in waves", {{"Job/j", "", indexed(2, 4)}}, {{pod, "none"}}},
      {"not indexed",
       {{"Job/j", "", "'spec': {'parallelism': 4, 'completions': 4}"}},
       {{pod, "none"}}},
      {"some are over",
       {{"Job/j", "", indexed(8, 8) + ", 'status': {'succeeded': 2, 'failedIndexes': '1,3-4'}"}},
       {{pod, "j 3/3"}}},
      {"not seen", {}, {{pod, "awaits Job"}, {pod_of(""), "none"}, {pod_of("Pod/q"), "none"}}},
      {"its owner not seen", {{"Job/j", "CronJob/c", indexed(2, 2)}}, {{pod, "awaits CronJob"}}},
      {"a deployment",
       {{"Deployment/d", "", "'spec': {'replicas': 4}"}, {"ReplicaSet/r", "Deployment/d"}},
       {{pod_of("ReplicaSet/r"), "none"}}},
      {"a ring", {{"Job/j", "Job/k"}, {"Job/k", "Job/j"}}, {{pod, "none"}}},
  });
}

TEST(Owners, JobSets) {
  const auto set = [](const std::string& spec, const std::string& later = "",
                      const std::string& metadata = "") {
    const std::string job = "'template': {" + indexed(3, 3) + "}";
    return Object{"JobSet/s", "",
                  "'spec': {'replicatedJobs': [{'name': 'a'}, {'name': 'b', 'replicas': 2, " + job +
                      plus(later) + "}, {'name': 'c', " + job + plus(later) + "}]" + plus(spec) +
                      "}",
                  metadata};
  };
  const Object a{"Job/s-a-0", "JobSet/s"};
  const Object b{"Job/other", "JobSet/s", indexed(3, 3),
                 "'labels': {'jobset.sigs.k8s.io/replicatedjob-name': 'b'}"};
  const Object c{"Job/s-c-0", "JobSet/s", indexed(3, 3)};
  const Object a_done{a.uid, a.owner,
                      "'status': {'conditions': [{'type': 'Complete', 'status': 'True'}]}"};
  const Object c_partly{c.uid, c.owner, c.members + ", 'status': {'succeeded': 2}"};
  Object trained = set("");
  trained.owner = "TrainJob/s";
  const std::string first = "'batch.kubernetes.io/job-completion-index': '0'";
  check({
      {"one gang", {set(""), a, b}, {{pod_of(a.uid), "s 10/10"}, {pod_of(b.uid), "s 10/10"}}},
      {"some are over", {set(""), a_done, b, c_partly}, {{pod_of(b.uid), "s 7/7"}}},
      {"made again", {set(""), a_done, b, a}, {{pod_of(b.uid), "s 10/10"}}},
      {"in order",
       {set("'startupPolicy': {'startupPolicyOrder': 'InOrder'}"), a, b, c},
       {{pod_of(a.uid), "s 1/1"}, {pod_of(b.uid), "s-b 6/6"}, {pod_of(c.uid), "s-c 3/3"}}},
      {"two wait for one",
       {set("", "'dependsOn': [{'name': 'a', 'status': 'Complete'}]"), a, b, c},
       {{pod_of(a.uid), "s 1/1"}, {pod_of(b.uid), "s-b 9/9"}, {pod_of(c.uid), "s-b 9/9"}}},
      {"exclusive placement",
       {set("", "", "'annotations': {'alpha.jobset.sigs.k8s.io/exclusive-topology': 'rack'}"), b},
       {{pod_of(b.uid, first), "s-leader 4/4"}, {pod_of(b.uid), "s 6/6"}}},
      {"of a TrainJob",
       {{"TrainJob/s", "", "'spec': {'trainer': {'numNodes': 2}}"}, trained, b},
       {{pod_of(b.uid), "s 10/10"}}},
  });
}

TEST(Owners, KubeflowAndRay) {
  const auto torch = [](const std::string& spec, const std::string& status = "") {
    return Object{"PyTorchJob/t", "",
                  "'spec': {'pytorchReplicaSpecs': {'Master': {}, 'Worker': {'replicas': 4}}" +
                      plus(spec) + "}, 'status': {" + status + "}"};
  };
  const auto mpi = [](const std::string& policy) {
    return Object{"MPIJob/m", "",
                  "'spec': {'mpiReplicaSpecs': {'Launcher': {}, 'Worker': {'replicas': 2}}, "
                  "'launcherCreationPolicy': '" +
                      policy + "'}"};
  };
  const Object pod = pod_of("PyTorchJob/t");
  const Object launcher{"Job/l", "MPIJob/m"};
  const Object ray{"RayCluster/r", "RayJob/j", R"('spec': {'workerGroupSpecs': [
      {'replicas': 3, 'minReplicas': 1, 'maxReplicas': 9, 'numOfHosts': 2},
      {'replicas': 5, 'minReplicas': 0, 'maxReplicas': 1}, {'replicas': 0, 'minReplicas': 1},
      {'replicas': 7, 'minReplicas': 7, 'suspend': true}]})"};
  check({
      {"PyTorch", {torch("")}, {{pod, "t 5/5"}}},
      {"elastic", {torch("'elasticPolicy': {'minReplicas': 2}")}, {{pod, "t 3/5"}}},
      {"minAvailable",
       {torch("'runPolicy': {'schedulingPolicy': {'minAvailable': 2}}")},
       {{pod, "t 2/5"}}},
      {"minAvailable beyond its pods",
       {torch("'runPolicy': {'schedulingPolicy': {'minAvailable': 9}}")},
       {{pod, "t 5/5"}}},
      {"some are over",
       {torch("", "'replicaStatuses': {'Worker': {'succeeded': 3}}")},
       {{pod, "t 2/2"}}},
      {"MPI",
       {mpi("AtStartup"), launcher},
       {{pod_of("MPIJob/m"), "m 3/3"}, {pod_of("Job/l"), "m 3/3"}}},
      {"a late launcher",
       {mpi("WaitForWorkersReady"), launcher},
       {{pod_of("MPIJob/m"), "m 2/2"}, {pod_of("Job/l"), "m-launcher 1/1"}}},
      {"Ray",
       {{"RayJob/j"}, ray, {"Job/submit", "RayJob/j"}, {"Job/clean", "RayCluster/r"}},
       {{pod_of("RayCluster/r"), "r 4/9"},
        {pod_of("Job/submit"), "none"},
        {pod_of("Job/clean"), "none"}}},
  });
}

TEST(Owners, LeaderWorkerSets) {
  const auto set = [](const std::string& policy) {
    return std::vector<Object>{
        {"LeaderWorkerSet/llm", "",
         "'spec': {'leaderWorkerTemplate': {'size': 4}, 'startupPolicy': '" + policy + "'}"},
        {"StatefulSet/llm", "LeaderWorkerSet/llm"},
        {"StatefulSet/llm-2", "Pod/llm-2"}};
  };
  const auto labels = [](const std::string& group, const std::string& index) {
    const std::string key = "'leaderworkerset.sigs.k8s.io/";
    return key + "name': 'llm', " + key + "group-index': '" + group + "', " + key +
           "worker-index': '" + index + "'";
  };
  const Object leader = pod_of("StatefulSet/llm", labels("2", "0"));
  const Object worker = pod_of("StatefulSet/llm-2", labels("2", "1"));
  check({
      {"a gang for each group",
       set("LeaderCreated"),
       {{leader, "llm-2 4/4"},
        {worker, "llm-2 4/4"},
        {pod_of("StatefulSet/llm", labels("0", "0")), "llm-0 4/4"}}},
      {"without labels",
       set("LeaderCreated"),
       {{{"Pod/llm-1-3", "LeaderWorkerSet/llm"}, "llm-1 4/4"}}},
      {"the leader first",
       set("LeaderReady"),
       {{leader, "llm-2-leader 1/1"}, {worker, "llm-2 3/3"}}},
      {"not seen", {{"StatefulSet/llm-2", "Pod/llm-2"}}, {{worker, "awaits LeaderWorkerSet"}}},
  });
}

TEST(Owners, TheNearestOwnerWinsAndOnlyAllotsKeysCount) {
  Owners owners;
  put(owners, {"Deployment/d", "", "",
               "'labels': {'allot.dev/queue': 'far', 'app': 'x'}, 'annotations': "
               "{'allot.dev/time-limit': '2h'}"});
  put(owners, {"ReplicaSet/r", "Deployment/d", "", "'labels': {'allot.dev/queue': 'near'}"});
  const Lineage found = lineage(owners, pod_of("ReplicaSet/r"));
  EXPECT_EQ(found.labels, (Labels{{"allot.dev/queue", "near"}}));
  EXPECT_EQ(found.annotations, (Labels{{"allot.dev/time-limit", "2h"}}));
}

TEST(Owners, ReportsOnlyChangesThatMatter) {
  Owners owners;
  EXPECT_TRUE(put(owners, {"Job/j", "", indexed(4, 4)}));
  EXPECT_FALSE(put(
      owners, {"Job/j", "", indexed(4, 4) + ", 'status': {'active': 4}", "'labels': {'a': 'b'}"}));
  EXPECT_TRUE(put(owners, {"Job/j", "", indexed(4, 4) + ", 'status': {'succeeded': 1}"}));
  owners.drop("Job/j");
  EXPECT_EQ(gang_words(lineage(owners, pod_of("Job/j"))), "awaits Job");
}

TEST(Owners, AReferenceDoesNotCrossNamespaces) {
  Owners owners;
  put(owners, {"JobSet/s", "", "'spec': {'replicatedJobs': [{'name': 'a', 'replicas': 2}]}"});
  put(owners, {"Job/s-a-0", "JobSet/s", "'status': {'succeeded': 1}"}, "b");
  EXPECT_EQ(gang_words(lineage(owners, pod_of("JobSet/s"))), "s 2/2");
  EXPECT_EQ(gang_words(lineage(owners, pod_of("JobSet/s"), "b")), "none");
}

}  // namespace
}  // namespace allot::kube
