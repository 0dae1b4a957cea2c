"""Run `python -m kuhnbot`."""

import os
import sys

if __name__ == "__main__":
    # Python looks in the working folder first, where a student's own token.py or random.py would
    # take the place of the module that kuhnbot needs.
    if sys.path[0] == os.getcwd():
        sys.path.append(sys.path.pop(0))
    from kuhnbot.cli.start import start

    start()
