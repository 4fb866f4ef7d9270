"""The kinds of Python process that ksweep starts."""

import importlib
import json
import signal
import socket
import sys

from .fork_server import SOCKET, forked_arguments


def answer_questions() -> None:
    """Each line names a module of this package, whose `answer` takes the line's other keys."""
    with socket.socket(fileno=SOCKET).makefile("rw", encoding="utf-8", errors="replace") as lines:
        for line in lines:
            question = json.loads(line)
            module = importlib.import_module("." + question.pop("ask"), __package__)
            print(json.dumps(module.answer(**question), ensure_ascii=False), file=lines, flush=True)


def main() -> None:
    arguments = sys.argv[1:]
    # A user's script may parse its command line when it is imported.
    del sys.argv[1:]
    if arguments == ["fork"]:
        arguments = forked_arguments()
    if not arguments:
        return answer_questions()
    # A scheduler signals every process of a job, and no variant should be blamed for that.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    from .worker import serve

    serve(arguments[0] == "cuda", arguments[1:])
