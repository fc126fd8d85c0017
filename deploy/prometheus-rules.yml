# Example alert rules. List this file under `rule_files`, and scrape the gateways in a job named shaftwatch.
# The agent has already applied each alarm's delay, so the rules about machines add none.
groups:
  - name: shaftwatch
    rules:
      - alert: TripLimitPassed
        expr: shaftwatch_channel_level == 6
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.machine }} {{ $labels.channel }} is above its trip limit. Unload and stop the machine."

      - alert: ShutdownWarning
        expr: shaftwatch_channel_level == 5
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.machine }} {{ $labels.channel }} is heading for a trip. Prepare a controlled stop."

      - alert: ProbableTrip
        expr: shaftwatch_alarm_active{code="PROBABLE_TRIP"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.machine }} stopped during a warning. Inspect it before a restart."

      - alert: VibrationChanged
        expr: shaftwatch_channel_level == 4
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.machine }} {{ $labels.channel }} has changed from its normal. Plan an inspection."

      - alert: GasPathDegraded
        expr: shaftwatch_gas_path_advisory == 1
        labels: {severity: warning}
        annotations:
          summary: "The gas path of {{ $labels.machine }} has changed. The status page names the likely cause."

      - alert: SensorLost
        expr: shaftwatch_sensor_good == 0 and on (job, instance) shaftwatch_fresh == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.machine }} {{ $labels.signal }} gives no good reading. Run `shaftwatch check`."

      - alert: ModelFailed
        expr: shaftwatch_model_failed == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.machine }} is watched by its fixed limits alone. Run `shaftwatch status`."

      - alert: GatewayFault
        expr: shaftwatch_gateway_faults > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has a fault of its own, such as a full disk. Run `shaftwatch status`."

      # Without this rule, a dead gateway looks like a quiet plant.
      - alert: MonitoringLost
        expr: up{job="shaftwatch"} == 0 or shaftwatch_fresh == 0 or absent(up{job="shaftwatch"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Nothing is watching the machines on {{ $labels.instance }}. Check the gateway and its network."
