"""The examples in the last release's docs, run on today's code after the changelog's upgrade steps."""

import pytest

from tests import test_docs
from tests.upgrade import released

# By page: a piece of an example, and what an upgrade step makes of it.
UPGRADE_STEPS = {
    "django.md": (
        '":memory:"}})\n',
        '":memory:"}}, INSTALLED_APPS=["actorq.django"])\n'
        "import django.core.management\n"
        "django.setup()\n"
        'django.core.management.call_command("migrate", verbosity=0)\n',
    )
}


@pytest.mark.parametrize("page", test_docs.pages_with_examples(released.source()), ids=lambda page: page.name)
def test_the_examples_still_print_what_the_page_showed(page, fleet, tmp_path):
    if step := UPGRADE_STEPS.get(page.name):
        upgraded, page = page.read_text().replace(*step), tmp_path / page.name
        page.write_text(upgraded)
    test_docs.check_examples(page, fleet)
