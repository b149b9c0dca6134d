"""The audit compares the cloud's databases with each other and with its hypervisors, and repairs them.

report = queries.report.audit(caller)                   # Reads only. Each finding says what its repair is.
outcomes = actions.repairs.repair(caller, [each.id for each in report.repairable])
"""
