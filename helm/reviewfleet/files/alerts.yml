# docs/fleet/operations.md says what to do about each alert.
#
# Scrape the services as the jobs reviewfleet-coordinator, reviewfleet-worker and reviewfleet-merger. Fleets are told
# apart by the label `namespace`, if there is one. Every merger reports the whole fleet's gauges, hence max().
# increase() misses what a counter had before its first scrape, hence `unless ... offset` where one event matters.
groups:
  - name: reviewfleet
    rules:
      - alert: ReviewfleetAbsent
        expr: absent(reviewfleet_ready)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No service of reviewfleet is running, or Prometheus cannot reach any.

      - alert: ReviewfleetNoCoordinator
        expr: |
          count by (namespace) (reviewfleet_ready)
            unless count by (namespace) (reviewfleet_ready{job="reviewfleet-coordinator"} == 1)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No coordinator is ready, so clients get no answer.

      - alert: ReviewfleetNoMerger
        expr: |
          count by (namespace) (reviewfleet_ready)
            unless count by (namespace) (reviewfleet_ready{job="reviewfleet-merger"} == 1)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No merger is ready, so no review advances.

      - alert: ReviewfleetNoWorkers
        expr: |
          max by (namespace) (reviewfleet_workers) == 0
            and max by (namespace) (reviewfleet_backlog_jobs) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Jobs are waiting, and there is no worker.

      - alert: ReviewfleetStalled
        expr: |
          max by (namespace) (reviewfleet_backlog_jobs) > 0
            and max by (namespace) (reviewfleet_workers) > 0
            unless sum by (namespace) (increase(reviewfleet_calls_total{outcome!="failed"}[5m])) > 0
        for: 20m
        labels: {severity: critical}
        annotations:
          summary: There are jobs and workers, but no call has been answered for 20 minutes.

      - alert: ReviewfleetBacklogHigh
        expr: |
          sum by (namespace) (max by (namespace, tenant, state) (reviewfleet_backlog_jobs))
            / (max by (namespace) (reviewfleet_worker_slots) > 0) > 20
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: 'There are {{ $value | printf "%.0f" }} jobs for each slot of a worker.'

      - alert: ReviewfleetProviderRefuses
        expr: |
          sum by (namespace, model, kind) (
            increase(reviewfleet_provider_errors_total{kind=~"auth|credit|config|unreachable"}[15m]) > 0
              or (reviewfleet_provider_errors_total{kind=~"auth|credit|config"} > 0
                unless reviewfleet_provider_errors_total offset 15m)
          )
            unless on (namespace, model)
              sum by (namespace, model) (increase(reviewfleet_calls_total{outcome="answered"}[5m])) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.model }} answers no call, and reviews stop: {{ $labels.kind }}."

      - alert: ReviewfleetProviderErrors
        expr: |
          sum by (namespace, model) (rate(reviewfleet_provider_errors_total[10m]))
            / (sum by (namespace, model) (rate(reviewfleet_calls_total{outcome="answered"}[10m])) > 0) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.model }} gives {{ $value | printf "%.2f" }} errors for each answer.'

      - alert: ReviewfleetReviewsFail
        expr: |
          sum by (namespace, tenant) (
            increase(reviewfleet_reviews_total{state="failed"}[30m]) > 0
              or (reviewfleet_reviews_total{state="failed"} > 0 unless reviewfleet_reviews_total offset 30m)
          )
        labels: {severity: warning}
        annotations:
          summary: A review of {{ $labels.tenant }} has failed.

      - alert: ReviewfleetDeadLetters
        expr: max by (namespace) (reviewfleet_dead_letters) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Messages in reviewfleet.dead: {{ $value }}."

      - alert: ReviewfleetStoreFilling
        expr: max by (namespace) (reviewfleet_store_memory_ratio) > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Redis uses {{ $value | humanizePercentage }} of its maxmemory.

      - alert: ReviewfleetDailyCapNear
        # The gauge is there only while the tenant has a running review.
        expr: max by (namespace, tenant) (last_over_time(reviewfleet_daily_cap_ratio[30m])) > 0.8
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.tenant }} has used {{ $value | humanizePercentage }} of its daily cap."

      - alert: ReviewfleetSubmissionsRefused
        expr: |
          sum by (namespace, reason) (
            increase(reviewfleet_refusals_total{reason!~"token|permission"}[15m]) > 0
              or (reviewfleet_refusals_total{reason!~"token|permission"} > 0
                unless reviewfleet_refusals_total offset 15m)
          )
        labels: {severity: warning}
        annotations:
          summary: "Submissions are refused at a limit: {{ $labels.reason }}."

      - alert: ReviewfleetCallersRefused
        expr: |
          sum by (namespace, reason) (increase(reviewfleet_refusals_total{reason=~"token|permission"}[10m])) > 20
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Callers keep being refused for their {{ $labels.reason }}."
