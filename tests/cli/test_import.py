"""`allot import`: other schedulers' queues, and what then runs in them."""

import json

import pytest

from support import allot, listed, refusal

GPU = "nvidia.com/gpu"
KUEUE = "kueue.x-k8s.io/v1beta2"


def thing(version, kind, name, namespace=None, labels=None, annotations=None, **spec):
    meta = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
    return {"apiVersion": version, "kind": kind, "spec": spec,
            "metadata": {key: value for key, value in meta.items() if value}}


def group(**flavors):
    """Each flavor has a quota, or its fields, by resource."""
    def resource(name, amount):
        return {"name": name, **(amount if isinstance(amount, dict) else {"nominalQuota": amount})}
    return [{"coveredResources": list(next(iter(flavors.values()))),
             "flavors": [{"name": name, "resources": [resource(*each) for each in amounts.items()]}
                         for name, amounts in flavors.items()]}]


def cluster_queue(name, gpus, **spec):
    spec = {"namespaceSelector": {}, "resourceGroups": group(any={GPU: gpus}), **spec}
    return thing(KUEUE, "ClusterQueue", name, **spec)


def kai_queue(name, parent=None, **resources):
    free = {"quota": 0, "limit": -1, "overQuotaWeight": 1}
    return thing("scheduling.run.ai/v2", "Queue", name, parentQueue=parent, resources={
        key: {**free, **resources.get(key, {})} for key in ("gpu", "cpu", "memory")})


def volcano_queue(name, **spec):
    return thing("scheduling.volcano.sh/v1beta1", "Queue", name, **spec)


def documents(*objects):
    return "\n---\n".join(map(json.dumps, objects)) + "\n"


def imported(scheduler, *objects, flags=()):
    """The queues by name, and the notes."""
    done = allot("import", scheduler, "-", "--json", *flags, input=documents(*objects))
    return {queue.pop("name"): queue for queue in json.loads(done.stdout)["queues"]}, done.stderr


@pytest.fixture
def replay(write):
    """Runs jobs in the imported queues, as the printed YAML has them, and checks `expect`."""
    def run(scheduler, objects, jobs, expect, nodes=({"name": "n", "gpus": 64},), flags=()):
        config = allot("import", scheduler, "-", *flags, input=documents(*objects)).stdout
        rest = {"nodes": nodes, "jobs": jobs, "expect": expect, "until": "1d"}
        text = config + "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n"
                                for key, value in rest.items())
        assert listed("sim", write("scenario.yaml", text))["expect"]["unmet"] == []
    return run


def test_a_cluster_queue_alone_has_its_quota_and_no_more():
    amounts = {"cpu": "9500m", "memory": "36Gi", GPU: "1k", "pods": 5}
    queues, notes = imported("kueue", cluster_queue("a", 0, resourceGroups=group(any=amounts)))
    exact = {"gpus": 1000, "cpus": 9.5, "memory": "36Gi"}
    assert queues == {"a": {"quota": exact, "limit": exact}}
    assert "the quota of pods is not carried over" in notes and "Never" in notes


@pytest.mark.parametrize("flags", [(), ("--never-evict",)])
def test_a_cohort_admits_what_its_borrowing_and_lending_limits_allow(replay, flags):
    objects = [cluster_queue("a", {"nominalQuota": 4, "borrowingLimit": 1}, cohortName="lab"),
               cluster_queue("b", {"nominalQuota": 6, "lendingLimit": 2}, cohortName="lab"),
               cluster_queue("c", 3, cohortName="lab"), cluster_queue("apart", 8)]
    for queue, most in {"a": 5, "b": 13, "c": 9, "apart": 8}.items():
        replay("kueue", objects, [{"name": "over", "queue": queue, "gpus": most + 1},
                                  {"name": "most", "queue": queue, "gpus": most}],
               [{"job": "over", "state": "failed"}, {"job": "most", "start": 0}], flags=flags)


@pytest.mark.parametrize("flags, start, evictions", [((), "1h", 1), (("--never-evict",), "3h", 0)])
def test_lent_quota_comes_back_by_eviction_unless_that_is_declined(replay, flags, start, evictions):
    replay("kueue", [cluster_queue(name, 4, cohortName="lab") for name in "ab"],
           [{"name": "loan", "queue": "a", "gpus": 8, "duration": "3h"},
            {"name": "back", "queue": "b", "gpus": 4, "submit": "1h"}],
           [{"job": "back", "start": start}, {"job": "loan", "evictions": evictions}], flags=flags)


def test_kueues_defaults_of_preemption_are_named_where_allot_differs():
    eager = {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}
    notes = imported("kueue", cluster_queue("shy", 4, cohortName="lab"),
                     cluster_queue("eager", 4, cohortName="lab", preemption=eager))[1]
    for key in eager:
        line, = [line for line in notes.splitlines() if f"{key} is" in line]
        assert "ClusterQueue shy: " in line and "Never" in line


def test_cohorts_nest_and_add_their_own_quota_in_either_version():
    old = cluster_queue("lab", 2, cohort="lab", fairSharing={"weight": "750m"})
    queues, _ = imported(
        "kueue", {**old, "apiVersion": "kueue.x-k8s.io/v1beta1"},
        thing(KUEUE, "Cohort", "lab", parentName="site", fairSharing={"weight": 2},
              resourceGroups=group(any={GPU: {"nominalQuota": 6, "borrowingLimit": 1}})),
        cluster_queue("other", 4, cohortName="site"))
    assert queues["site"] == {"limit": 12}
    assert queues["lab-cohort"] == {"parent": "site", "quota": 8, "limit": 9, "weight": 2}
    assert (queues["lab"]["parent"], queues["lab"]["weight"]) == ("lab-cohort", 0.75)


def test_flavors_become_models_that_jobs_try_in_order(replay):
    objects = [
        thing(KUEUE, "ResourceFlavor", "fast", nodeLabels={f"{GPU}.product": "NVIDIA-H100"}),
        thing(KUEUE, "ResourceFlavor", "cheap", nodeLabels={"accelerator": "nvidia-tesla-t4"}),
        cluster_queue("a", 0, resourceGroups=group(fast={GPU: 2}, cheap={GPU: 4}))]
    queues, notes = imported("kueue", *objects)
    assert queues["a"]["quota"] == {"NVIDIA-H100": 2, "T4": 4}
    assert "taken to mean the GPU model T4" in notes
    nodes = [{"name": name, "gpus": 8, "model": model}
             for name, model in {"t": "T4", "h": "NVIDIA H100", "l": "L40S"}.items()]
    jobs = [{"name": name, "gpus": 2} for name in "abcd"]
    replay("kueue", objects, jobs, [{"job": "a", "node": "h"}, {"job": "c", "node": "t"},
                                    {"job": "d", "state": "waiting"}], nodes)


def test_a_flavors_model_is_looked_up_on_its_nodes_and_other_labels_select():
    pool = {"pool": "train"}
    objects = [thing(KUEUE, "ResourceFlavor", "any", nodeLabels=pool, tolerations=[{"key": "x"}]),
               cluster_queue("a", 8)]
    queues, notes = imported("kueue", *objects)
    assert queues["a"] == {"quota": 8, "limit": 8, "defaults": {"selector": pool}}
    assert "spec.tolerations is not carried over" in notes
    node = thing("v1", "Node", "n", labels={**pool, f"{GPU}.product": "NVIDIA-B200"})
    assert imported("kueue", *objects, node)[0]["a"]["quota"] == {"NVIDIA-B200": 8}


def test_local_queues_and_selectors_become_namespaces():
    def local(namespace, target):
        return thing(KUEUE, "LocalQueue", target, namespace, clusterQueue=target)

    by_name = {"matchLabels": {"kubernetes.io/metadata.name": "solo"}}
    objects = [cluster_queue("open", 1), cluster_queue("named", 1, namespaceSelector=by_name),
               cluster_queue("paid", 1, namespaceSelector={"matchLabels": {"paid": "yes"}}),
               local("red", "paid"), local("blue", "paid"), local("red", "lost"),
               thing("v1", "Namespace", "red", labels={"paid": "yes"}),
               thing("v1", "Namespace", "blue")]
    queues, notes = imported("kueue", *objects)
    assert {name: queue.get("namespaces") for name, queue in queues.items()} == {
        "open": None, "named": ["solo"], "paid": ["red"]}
    assert "its ClusterQueue lost was not given" in notes


def test_a_server_takes_what_is_imported_for_it(configured):
    text = documents(cluster_queue("a", 2), thing(KUEUE, "LocalQueue", "q", "x", clusterQueue="a"))
    configured(allot("import", "kueue", "-", "--for-server", input=text).stdout)
    assert [(queue["name"], queue["quota"]) for queue in listed("queues")] == [("a", 2)]


@pytest.mark.parametrize("scheduler, item, named", [
    ("kueue", cluster_queue("a", 1, queueingStrategy="StrictFIFO", stopPolicy="Hold", novel=1,
                            admissionChecks=["x"], admissionScope={"admissionMode": "x"},
                            flavorFungibility={"whenCanBorrow": "TryNextFlavor"}),
     "queueingStrategy stopPolicy novel admissionChecks admissionScope flavorFungibility"),
    ("kai", thing("scheduling.run.ai/v2", "Queue", "a", priority=200, preemptMinRuntime="1m",
                  reclaimMinRuntime="1m", displayName="A"),
     "priority preemptMinRuntime reclaimMinRuntime displayName"),
    ("volcano", volcano_queue("a", priority=3, dequeueStrategy="fifo", extendClusters=[{}],
                              capability={"pods": 3}),
     "priority dequeueStrategy extendClusters capability.pods"),
])
def test_each_field_that_is_not_carried_over_is_named(scheduler, item, named):
    lines = [line for line in imported(scheduler, item)[1].splitlines() if "not carried" in line]
    assert [key for key in named.split() if f"spec.{key} " not in "".join(lines)] == []


def test_kais_units_and_tree_are_converted():
    queues, notes = imported(
        "kai", kai_queue("team", "lab", gpu={"quota": 2.5, "limit": 4, "overQuotaWeight": 3},
                         cpu={"quota": 1500}, memory={"limit": 1048.576 * 1024}),
        kai_queue("lab", gpu={"quota": -1}))
    assert queues == {"lab": {}, "team": {
        "parent": "lab", "quota": {"gpus": 2.5, "cpus": 1.5},
        "limit": {"gpus": 4, "memory": "1000Gi"}, "weight": 3}}
    assert "millicores" in notes and "quota of -1" in notes


def test_kais_unset_limit_is_zero():
    queues, notes = imported("runai", thing("scheduling.run.ai/v2", "Queue", "a",
                                            resources={"gpu": {"quota": 2}}))
    assert queues == {"a": {"limit": {"gpus": 0, "cpus": 0, "memory": 0}, "weight": 0}}
    assert "spec.resources.gpu.limit is unset, which to KAI is 0" in notes


def test_quotas_that_allot_would_refuse_are_fitted_and_named():
    queues, notes = imported(
        "kai", kai_queue("small", gpu={"quota": 1}), kai_queue("a", "small", gpu={"quota": 4}),
        kai_queue("tight", gpu={"limit": 6}), kai_queue("b", "tight", gpu={"quota": 4}),
        kai_queue("c", "tight", gpu={"quota": 8}), kai_queue("d", "lost", cpu={"limit": 1e15}))
    assert [queues[name].get("quota") for name in ("small", "a", "b", "c")] == [None, 4, 2, 4]
    assert queues["d"] == {"parent": "lost"}
    for words in ("raised to its children's, 4", "lowered to its limit, 6", "lost was not given"):
        assert words in notes


def test_volcanos_deserved_is_reclaimed_and_its_guarantee_is_never_lent(replay):
    objects = [volcano_queue("root"), volcano_queue("a", parent="root", deserved={GPU: 2}),
               volcano_queue("b", deserved={GPU: 6}, capability={GPU: 7},
                             guarantee={"resource": {GPU: 1}})]
    assert imported("volcano", *objects)[0]["b"] == {
        "quota": 6, "limit": 7, "lend": 5, "defaults": {"preemptible": True}}
    replay("volcano", objects,
           [{"name": "all", "queue": "a", "gpus": 8}, {"name": "loan", "queue": "a", "gpus": 7},
            {"name": "back", "queue": "b", "gpus": 6, "submit": "1h"}],
           [{"job": "all", "state": "failed"}, {"job": "loan", "start": 0, "evictions": 1},
            {"job": "back", "start": "1h"}], [{"name": "n", "gpus": 8}])


def test_volcanos_weights_evict_only_if_its_actions_do():
    objects = [volcano_queue("a", weight=3), volcano_queue("b", reclaimable=False)]
    assert imported("volcano", *objects)[0] == {"a": {"weight": 3}, "b": {}}
    config = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"},
              "data": {"volcano-scheduler.conf": 'actions: "allocate, reclaim"\ntiers: []'}}
    assert imported("volcano", *objects, config)[0] == {
        "a": {"weight": 3, "defaults": {"preemptible": True}}, "b": {}}


def test_volcanos_root_is_a_queue_only_for_its_node_group():
    required = {"requiredDuringSchedulingIgnoredDuringExecution": ["fast"]}
    root = volcano_queue("root", capability={"cpu": 8}, affinity={"nodeGroupAffinity": required})
    queues, notes = imported("volcano", root, volcano_queue(
        "a", parent="root", capability={"deviceclass/gpu.nvidia.com": 4}))
    assert queues == {"root": {"defaults": {"selector": {"volcano.sh/nodegroup-name": "fast"}}},
                      "a": {"parent": "root", "limit": 4}}
    assert "Queue root: spec.capability is not carried over" in notes


def test_volcanos_hierarchy_annotations_make_parents():
    def leaf(name, weights):
        return volcano_queue(name, annotations={"volcano.sh/hierarchy": f"root/eng/{name}",
                                                "volcano.sh/hierarchy-weights": weights})
    assert imported("volcano", leaf("prod", "1/2/8"), leaf("dev", "1/2/3"))[0] == {
        "root.eng": {"weight": 2}, "prod": {"parent": "root.eng", "weight": 8},
        "dev": {"parent": "root.eng", "weight": 3}}


QUEUES = [volcano_queue("a", weight=2), volcano_queue("b")]
BY_HAND = """\
# two queues
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: a}
spec:
  weight: 2
--- # the other
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: b
---
"""
LIST = json.dumps({"apiVersion": "v1", "kind": "List", "items": QUEUES}, indent=4)
DEEP = "kind: CustomResourceDefinition\nspec: " + "{a: " * 40 + "}" * 40 + "\n---\n"


@pytest.mark.parametrize("name, text", [
    ("q.yaml", BY_HAND), ("q.yaml", "\ufeff" + BY_HAND.replace("\n", "\r\n")), ("q.yaml", LIST),
    ("q.json", "\ufeff" + LIST), ("q.yaml", BY_HAND + BY_HAND),
    ("q.yaml", DEEP + documents(kai_queue("c"), *QUEUES, thing("v1", "Pod", "p"))),
    ("q.json", json.dumps({"apiVersion": QUEUES[0]["apiVersion"], "kind": "QueueList", "items": [
        {key: queue[key] for key in ("metadata", "spec")} for queue in QUEUES]})),
], ids=range(7))
def test_files_are_read_as_people_have_them(write, name, text):
    assert listed("import", "volcano", write(name, text)) == {
        "queues": [{"name": "a", "weight": 2}, {"name": "b"}]}


def test_names_stay_text(replay):
    names = ["007", "null", "yes", "a: b # c", "1e3", "é\"x🚀", "~"]
    objects = [volcano_queue(name) for name in names]
    assert '- name: "007"' in allot("import", "volcano", "-", input=documents(*objects)).stdout
    assert list(imported("volcano", *objects)[0]) == names
    replay("volcano", objects, [{"name": name, "queue": name} for name in names],
           [{"job": name, "start": 0} for name in names])


@pytest.mark.parametrize("scheduler, text, saying", [
    ("volcano", BY_HAND + "a: [\n", "q.yaml:15: not valid YAML"),
    ("volcano", BY_HAND.replace("weight: 2", "weight: lots"), 'q.yaml:7: weight: "lots"'),
    ("volcano", BY_HAND.replace("name: b", "name: a"), "q.yaml:9: Queue a differs"),
    ("volcano", BY_HAND.replace("weight: 2", "parent: a"), "q.yaml:3: Queue a has parents"),
    ("volcano", BY_HAND.replace("{name: a}", "{}"), "q.yaml:3: this Queue has no metadata.name"),
    ("volcano", BY_HAND.replace("kind: Queue\n", "", 1), "q.yaml:3: this object has no kind"),
    ("kueue", documents(cluster_queue("a", "8 GPUs")), '"8 GPUs" is not a quantity'),
    ("kueue", documents(cluster_queue("a", -1)), "below zero"),
    ("kai", documents(kai_queue("a", memory={"quota": "4Gi"})), "megabytes"),
    ("kai", BY_HAND, "found no Queue of scheduling.run.ai among 2 objects"),
    ("slurm", BY_HAND, "none of kueue"),
], ids=range(11))
def test_bad_input_is_refused_with_its_place(write, scheduler, text, saying):
    write("q.yaml", text)
    assert saying in refusal("import", scheduler, "q.yaml")


def test_it_reads_a_cluster_only_when_told_to():
    assert "--cluster" in refusal("import", "kueue")
