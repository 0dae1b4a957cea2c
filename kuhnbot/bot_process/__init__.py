"""The code that runs inside a bot's process.

That process may be a team's own Python, which is 3.8 or newer and has Pillow, but not kuhnbot. So
these files keep to Python 3.8, import each other relatively, and import kuhnbot only for a strategy
file, which has already imported it.
"""
