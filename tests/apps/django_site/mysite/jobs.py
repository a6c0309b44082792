from actorq import Retry
from actorq.django import App

app = App(retry=Retry(attempts=1), enqueue_timeout=600)  # A test would notice a commit that waits so long.
