"""The command line. Only this package prints, reads settings from the environment, or exits.

A command imports what is slow inside its function, so that `--help` stays quick.
"""

FAILED, WRONG_INPUT, INTERRUPTED = 1, 2, 130
