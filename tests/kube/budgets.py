"""A disruption budget `guard`, over pods whose names begin `guarded` and whose labels are APP."""

from harness import eventually

APP = {"app": "guarded"}


def allows(cluster, count):
    """Waits for the budget's controller."""
    def counted():
        found = cluster.api.get("PodDisruptionBudget", "guard")
        status = found["status"]
        return (status.get("observedGeneration") == found["metadata"]["generation"]
                and status["currentHealthy"] == len(cluster.pods("guarded"))
                and status["disruptionsAllowed"] == count)
    eventually(counted)
