# Alert rules for Postern, scraped as the job "postern". The thresholds are starting points.
groups:
  - name: postern
    rules:
      - alert: PosternDown
        expr: up{job="postern"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."

      - alert: PosternRefusingEvents
        expr: postern_ready == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is refusing events. Its /readyz says why."

      # Paused subscriptions, and queues that nobody pulls, count too.
      - alert: PosternBacklogIsOld
        expr: max by (job) (postern_oldest_unfinished_age_seconds) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A delivery has been unfinished for {{ $value | humanizeDuration }}."

      - alert: PosternDeliveriesFailed
        expr: sum by (job) (increase(postern_deliveries_finished_total{state="failed"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Deliveries have failed for good, and will not be sent again unless replayed."

      - alert: PosternSubscriptionsUnwell
        expr: max by (job, health) (postern_subscriptions{health=~"failing|unreachable|disabled"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Subscriptions that are {{ $labels.health }}: {{ $value }}."

      - alert: PosternCommitsAreSlow
        expr: histogram_quantile(0.99, rate(postern_commit_duration_seconds_bucket[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Commits on {{ $labels.instance }} are slow, and every publish waits for one."

      - alert: PosternVolumeIsFilling
        expr: postern_disk_free_bytes / postern_disk_volume_bytes < 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of its volume left."

      # Finished events are pruned early to stay under 80%, so what is above that is unfinished.
      - alert: PosternNearMaxDisk
        expr: postern_disk_used_bytes / postern_disk_limit_bytes > 0.85
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Unfinished work on {{ $labels.instance }} is close to --max-disk."
