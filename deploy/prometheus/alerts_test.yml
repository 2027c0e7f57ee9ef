# promtool test rules deploy/prometheus/alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a busy and healthy fleet raises nothing
    interval: 1m
    input_series:
      - {series: 'reviewfleet_ready{job="reviewfleet-coordinator",pod="a"}', values: 1x90}
      - {series: 'reviewfleet_ready{job="reviewfleet-coordinator",pod="stopping"}', values: 0x90}
      - {series: 'reviewfleet_ready{job="reviewfleet-merger"}', values: 1x90}
      - {series: reviewfleet_workers, values: 2x90}
      - {series: reviewfleet_worker_slots, values: 16x90}
      # Added up, the two mergers' reports would pass the threshold.
      - {series: 'reviewfleet_backlog_jobs{pod="a",tenant="shop",state="undispatched"}', values: 300x90}
      - {series: 'reviewfleet_backlog_jobs{pod="b",tenant="shop",state="undispatched"}', values: 300x90}
      - {series: 'reviewfleet_calls_total{model="m",outcome="answered"}', values: 0+50x90}
      - {series: 'reviewfleet_provider_errors_total{model="m",kind="unreachable"}', values: 0+1x90}
      - {series: 'reviewfleet_reviews_total{tenant="shop",state="awaiting_approval"}', values: 0+1x90}
      - {series: 'reviewfleet_refusals_total{reason="token"}', values: 0+1x90}
      - {series: reviewfleet_dead_letters, values: 0x90}
      - {series: reviewfleet_store_memory_ratio, values: 0.5x90}
      - {series: 'reviewfleet_daily_cap_ratio{tenant="shop"}', values: 0.5x90}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[90m])', eval_time: 90m, exp_samples: []}

  - name: an idle fleet that is scaled to no workers raises nothing
    interval: 1m
    input_series:
      - {series: 'reviewfleet_ready{job="reviewfleet-coordinator"}', values: 1x90}
      - {series: 'reviewfleet_ready{job="reviewfleet-merger"}', values: 1x90}
      - {series: reviewfleet_workers, values: 0x90}
      - {series: reviewfleet_worker_slots, values: 0x90}
      # Counters that start at 0.
      - {series: 'reviewfleet_provider_errors_total{model="m",kind="auth"}', values: 0x90}
      - {series: 'reviewfleet_reviews_total{tenant="shop",state="failed"}', values: 0x90}
      - {series: 'reviewfleet_refusals_total{reason="size"}', values: 0x90}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[90m])', eval_time: 90m, exp_samples: []}

  - name: nothing is scraped
    interval: 1m
    input_series:
      - {series: up, values: 0x15}
    alert_rule_test:
      - alertname: ReviewfleetAbsent
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No service of reviewfleet is running, or Prometheus cannot reach any."}

  - name: one fleet has no ready coordinator, and another no merger at all
    interval: 1m
    input_series:
      - {series: 'reviewfleet_ready{namespace="a",job="reviewfleet-coordinator"}', values: 0x5}
      - {series: 'reviewfleet_ready{namespace="a",job="reviewfleet-merger"}', values: 1x5}
      - {series: 'reviewfleet_ready{namespace="b",job="reviewfleet-coordinator"}', values: 1x5}
    alert_rule_test:
      - {alertname: ReviewfleetNoCoordinator, eval_time: 2m, exp_alerts: []}
      - alertname: ReviewfleetNoCoordinator
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: a}
            exp_annotations: {summary: "No coordinator is ready, so clients get no answer."}
      - alertname: ReviewfleetNoMerger
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: b}
            exp_annotations: {summary: "No merger is ready, so no review advances."}

  - name: jobs wait with no worker, which is one alert and not three
    interval: 1m
    input_series:
      - {series: reviewfleet_workers, values: 0x40}
      - {series: reviewfleet_worker_slots, values: 0x40}
      - {series: 'reviewfleet_backlog_jobs{tenant="shop",state="undispatched"}', values: 3x40}
    alert_rule_test:
      - alertname: ReviewfleetNoWorkers
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Jobs are waiting, and there is no worker."}
      - {alertname: ReviewfleetStalled, eval_time: 40m, exp_alerts: []}
      - {alertname: ReviewfleetBacklogHigh, eval_time: 40m, exp_alerts: []}

  - name: workers answer nothing while the backlog is high
    interval: 1m
    input_series:
      - {series: reviewfleet_workers, values: 1x40}
      - {series: reviewfleet_worker_slots, values: 8x40}
      - {series: 'reviewfleet_backlog_jobs{tenant="shop",state="undispatched"}', values: 120x40}
      - {series: 'reviewfleet_backlog_jobs{tenant="bank",state="undispatched"}', values: 120x40}
      - {series: 'reviewfleet_calls_total{model="m",outcome="answered"}', values: 7x40}
      - {series: 'reviewfleet_calls_total{model="m",outcome="failed"}', values: 0+1x40}
    alert_rule_test:
      # One call may take 10 minutes.
      - {alertname: ReviewfleetStalled, eval_time: 15m, exp_alerts: []}
      - alertname: ReviewfleetStalled
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "There are jobs and workers, but no call has been answered for 20 minutes."}
      - alertname: ReviewfleetBacklogHigh
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: There are 30 jobs for each slot of a worker.}

  - name: a key is refused once, and later calls are answered again
    interval: 1m
    input_series:
      - {series: 'reviewfleet_provider_errors_total{model="m",kind="auth"}', values: _x20 1x20}
      - {series: 'reviewfleet_calls_total{model="m",outcome="answered"}', values: 5x26 6+1x12}
    alert_rule_test:
      - alertname: ReviewfleetProviderRefuses
        eval_time: 24m
        exp_alerts:
          - exp_labels: {severity: critical, model: m, kind: auth}
            exp_annotations: {summary: "m answers no call, and reviews stop: auth."}
      - {alertname: ReviewfleetProviderRefuses, eval_time: 29m, exp_alerts: []}

  - name: a model is rate limited
    interval: 1m
    input_series:
      - {series: 'reviewfleet_provider_errors_total{model="m",kind="rate_limited"}', values: 0+5x30}
      - {series: 'reviewfleet_calls_total{model="m",outcome="answered"}', values: 0+10x30}
    alert_rule_test:
      - alertname: ReviewfleetProviderErrors
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, model: m}
            exp_annotations: {summary: m gives 0.50 errors for each answer.}

  - name: a review fails, and much later another
    interval: 1m
    input_series:
      - {series: 'reviewfleet_reviews_total{tenant="shop",state="failed"}', values: _x10 1x60 2x10}
    alert_rule_test:
      - alertname: ReviewfleetReviewsFail
        eval_time: 12m
        exp_alerts: &failed
          - exp_labels: {severity: warning, tenant: shop}
            exp_annotations: {summary: A review of shop has failed.}
      - {alertname: ReviewfleetReviewsFail, eval_time: 50m, exp_alerts: []}
      - {alertname: ReviewfleetReviewsFail, eval_time: 75m, exp_alerts: *failed}

  - name: gauges pass their thresholds
    interval: 1m
    input_series:
      - {series: 'reviewfleet_dead_letters{pod="a"}', values: 2x15}
      - {series: 'reviewfleet_dead_letters{pod="b"}', values: 2x15}
      - {series: reviewfleet_store_memory_ratio, values: 0.85x15}
      # The tenant's review ends after two minutes.
      - {series: 'reviewfleet_daily_cap_ratio{tenant="shop"}', values: 0.5 0.9 stale}
    alert_rule_test:
      - alertname: ReviewfleetDeadLetters
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Messages in reviewfleet.dead: 2."}
      - alertname: ReviewfleetStoreFilling
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Redis uses 85% of its maxmemory.}
      - alertname: ReviewfleetDailyCapNear
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, tenant: shop}
            exp_annotations: {summary: shop has used 90% of its daily cap.}

  - name: one submission is too large, and someone keeps trying a wrong token
    interval: 1m
    input_series:
      - {series: 'reviewfleet_refusals_total{reason="size"}', values: _x20 1x20}
      - {series: 'reviewfleet_refusals_total{reason="token"}', values: 0+10x40}
    alert_rule_test:
      - alertname: ReviewfleetSubmissionsRefused
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning, reason: size}
            exp_annotations: {summary: "Submissions are refused at a limit: size."}
      - {alertname: ReviewfleetSubmissionsRefused, eval_time: 40m, exp_alerts: []}
      - alertname: ReviewfleetCallersRefused
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning, reason: token}
            exp_annotations: {summary: Callers keep being refused for their token.}
