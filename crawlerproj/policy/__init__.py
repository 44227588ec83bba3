"""Rules with no I/O: what is in scope, what is a trap, robots.txt, delays, and the health of hosts."""
