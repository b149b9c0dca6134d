"""The only code here that changes a database, and the reads that the steps share. Nothing here authorises."""
