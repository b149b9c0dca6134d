"""The only code that writes the Block Storage service's rows. Each write joins the caller's transaction.

Locks are taken in this order: a project's quota, volumes by id, snapshots, then a type or a back end.
"""
