collect_ignore = ["test_containers.py"]  # It needs a container engine. `make containers` runs it by name.
