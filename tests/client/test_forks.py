"""A fork just as a process makes its first enqueue, as under `gunicorn --preload`. It must not land in an import."""

import subprocess
import sys

WATCH_IMPORTS = """
import os, sys, threading, time
from actorq import SyncClient

class Watcher:
    def find_spec(self, name, path=None, target=None):
        on_import(name)

client = SyncClient()
"""
IN_THE_BACKGROUND = """
client.transport()
on_import = lambda name: threading.current_thread() is threading.main_thread() or print("imported", name)
sys.meta_path.insert(0, Watcher())
for number in range(25):
    client.put("default", number)
client.close()
"""
BESIDE_ANOTHER_THREAD = """
importing = threading.Event()
on_import = lambda name: name == "aio_pika" and importing.set()
sys.meta_path.insert(0, Watcher())
threading.Thread(target=client.transport).start()
importing.wait()
if os.fork() == 0:
    import signal
    signal.alarm(60)
    client.put("default", 1)
    os._exit(0)
print(os.wait()[1])
"""


def output_of(fleet, script):
    command = [sys.executable, "-c", WATCH_IMPORTS + script]
    return subprocess.check_output(command, env=fleet.environment, text=True, timeout=120)


def test_the_clients_thread_imports_nothing_once_its_caller_goes_on(fleet):
    assert output_of(fleet, IN_THE_BACKGROUND) == ""


def test_a_child_can_enqueue_though_another_thread_was_making_the_first_enqueue_at_the_fork(fleet):
    assert output_of(fleet, BESIDE_ANOTHER_THREAD) == "0\n"
