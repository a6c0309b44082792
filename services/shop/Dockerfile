# An app's image: actorq's, and the app's code. From the repository's root:
#   docker build --tag shop:0.2.0 --file services/shop/Dockerfile .
FROM actorq:0.2.0
# Only for the shop's JavaScript task.
COPY --from=node:22-bookworm-slim /usr/local/bin/node /usr/local/bin/node
COPY services/__init__.py /app/services/
COPY services/shop /app/services/shop
CMD ["worker", "services.shop.app:app"]
