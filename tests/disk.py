"""A small file system that a test can fill."""

import errno
import shutil


class Disk:
    def __init__(self, folder):
        self.folder = folder
        self.filler = folder / "filler"

    def fill(self):
        with open(self.filler, "ab", buffering=0) as filler:
            try:
                while True:
                    filler.write(bytes(1 << 20))
            except OSError as error:
                assert error.errno == errno.ENOSPC

    def fill_all_but(self, size):
        self.filler.write_bytes(bytes(shutil.disk_usage(self.folder).free - size))

    def free(self):
        self.filler.unlink(missing_ok=True)

    def is_full(self):
        return self.filler.exists()
