"""Leagues and knock-outs.

What is left to play, who is still in and the standings are functions of a contest's plan and its
stored results, with no I/O. The organisers, the pages, the downloads and the log all ask them.
"""
