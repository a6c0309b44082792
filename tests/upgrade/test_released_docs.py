"""The examples in the last release's docs, run on today's code."""

import pytest

from tests import test_docs
from tests.upgrade import released


@pytest.mark.parametrize("page", test_docs.pages_with_examples(released.source()), ids=lambda page: page.name)
def test_the_examples_still_print_what_the_page_showed(page, fleet):
    test_docs.check_examples(page, fleet)
