"""The inside of an API process: `worker` talks to clients, and `fair_queue` says whose request runs next."""
