# Prometheus rules for workers scraped as the job "streamproc". docs/monitoring.md says what to do.
groups:
  - name: streamproc
    rules:
      - alert: StreamprocWorkerDown
        expr: up{job="streamproc"} == 0 or streamproc_ready == 0
        for: 10m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} is down or not ready. Its /ready page says why."}
      - alert: StreamprocEventsLost
        expr: streamproc_lost_events_total > 0
        labels: {severity: page}
        annotations: {summary: "Retention deleted up to {{ $value }} events before they were read."}
      - alert: StreamprocFallingBehind
        expr: streamproc_events_lag > 100000 and deriv(streamproc_events_lag[15m]) > 0
        for: 15m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} reads events more slowly than they come."}
      - alert: StreamprocStale
        expr: streamproc_freshness_seconds{quantile="0.9"} > 60
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: "Contacts take {{ $value }} s to reach the outputs."}
      - alert: StreamprocRestarting
        expr: sum by (instance) (increase(streamproc_restarts_total[15m])) > 50
        labels: {severity: ticket}
        annotations: {summary: "The loops of {{ $labels.instance }} keep failing."}
      - alert: StreamprocManyRejects
        expr: sum(rate(streamproc_rejects_total[15m])) > 0.2 * sum(rate(streamproc_events_total[15m]))
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: "Over a fifth of the events are rejected."}
      - alert: StreamprocNightlyFailed
        expr: min(streamproc_nightly_ok) == 0 or min(streamproc_nightly_age_seconds) > 36 * 3600
        for: 1h
        labels: {severity: ticket}
        annotations: {summary: "The nightly job has failed, or has not run."}
      - alert: StreamprocFeedChanged
        expr: increase(streamproc_alerts_total{kind=~"mix_drift|fit_drift|silence"}[1h]) > 0
        labels: {severity: ticket}
        annotations: {summary: "The feed raised {{ $labels.kind }}. The alerts topic has the details."}
      - alert: StreamprocNeedsAttention
        expr: increase(streamproc_alerts_total{kind=~"stalled|many_rejects|clock_gap|topic_lost|trim_failed"}[1h]) > 0
        labels: {severity: page}
        annotations: {summary: "A worker raised {{ $labels.kind }}. The alerts topic says what to do."}
