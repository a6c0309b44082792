apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-process
spec:
  template:
    spec:
      # Each counts the pods of one workload and one version, so that a rollout ends as spread as it began.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway # Otherwise one full node would hold a pool to one pod on each of the others.
          labelSelector:
            matchLabels: {app.kubernetes.io/part-of: actorq}
          matchLabelKeys: [app.kubernetes.io/name, pod-template-hash]
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/part-of: actorq}
          matchLabelKeys: [app.kubernetes.io/name, pod-template-hash]
