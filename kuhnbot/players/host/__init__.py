"""What runs in a bot's process.

That may be a team's own Python: 3.8 or newer, with Pillow and without kuhnbot. So these files keep
to 3.8, import each other relatively, and import kuhnbot only once a strategy file has done so.
"""
