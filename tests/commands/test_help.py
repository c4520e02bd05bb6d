"""Each command's --help ends with examples, which the command accepts."""

import shlex

import pytest

from specsense_cli.help_examples import EXAMPLES
from specsense_cli.main import COMMANDS, _parse


@pytest.mark.parametrize("command", COMMANDS)
def test_help_ends_with_examples_that_parse(command, capsys):
    with pytest.raises(SystemExit) as stopped:
        _parse([command, "--help"])
    assert stopped.value.code == 0 and EXAMPLES[command]
    for line in capsys.readouterr().out.splitlines()[-len(EXAMPLES[command]) :]:
        program, *arguments = shlex.split(line)
        assert program == "specsense" and _parse(arguments).command == command
