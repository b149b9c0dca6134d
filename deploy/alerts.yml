# Prometheus alert rules. Every node reports the whole cloud's gauges, so the rules aggregate over nodes.
groups:
  - name: cloudsite
    rules:
      - alert: CloudsiteNodeDown
        expr: up{job="cloudsite"} == 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "API node {{ $labels.instance }} does not answer."}
      - alert: CloudsiteControlDatabaseDown
        expr: max(cloudsite_metrics_readable{part="work"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "No node can read the control database, so no request can be served."}
      - alert: CloudsiteCellDown
        expr: max by (cell) (cloudsite_cell_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "Cell {{ $labels.cell }} is down. Its servers run on, but cannot be managed."}
      - alert: CloudsiteNoWorker
        expr: max by (database) (cloudsite_workers) == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "No worker serves {{ $labels.database }}, so its work waits."}
      - alert: CloudsiteWorkOverdue
        expr: max by (database) (cloudsite_operations_overdue) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} operations are overdue in {{ $labels.database }}."}
      - alert: CloudsiteWorkKeepsFailing
        expr: max by (database) (cloudsite_operations_retrying) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Work in {{ $labels.database }} keeps failing. The console's Operations page says why."}
      - alert: CloudsiteHostsDown
        expr: max by (cell) (cloudsite_cell_hosts_down) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} hosts are down in {{ $labels.cell }}."}
      - alert: CloudsiteFenceFailed
        expr: max by (cell) (cloudsite_recoveries_held{cause="bmc"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "The BMCs of {{ $value }} silent hosts in {{ $labels.cell }} have not cut their power, so their servers are not restarted. Run `host recoveries`, and force down each host that you know is off."}
      - alert: CloudsiteRecoveryHasNoBmc
        expr: max by (cell) (cloudsite_recoveries_held{cause="no_bmc"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $value }} silent hosts in {{ $labels.cell }} have no BMC, so their servers are not restarted. Run `host recoveries`, and force down each host that you know is off."}
      - alert: CloudsiteManyHostsSilent
        expr: max by (cell) (cloudsite_recoveries_held{cause="many_silent"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "Over a third of the hosts in {{ $labels.cell }} fell silent together, so none is fenced. Check the network."}
      # Ceph takes about 30 s to give up on a dead client, which holds a recovery for that long.
      - alert: CloudsiteSilentHostMayBeAlive
        expr: max by (cell) (cloudsite_recoveries_held{cause="witness"}) > 0
        for: 3m
        labels: {severity: critical}
        annotations: {summary: "OVN or Ceph still hears from {{ $value }} silent hosts in {{ $labels.cell }}, or cannot be asked, so they are not fenced. Run `host recoveries`."}
      - alert: CloudsiteRecoveryHeldByPause
        expr: max by (cell) (cloudsite_recoveries_held{cause="paused"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The servers of {{ $value }} hosts in {{ $labels.cell }} are not restarted, because recovery is paused. Run `host resume-recovery`."}
      - alert: CloudsiteRecoveryHeldByRestoredDatabase
        expr: max by (cell) (cloudsite_recoveries_held{cause="restored_database"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "The servers of {{ $value }} hosts in {{ $labels.cell }} are not restarted, because a database was restored from a backup. Run `audit`."}
      - alert: CloudsiteServersAwaitRestart
        expr: max by (cell) (cloudsite_recovery_servers{status="waiting"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $value }} servers of fenced hosts in {{ $labels.cell }} wait to be restarted. `host recoveries NAME` says what for."}
      - alert: CloudsiteRecoverySlow
        expr: max by (cell) (cloudsite_recovery_oldest_seconds) > 900
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "A recovery in {{ $labels.cell }} has been open for over 15 minutes. Run `host recoveries`."}
      - alert: CloudsiteBmcFailsItsCheck
        expr: max by (cell) (cloudsite_hosts_unfenceable{cause="bmc"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} hosts in {{ $labels.cell }} could not be fenced if they died. `host list` says what is wrong with their BMCs."}
      - alert: CloudsiteHostsNeedBmc
        expr: max by (cell) (cloudsite_hosts_unfenceable{cause="no_bmc"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} hosts in {{ $labels.cell }} have protected servers and no BMC. Run `host set NAME --node NODE`."}
      - alert: CloudsiteHostsAwaitRestore
        expr: max by (cell) (cloudsite_hosts_awaiting_restore) > 0
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} hosts in {{ $labels.cell }} are fenced. Mend each, and run `host restore NAME`."}
      - alert: CloudsiteRecoveryLeftPaused
        expr: max by (cell, scope) (cloudsite_recovery_pauses) > 0
        for: 4h
        labels: {severity: warning}
        annotations: {summary: "Recovery has been paused in {{ $labels.cell }} for 4 hours, for a {{ $labels.scope }}. `host recoveries` says why."}
      - alert: CloudsiteCellCannotLoseAHost
        expr: max by (cell) (cloudsite_cell_can_lose) == 0 and max by (cell) (cloudsite_cell_protected_servers) > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "If {{ $labels.cell }} lost one more host, a protected server might find no other. `host recoveries` says what is short."}
      - alert: CloudsiteOvnDown
        expr: max by (database) (cloudsite_ovn_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "OVN's {{ $labels.database }} database does not answer. Traffic flows, but changes to networks wait."}
      - alert: CloudsiteOvnBehind
        expr: max(cloudsite_ovn_backlog_seconds) > 60
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "A change to a network has waited {{ $value }} s for OVN. Run `audit` to see why."}
      - alert: CloudsiteOvnDrift
        expr: max(increase(cloudsite_ovn_drift_found_total[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: "Rows of this cloud's in OVN were lost or changed. The workers' logs say whose."}
      - alert: CloudsiteStorageDown
        expr: max by (backend) (cloudsite_storage_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Back end {{ $labels.backend }} does not answer the workers. Run `storage check`."}
      - alert: CloudsiteStorageFull
        expr: min by (backend) (cloudsite_storage_free_bytes / cloudsite_storage_bytes) < 0.15
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Back end {{ $labels.backend }} is over 85% full. When it is full, its guests cannot write."}
      - alert: CloudsiteVolumesQuarantined
        expr: max(cloudsite_volumes_quarantined) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} volumes wait for a silent host. Bring it back, or switch it off and force it down."}
      - alert: CloudsiteServerErrors
        expr: sum(rate(cloudsite_requests_total{status=~"5.."}[5m])) / sum(rate(cloudsite_requests_total[5m])) > 0.02
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "More than 2% of requests fail."}
      - alert: CloudsiteSlow
        expr: histogram_quantile(0.99, sum by (le, service) (rate(cloudsite_request_seconds_bucket{service!="image"}[5m]))) > 2
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The slowest 1% of {{ $labels.service }} requests take over 2 s."}
      - alert: CloudsiteCapacityLow
        expr: max by (resource_class) (cloudsite_capacity_used / cloudsite_capacity) > 0.9
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "Over 90% of {{ $labels.resource_class }} is claimed."}
      - alert: CloudsiteUpgradeUnfinished
        expr: max(cloudsite_upgrade_check) > 0
        for: 7d
        labels: {severity: warning}
        annotations: {summary: "An upgrade has been unfinished for a week. Run `upgrade status`."}
      - alert: CloudsiteBackfillStuck
        expr: max by (name) (min_over_time(cloudsite_backfill_remaining[6h]) > 0 and delta(cloudsite_backfill_remaining[6h]) >= 0)
        for: 6h
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.name }} is not getting anywhere. Run `online_data_migrations` to see why."}
