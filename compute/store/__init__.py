"""The only code that writes compute's rows, and the reads that need no caller. Nothing here authorises."""
