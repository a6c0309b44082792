"""Worker pools: a supervisor, and the processes that run attempts.

One job passes through these files, with its states in capitals:

1. `io.py` turns the delivery into an event.
2. `core/ready.py` keeps the job QUEUED until its queue is next and a slot is free.
3. `core/start_checks.py` decides whether it may start. It is LEASING while it asks the dispatcher, AWAITING_PERMIT
   while it asks the coordinator, and STARTABLE while it waits for the loop or a thread. Then it is checked again.
4. `run/slots.py` has it RUNNING on the loop, in a thread or in a child process. `run/runner.py`, which sees only its
   immutable `Start`, calls the middleware, the task and the callbacks.
5. If `core/running.py` says that it must stop, it is STOPPING, and `run/interrupt.py` interrupts it.
6. `run/verdicts.py` makes its verdict, and `core/reports.py` has it REPORTING until `settle.py` has sent and acked it.

The jobs' loop, their threads and the broker's thread all call `core/machine.py`, under one lock.
"""
