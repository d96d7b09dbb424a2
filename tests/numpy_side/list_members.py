"""Prints the name and size of each member of a Zip archive, whose CRCs must be right."""

import sys
import zipfile

with zipfile.ZipFile(sys.argv[1]) as archive:
    assert archive.testzip() is None
    for member in archive.infolist():
        print(member.filename, member.file_size)
