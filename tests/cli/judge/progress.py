"""How much of a job's work is done, and so when it must finish."""

from .model import NEVER


class Progress:
    def __init__(self, job):
        self.keys = job.keys
        self.saved = 0  # work kept from earlier runs
        self.ran = 0  # the length of earlier runs
        self.started = None  # the present or the last run
        self.resized = None
        self.running = False
        self.ready = NEVER
        self.speed = 0
        self.spells = []  # the present run's work before `ready`, as (seconds, speed)

    def start(self, now, speed):
        cost = 0 if self.started is None else self.keys.get("restart_cost", 0)
        self.started = self.resized = now
        self.running = True
        self.ready = now + self.keys.get("startup", 0) + cost
        self.speed = speed

    def resize(self, now, speed):
        self._end_spell(now)
        self.resized = now
        self.ready = max(self.ready, now + self.keys.get("restart_cost", 0))
        self.speed = speed

    def halt(self, now):
        """From its eviction on, a job does no work."""
        self._end_spell(now)
        self.ready = NEVER

    def stop(self, now, failed):
        self.halt(now)
        checkpoint = self.keys.get("checkpoint", "none")
        worked = sum(seconds for seconds, _ in self.spells)
        if checkpoint == "signal":
            self.saved += 0 if failed else self._work_in(worked)
        elif checkpoint != "none":
            self.saved += self._work_in((worked + 1e-6) // checkpoint * checkpoint)
        self.ran = self.run_time(now)
        self.running = False
        self.spells = []

    def run_time(self, now):
        return self.ran + (now - self.started if self.running else 0)

    def finish_time(self):
        left = self.keys.get("duration", NEVER) - self.saved - self._work_in(NEVER)
        return self.ready + left / self.speed

    def limit_time(self):
        return self.started + self.keys.get("time_limit", NEVER) - self.ran

    def _end_spell(self, now):
        if now > self.ready:
            self.spells.append((now - self.ready, self.speed))

    def _work_in(self, first_seconds):
        work = 0
        for seconds, speed in self.spells:
            work += min(seconds, first_seconds) * speed
            first_seconds = max(0, first_seconds - seconds)
        return work
