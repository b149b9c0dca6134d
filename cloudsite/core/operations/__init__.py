"""The durable-work engine. All slow work is a row first, in the database whose change starts it.

What apps use:

- `workflow`: how to write a kind of work. Start here.
- `task`: the Celery task that runs a kind, for the app's `tasks.py`.
- `actions`: start, wake, cancel, and run now.
- `oversight`, `api`: what an operator sees of it, and may retry or cancel.

How it runs:

- `execution`: one worker's hold on one row. The reasoning about leases and epochs is there.
- `outbox`, `broker`: the message that announces a row, and the Celery application.
- `runner`: a worker, with a `dispatcher` of threads and a `sweeper` for each database.
- `worker`: the pool, bootsteps and control commands that put a runner inside a Celery worker.
"""
