apiVersion: apps/v1
kind: Deployment
metadata:
  name: with-a-standby
spec:
  replicas: 2
  template:
    spec:
      # A standby on its leader's node would be lost with it, so here spreading is a rule and not only a preference.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor # A lost node must not count as a place to spread to.
          labelSelector:
            matchLabels: {app.kubernetes.io/part-of: actorq}
          matchLabelKeys: [app.kubernetes.io/name, pod-template-hash]
