import os

INSTALLED_APPS = ["actorq.django", "shop"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
DATABASES["other"] = {"ENGINE": "django.db.backends.sqlite3", "NAME": os.environ.get("SHOP_OTHER_DATABASE", ":memory:")}
if port := os.environ.get("SHOP_DATABASE_PORT"):
    DATABASES["default"] = {
        "ENGINE": "django.db.backends.postgresql",
        "HOST": "127.0.0.1",
        "PORT": port,
        "USER": "postgres",
        "NAME": "postgres",
        "CONN_MAX_AGE": None,
    }
