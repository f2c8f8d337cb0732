"""Who holds a lock, spelt as a file's name."""

import getpass
import os
import re
import socket
from contextlib import suppress
from dataclasses import dataclass


@dataclass(frozen=True)
class Holder:
    user: str
    host: str
    namespace: str  # of process ids: containers can share a host's name, and still not see each other's processes
    pid: int
    token: str  # new for each lock that is taken

    @classmethod
    def this_process(cls) -> "Holder":
        user, namespace = "someone", ""
        with suppress(KeyError, OSError, ImportError):  # a container's user may have no name
            user = getpass.getuser()
        with suppress(OSError):
            namespace = str(os.stat("/proc/self/ns/pid").st_ino)
        user, host = (re.sub(r"[^A-Za-z0-9._-]", "_", name)[:64] for name in (user, socket.gethostname()))
        return cls(user, host, namespace, os.getpid(), os.urandom(6).hex())

    @classmethod
    def named(cls, name: str) -> "Holder | None":
        found = re.fullmatch(r"(.*)@(.*)\+(\d*)\+(\d{1,9})\+(\w+)", name)
        return cls(found[1], found[2], found[3], int(found[4]), found[5]) if found else None

    @property
    def name(self) -> str:
        return f"{self.user}@{self.host}+{self.namespace}+{self.pid}+{self.token}"

    def __str__(self) -> str:
        return f"{self.user} on {self.host} (process {self.pid})"

    def is_seen_dead_by(self, witness: "Holder") -> bool:
        """Only the same user on the same host can tell: clusters often hide other users' processes."""
        if (self.user, self.host, self.namespace) != (witness.user, witness.host, witness.namespace):
            return False
        import psutil

        try:
            return psutil.Process(self.pid).status() == psutil.STATUS_ZOMBIE
        except psutil.Error as error:
            return isinstance(error, psutil.NoSuchProcess)
