"""Runs the CLI as a script would, or as a person at a terminal."""

import fcntl
import json
import os
import pty
import re
import select
import struct
import subprocess
import termios

from support import CLI, cli


def rows(sql, *flags):
    return [json.loads(line) for line in cli("query", "--json", sql, *flags).stdout.splitlines()]


def failure(*arguments, status, stdin=""):
    """Return the error that a command prints under --json, which must be all that it prints."""
    done = cli(*arguments, "--json", status=status, stdin=stdin)
    error = json.loads(done.stderr)
    assert (done.stdout, error["exit_code"]) == ("", status)
    return error


class Terminal:
    """The shell on a pseudo-terminal."""

    def __init__(self, *arguments, home):
        self.fd, child = pty.openpty()
        fcntl.ioctl(child, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 200, 0, 0))
        self.first_mode = termios.tcgetattr(self.fd)
        self.process = subprocess.Popen(
            [CLI, "shell", *arguments],
            stdin=child,
            stdout=child,
            stderr=child,
            env={"HOME": str(home), "TERM": "xterm"},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        self.child = child
        self.unread = b""
        self.prompted()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.child)
        os.close(self.fd)

    def type(self, keys):
        os.write(self.fd, keys.encode())

    def expect(self, pattern):
        """Return what is printed up to the end of a match."""
        while not (match := re.search(pattern.encode(), self.unread, re.DOTALL)):
            assert select.select([self.fd], [], [], 60)[0], f"no {pattern} in {self.unread}"
            self.unread += os.read(self.fd, 65536)
        seen, self.unread = self.unread[: match.end()], self.unread[match.end() :]
        return seen.decode()

    def takes_signals(self):
        return bool(termios.tcgetattr(self.fd)[3] & termios.ISIG)

    def prompted(self):
        """Wait for a fresh prompt, and until the editor takes Ctrl-C as a key."""
        seen = self.expect(r"\n(ursus|  \.\.\.)> ")
        while self.takes_signals():
            select.select([], [], [], 0.01)
        return seen

    def enter(self, keys):
        self.type(keys + "\r")
        return self.prompted()

    def leave(self):
        self.type("\x04")
        return self.process.wait(60)
