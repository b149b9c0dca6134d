"""The only code that writes bare metal's rows, and the reads that workflows need. Nothing here authorises."""
