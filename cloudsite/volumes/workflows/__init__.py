"""The Block Storage service's background work. It runs in the control database, in its back end's lane."""

from cloudsite.volumes.workflows import backends, changing, creating, deleting
