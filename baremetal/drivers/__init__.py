"""The hardware drivers. They know no models: `store.drivers` picks a node's, and describes the node to it."""
