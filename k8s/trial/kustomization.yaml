# The sample shop with a broker and a database of its own. Its passwords are public, and nothing has a standby.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: actorq-trial

resources:
  - ../base
  - rabbitmq.yaml
  - postgres.yaml
  - shop.yaml

images:
  - {name: actorq, newTag: 0.2.0}
  - {name: app, newName: shop, newTag: 0.2.0}

configMapGenerator:
  - name: rabbitmq
    files: [rabbitmq.conf]

secretGenerator:
  - name: actorq
    literals:
      - broker-url=amqp://actorq:trial@rabbitmq:5672/
      - store-url=postgresql://actorq:trial@postgres:5432/actorq
      - dashboard-user=admin
      - dashboard-password=trial
  - name: app
    literals:
      - SHOP_DATABASE=postgresql+psycopg://actorq:trial@postgres:5432/actorq
  - name: servers
    literals:
      - password=trial
