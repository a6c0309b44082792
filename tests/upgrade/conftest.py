collect_ignore_glob = ["test_*.py"]  # They need the repository's history. `make upgrade` runs them by name.
