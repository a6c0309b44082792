"""The system's Chromium, for tests of the dashboard."""

from devkit.programs import debian_program

NAMES = ("chromium", "chromium-browser", "google-chrome")
# Left to itself it calls home at every start.
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def chromium() -> str:
    """Its path. As root on Debian, it is installed if need be."""
    return debian_program(NAMES, "chromium", "fonts-dejavu-core")
