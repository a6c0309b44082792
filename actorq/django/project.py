"""The project's app, under a name that a worker or a test can import."""

from actorq.django.app import project_app

app = project_app()
