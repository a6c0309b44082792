from django.apps import AppConfig


class ActorqConfig(AppConfig):
    name = "actorq.django"
    label = "actorq"
    verbose_name = "actorq"
    default_auto_field = "django.db.models.BigAutoField"
