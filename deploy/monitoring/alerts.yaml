# Prometheus alert rules for allot. docs/metrics.md says what to do about each.
groups:
  - name: allot
    rules:
      - alert: AllotIsNotScheduling
        expr: absent(allot_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No allot is scheduling, or none can be scraped.
      - alert: AllotJournalIsFull
        expr: allot_journal_full == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The journal of {{ $labels.instance }} cannot be written.
      - alert: AllotGpuIsFaulty
        expr: allot_open_findings{kind="faulty_gpu"} > 0
        labels: {severity: critical}
        annotations:
          summary: A GPU is faulty. allot findings names it, and who is responsible.
      - alert: AllotJobsAreSlowed
        expr: allot_open_findings{kind!="faulty_gpu"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Jobs have had a finding of the kind {{ $labels.kind }} for 15 minutes.
      - alert: AllotPowerBudgetIsExceeded
        expr: allot_power_draw_watts > allot_power_usable_watts
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The nodes under the budget {{ $labels.budget }} draw more than it allows.
      - alert: AllotGpusAreStranded
        expr: >-
          sum without (model) (allot_stranded_gpus{cause!="quota"})
          / ignoring (cause) group_left sum without (model, class) (allot_gpus) > 0.2
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: Over a fifth of the GPUs are stranded by {{ $labels.cause }}. See allot report capacity.
      - alert: AllotGpusAreIdle
        expr: >-
          sum without (model, class) (allot_gpus{class="idle"})
          / sum without (model, class) (allot_gpus) > 0.2
          and sum without (state) (allot_jobs{state="waiting"}) > 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: Jobs leave over a fifth of the GPUs idle while others wait. See allot top.
      - alert: AllotJobWaitsLong
        expr: allot_longest_wait_seconds > 24 * 3600
        labels: {severity: warning}
        annotations:
          summary: A job has waited for over a day. allot why tells the cause.
      - alert: AllotDeadlineIsAtRisk
        expr: increase(allot_events_total{event="risk"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A deadline that was promised may be missed.
