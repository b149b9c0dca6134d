"""What makes `celery -A cloudsite worker` a Cloudsite worker. Only a worker loads this package.

- `arguments`: Celery's command-line options, honoured or refused.
- `bootsteps`: join the fleet, and run the sweepers.
- `pool`: put each task on a thread of its database, class and lane.
- `control`, `revocations`: the remote control commands that concern operations.
"""
