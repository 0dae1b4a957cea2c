"""The commands' `--help` lists each option once, and its examples use options that exist."""

import re

import pytest

from kuhnbot.cli.main import main

FLAG = r"--[a-z-]+"


@pytest.mark.parametrize("name", ["play", "arena", "serve"])
def test_each_option_is_listed_once(kuhnbot, name):
    listed = re.findall(rf"^  ({FLAG})", kuhnbot(name, "--help").out, re.MULTILINE)
    flags = [option.opts[0] for option in main.commands[name].params]
    assert sorted(listed) == sorted(flag for flag in flags if flag.startswith("--"))


@pytest.mark.parametrize(
    ("name", "heading", "flag"),
    [("play", "On a server", "--token"), ("arena", "When to stop", "--precision")],
)
def test_options_stand_under_their_heading(kuhnbot, name, heading, flag):
    assert f"\n{heading}:\n  {flag} " in kuhnbot(name, "--help").out


@pytest.mark.parametrize("name", main.commands)
def test_the_help_gives_an_example(kuhnbot, name):
    examples = re.findall(rf"^ +kuhnbot {name} .*", kuhnbot(name, "--help").out, re.MULTILINE)
    assert examples
    known = {flag for option in main.commands[name].params for flag in option.opts}
    assert set(re.findall(FLAG, " ".join(examples))) <= known
