"""What differs between POSIX and Windows in running a command.

shell_command   a command with placeholders, as Popen takes it
Tree            a child that ends, with all its descendants, when it is told to or when its parent dies
KILLED          the exit statuses of a process that was ended from outside
DETACHED        the options of Popen for a child that outlives its parent's terminal
"""

import sys

if sys.platform == "win32":
    from bocli.runner.host.windows import DETACHED, KILLED, Tree, shell_command
else:
    from bocli.runner.host.posix import DETACHED, KILLED, Tree, shell_command

__all__ = ["DETACHED", "KILLED", "Tree", "shell_command"]
