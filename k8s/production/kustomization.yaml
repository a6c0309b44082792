# Needs a RabbitMQ cluster, PostgreSQL, KEDA, and the secrets `actorq` and `app`. See docs/running/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: actorq # The URLs in scaling.yaml repeat it.

resources:
  - ../base
  - budgets.yaml
  - scaling.yaml

images:
  - {name: actorq, newName: actorq, newTag: 0.2.0}
  - {name: app, newName: shop, newTag: 0.2.0}

configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - APP=services.shop.app:app

patches:
  - path: spreading.yaml
    target: {kind: Deployment}
  # The workers' replicas are KEDA's to set.
  - path: standby.yaml
    target: {kind: Deployment, labelSelector: "app.kubernetes.io/component in (actor, dashboard)"}
  # The first actor to fill a core. See docs/running/sizing.md.
  - path: dispatcher.yaml
