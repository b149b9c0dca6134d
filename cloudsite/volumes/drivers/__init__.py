"""Storage drivers. `protocol` says what one does, and `store.backends` gives a back end's."""
