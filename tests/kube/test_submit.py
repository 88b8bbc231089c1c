"""allot submit --image makes a Job, with the user's own credentials."""

import pytest

from harness import eventually, run, submit
from objects import node, queue
from surroundings import ALLOT


def submitted(cluster, *words, **options):
    namespace, name = submit(cluster, "--image", "torch:2", *words, **options).stdout.split("/")
    return cluster.api.get("Job", name.removesuffix("\n"), namespace)


def test_job_keys_become_a_jobs_fields_labels_and_annotations(cluster):
    job = submitted(cluster, *"""--name My_Train --queue vision --replicas 2 --gpus 4 --cpus 1.5
        --memory 16G --disk 1G --selector rack=a --stop-grace 2m --retries 3 --preemptible
        --time-limit 90m --models H100,A100 --env A=$(B) --workdir /data
        -- echo $(HOME) $$""".split(), env={"SECRET": "of the submitter"})
    assert job["metadata"]["name"].startswith("my-train-")
    assert [job["spec"][key] for key in ("completionMode", "completions", "parallelism",
                                         "backoffLimit")] == ["Indexed", 2, 2, 3]
    meta, spec = job["spec"]["template"]["metadata"], job["spec"]["template"]["spec"]
    assert meta["labels"]["allot.dev/queue"] == "vision"
    assert meta["annotations"] == {"allot.dev/name": "My_Train", "allot.dev/preemptible": "true",
                                   "allot.dev/time-limit": "1h30m", "allot.dev/models": "H100,A100"}
    assert (spec["nodeSelector"], spec["terminationGracePeriodSeconds"]) == ({"rack": "a"}, 120)
    main, = spec["containers"]
    assert main["resources"]["requests"] == {"nvidia.com/gpu": "4", "cpu": "1500m",
                                             "memory": "16Gi", "ephemeral-storage": "1Gi"}
    assert (main["command"], main["workingDir"]) == (["echo", "$$(HOME)", "$$$$"], "/data")
    assert {entry["name"]: entry.get("value") for entry in main["env"]} == {
        "A": "$$(B)", "ALLOT_REPLICAS": "2", "ALLOT_RANK": None}


def test_a_slice_needs_no_gpu_and_an_image_no_command(cluster):
    cluster.namespace("vision")
    job = submitted(cluster, "--mig", "1g.10gb", "--namespace", "vision")
    assert job["metadata"]["namespace"] == "vision"
    main, = job["spec"]["template"]["spec"]["containers"]
    assert main["resources"]["limits"] == {"nvidia.com/mig-1g.10gb": "1"}
    assert "command" not in main


def test_a_submitted_job_is_a_gang_that_outlives_its_eviction(cluster):
    cluster.create(node("n"), queue("spare", defaults={"preemptible": True}))
    allot = cluster.start()
    name = submit(cluster, *"--image i --replicas 2 --gpus 4 -- train".split()).stdout.strip()
    first = cluster.pods_of("train-", 2)
    cluster.running(*first)
    assert len(allot.listed("show", name)["pods"]) == 2
    submit(cluster, *"--image i --priority 1 -- urgent".split())
    urgent = cluster.pods_of("urgent-", 1)
    cluster.running(*urgent)
    cluster.gone(*first)
    cluster.end(*urgent)
    second = cluster.pods_of("train-", 2)
    cluster.running(*second)
    cluster.end(*second)
    eventually(lambda: cluster.api.get("Job", name.split("/")[1])["status"].get("succeeded") == 2)


@pytest.mark.parametrize("flags", [
    "--gpus 0.5", "--gpu-memory 4G", "--mig 1g", "--output log", "--notify true", "--ready tcp:80",
    "--idle-timeout 1h", "--restart always", "--stop-signal USR1", "--dry-run", "--min-replicas 2",
    "--speeds 1g=0.4,7g=1", "--port 80", "--sleep-after 1m", "--concurrency 2"])
def test_what_cannot_be_honoured_is_refused_by_name(cluster, flags):
    done = submit(cluster, "--image", "i", *flags.split(), "--", "true", status=2)
    assert flags.split()[0] in done.stderr
    assert cluster.api.list("Job") == []


def test_a_file_of_jobs_is_taken_whole_or_not_at_all(cluster, tmp_path):
    file = tmp_path / "jobs.yaml"
    file.write_text("- {name: a, image: i}\n- {name: b, image: i, queue: not a label}\n")
    assert "jobs.yaml:2" in submit(cluster, file, status=2).stderr
    assert cluster.api.list("Job") == []
    assert len(submit(cluster, file, "--queue", "team").stdout.split()) == 2


def test_it_has_only_the_users_own_rights(cluster, tmp_path):
    token = cluster.user("ada", "vision", ["create"], ["jobs"])
    own = tmp_path / "kubeconfig"
    own.write_text(cluster.plane.kubeconfig.read_text().replace(cluster.api.token, token))
    words = [ALLOT, "submit", "--image", "i", "--kubeconfig", own]
    assert "forbidden" in run(*words, status=1).stderr
    assert run(*words, "--namespace", "vision").stdout.startswith("vision/job-")
    done = run(*words, "--namespace", "vision", "--deadline", "1h")
    assert f"its pods cannot be read; `allot why {done.stdout.strip()}`" in done.stderr


def test_a_deadline_in_the_past_is_refused(cluster):
    done = submit(cluster, "--image", "i", "--deadline", "2001-01-01 00:00", status=2)
    assert "deadline: 2001-01-01 00:00:00 is in the past" in done.stderr
