import sys

import pytest

from sapwood.engines.errors import InputError
from sapwood.experiments.play.gtp_client import GtpClient, GtpRefusal

PROGRAM = r"""
import sys
print("a banner", flush=True)
for line in sys.stdin:
    word = line.strip()
    if word == "die":
        sys.exit("out of stones")
    if word != "sulk":
        print({"list": "= one\r\ntwo\r\n"}.get(word, "? unknown command\n"), flush=True)
"""


def start(**options):
    return GtpClient([sys.executable, "-S", "-c", PROGRAM], **options)


def test_answers_span_lines_and_a_refusal_leaves_the_program_usable():
    with start() as client:
        with pytest.raises(GtpRefusal, match="'dance': unknown command"):
            client.ask("dance")
        assert client.ask("list") == "one\ntwo"


def test_a_program_that_ends_is_reported_with_its_last_words():
    with start() as client:
        for command in ("die", "list"):
            with pytest.raises(InputError, match=r"ended without answering.*out of stones"):
                client.ask(command)


def test_a_silent_program_is_given_up_on():
    with start(patience=0.05) as client, pytest.raises(InputError, match="did not answer"):
        client.ask("sulk")


@pytest.mark.parametrize("command", ["", "/no/such/engine --mode gtp", "engine 'unclosed"])
def test_a_command_that_cannot_start_is_an_input_error(command):
    with pytest.raises(InputError, match="Cannot start"):
        GtpClient(command)
