"""Builders of Kubernetes objects. Further keywords go into the object's `spec` as they are."""

GPU = "nvidia.com/gpu"
HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
IMAGE = "localhost/busybox:1"


def thing(kind, name, namespace=None, labels=None, annotations=None, **fields):
    """Any object. Here further keywords are top-level fields."""
    meta = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
    return {"kind": kind, "metadata": {key: value for key, value in meta.items() if value},
            **fields}


def node(name, gpus=8, cpu=64, memory="512Gi", pods=110, model="NVIDIA-H100-80GB-HBM3",
         gpu_mib=81559, labels=None, resources=None, **spec):
    room = {"cpu": cpu, "memory": memory, "pods": pods, "ephemeral-storage": "1Ti",
            **({GPU: gpus} if gpus else {}), **(resources or {})}
    room = {key: str(value) for key, value in room.items()}
    nvidia = {f"{GPU}.product": model, f"{GPU}.memory": str(gpu_mib), f"{GPU}.count": str(gpus)}
    labels = {HOSTNAME: name, "kubernetes.io/arch": "amd64", **(nvidia if gpus else {}),
              **(labels or {})}
    return thing("Node", name, labels=labels, spec=spec,
                 status={"capacity": room, "allocatable": room,
                         "conditions": [{"type": "Ready", "status": "True"}]})


def nodes(count, **options):
    """n-0, n-1, ..."""
    return [node(f"n-{index}", **options) for index in range(count)]


def container(name="main", gpus=0, cpu=None, memory=None, resources=None, **fields):
    wanted = {GPU: gpus, "cpu": cpu, "memory": memory, **(resources or {})}
    wanted = {key: str(value) for key, value in wanted.items() if value}
    limits = {key: value for key, value in wanted.items() if key not in ("cpu", "memory")}
    return {"name": name, "image": IMAGE, "resources": {"requests": wanted, "limits": limits},
            **fields}


def job_keys(**keys):
    """Annotations: time_limit="1h" gives allot.dev/time-limit."""
    return {"allot.dev/" + key.replace("_", "-"): str(value).lower() if isinstance(value, bool)
            else str(value) for key, value in keys.items()}


def pod(name, gpus=1, cpu=None, memory=None, resources=None, namespace="default", queue=None,
        gang=None, labels=None, keys=None, preemptible=False, **spec):
    """`keys` are job keys. A `priorityClassName` may be low or high."""
    ours = {"allot.dev/queue": queue, "allot.dev/gang": gang}
    labels = {**{key: value for key, value in ours.items() if value}, **(labels or {})}
    keys = {**({"preemptible": True} if preemptible else {}), **(keys or {})}
    return thing("Pod", name, namespace, labels, job_keys(**keys), spec={
        "schedulerName": "allot", "restartPolicy": "Never", "automountServiceAccountToken": False,
        "containers": [container("main", gpus, cpu, memory, resources)], **spec})


def urgent(gpus, name="urgent", **options):
    return pod(name, gpus, priorityClassName="high", **options)


def gang(name, replicas, gpus=1, keys=None, **options):
    """The pods NAME-0, NAME-1, ..."""
    keys = {"replicas": replicas, **(keys or {})}
    return [pod(f"{name}-{index}", gpus, gang=name, keys=keys, **options)
            for index in range(replicas)]


def template(gpus=1, **options):
    """A pod's template, from the options of `pod`."""
    made = pod("unnamed", gpus, **options)
    meta = {key: made["metadata"].get(key, {}) for key in ("labels", "annotations")}
    return {"metadata": meta, "spec": made["spec"]}


def batch_job(name, replicas=1, gpus=1, namespace="default", **options):
    """An Indexed Job whose pods all run at once. The options are those of `pod`."""
    return thing("Job", name, namespace, spec={
        "completionMode": "Indexed", "completions": replicas, "parallelism": replicas,
        "podFailurePolicy": {"rules": [
            {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]},
        "template": template(gpus, **options)})


def queue(name, **spec):
    return thing("Queue", name, spec=spec)


def budget(name, labels, **spec):
    return thing("PodDisruptionBudget", name, spec={"selector": {"matchLabels": labels}, **spec})


def denial(name, resource, unless, message):
    """An admission policy that refuses to create such a resource, and its binding."""
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"],
            "resources": [resource]}
    return [thing("ValidatingAdmissionPolicy", name, spec={
                "matchConstraints": {"resourceRules": [rule]},
                "validations": [{"expression": unless, "message": message}]}),
            thing("ValidatingAdmissionPolicyBinding", name,
                  spec={"policyName": name, "validationActions": ["Deny"]})]
