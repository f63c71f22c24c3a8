# Prometheus rules. Every web host gives the same totals, so take the max of them, never the sum.
groups:
  - name: oct-triage
    rules:
      - alert: OctTriageUnreachable
        expr: absent(oct_triage_up)
        for: 2m
        labels: {severity: page}
        annotations: {summary: No web server answers a scrape.}
      - alert: OctTriagePartDown
        expr: oct_triage_up == 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} cannot use the {{ $labels.part }}."}
      - alert: OctTriageNoWorker
        expr: max by (queue) (oct_triage_workers_alive) == 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: "No {{ $labels.queue }} worker is alive."}
      - alert: OctTriageNoScheduler
        expr: max(oct_triage_schedulers_alive) == 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: No scheduler is alive.}
      - alert: OctTriageQueueStalled
        expr: max by (queue) (oct_triage_queue_stalled) == 1
        for: 1m
        labels: {severity: page}
        annotations: {summary: "The {{ $labels.queue }} workers are alive, but get nothing done."}
      - alert: OctTriageClinicWaiting
        expr: max(oct_triage_queue_age_seconds{priority="clinic"}) > 300
        labels: {severity: page}
        annotations: {summary: A clinic's scan has waited over 5 minutes for a worker.}
      - alert: OctTriageSlowRanking
        expr: >
          histogram_quantile(0.95,
            max by (le) (rate(oct_triage_upload_to_ranked_seconds_bucket{priority="clinic"}[30m]))) > 60
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: Over 5% of clinics' scans take more than a minute to be ranked.}
      - alert: OctTriageJobsFailed
        expr: max by (kind) (increase(oct_triage_job_failures_total[1h])) > 0
        labels: {severity: ticket}
        annotations: {summary: "A job was given up: {{ $labels.kind }}."}
      - alert: OctTriageServerErrors
        expr: max by (route) (increase(oct_triage_http_responses_total{status="5xx"}[10m])) > 3
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.route }} is failing."}
      - alert: OctTriageFlaggedOverdue
        expr: max by (tier) (oct_triage_overdue_scans{tier=~"flagged|ungradable|unscored"}) > 0
        labels: {severity: ticket}
        annotations: {summary: "Scans that are {{ $labels.tier }} are unread past their deadline."}
      - alert: OctTriageDiskLow
        expr: min(oct_triage_disk_free_bytes) < 20e9
        labels: {severity: ticket}
        annotations: {summary: A host has under 20 GB free.}
