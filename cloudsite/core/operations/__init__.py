"""The durable-work engine. All slow work is a row first, in the database whose change starts it.

- `workflow`: how to write a kind of work. Start here.
- `actions`: start, wake and cancel it.
- `oversight`, `api`: what an operator sees of it, and may retry or cancel.
- `execution`: one worker's hold on one row. The reasoning about leases and epochs is there.
- `runner`, `shift`, `doorbell`, `broker`: how rows find workers.
"""
