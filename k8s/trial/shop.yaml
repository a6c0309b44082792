# The shop's customers.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: shop}
  template:
    metadata:
      labels: {app.kubernetes.io/name: shop}
    spec:
      terminationGracePeriodSeconds: 40
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: await-database # The shop creates its tables as it starts.
          image: postgres:17
          command: [sh, -c, "until pg_isready --host postgres --username actorq; do sleep 1; done"]
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      containers:
        - name: main
          image: app
          command: [python, -m, services.shop.traffic, steady]
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: app}
          env:
            - name: ACTORQ_URL
              valueFrom:
                secretKeyRef: {name: actorq, key: broker-url}
            - {name: ACTORQ_OUTBOX_DATABASE, value: $(SHOP_DATABASE)}
          readinessProbe:
            exec: {command: [actorq, outbox, status]}
            periodSeconds: 30
            timeoutSeconds: 20
          resources:
            requests: {cpu: 50m, memory: 192Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
