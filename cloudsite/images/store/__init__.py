"""The only code that writes image rows, and the reads that need no caller. Nothing here authorises."""
