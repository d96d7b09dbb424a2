"""Whatever befalls the kernel cache costs a program only a compile.

Usage: cache.py PROGRAM DEVICE [UNITTEST_OPTION...]

PROGRAM is one_kernel.cpp. Where the system allows it, the tests run in a mount namespace of their
own, so that they can put a small file system on a temporary folder.
"""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PROGRAM = Path(sys.argv[1]).resolve()
DEVICE = sys.argv[2]
IN_NAMESPACE = "IN_OWN_MOUNT_NAMESPACE"
SKIPPED_STATUS = 77
NOBODY = 65534
ODD = "a \"b\" 'c' $(touch marker) `touch marker`; * %s \\ é"

on_cpu = unittest.skipUnless(DEVICE == "cpu", "NVRTC needs no files and no other process")
with_mounts = unittest.skipUnless(IN_NAMESPACE in os.environ, "mount namespaces are not allowed")


def works(*command: str) -> bool:
    return bool(shutil.which(command[0])) and (
        subprocess.run(command, capture_output=True, check=False).returncode == 0
    )


class CacheTest(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.cache = self.scratch / "cache"
        self.wrapper: tuple[str, ...] = ()
        self.variables: dict[str, str | Path | None] = {}

    def start(self, comment: str = "", **options: object) -> subprocess.CompletedProcess[str]:
        variables = {**os.environ, "INGOT_DEVICE": DEVICE, "INGOT_CACHE_DIR": self.cache}
        variables["INGOT_TIER"] = "compiled"
        variables = {k: v for k, v in (variables | self.variables).items() if v is not None}
        command = (*self.wrapper, PROGRAM, comment)
        return subprocess.run(
            command, env=variables, cwd=self.scratch, capture_output=True, text=True, **options
        )

    def outcome(self, comment: str = "") -> str:
        result = self.start(comment, umask=0)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout.strip()

    def expect(self, *outcomes: str, comment: str = "") -> None:
        self.assertEqual(tuple(self.outcome(comment) for _ in outcomes), outcomes)

    def only_file(self) -> Path:
        (file,) = self.cache.iterdir()
        return file

    def mount(self, options: str) -> Path:
        disk = self.scratch / "disk"
        disk.mkdir()
        subprocess.run(("mount", "-t", "tmpfs", "-o", f"mode=700,{options}", "x", disk), check=True)
        self.addCleanup(subprocess.run, ("umount", disk), check=True)
        self.cache = disk / "cache"
        self.variables["TMPDIR"] = disk
        return disk


class Processes(CacheTest):
    def test_sixteen_share_an_empty_cache(self) -> None:
        self.cache = self.scratch / "no/such/folder"
        with ThreadPoolExecutor(16) as pool:
            outcomes = set(pool.map(self.outcome, [""] * 16))
        self.assertEqual(outcomes - {"cached"}, {"compiled"})
        self.assertEqual(self.only_file().suffix, ".kernel")
        self.expect("cached")

    def test_one_that_is_killed_as_it_writes_spoils_nothing(self) -> None:
        comment = "so long that the entry is the largest file " * 2500
        self.expect("compiled", comment=comment)
        most = self.only_file().stat().st_size - 100
        self.only_file().unlink()

        def die_before_the_end() -> None:
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))

        result = self.start(comment, preexec_fn=die_before_the_end)
        self.assertEqual(result.returncode, -signal.SIGXFSZ)
        draft = self.only_file()
        self.assertEqual((draft.suffix, draft.stat().st_size), (".draft", most))
        os.utime(draft, (0, 0))
        self.expect("compiled", "cached", comment=comment)
        self.assertFalse(draft.exists())


class Entries(CacheTest):
    def test_a_damaged_one_is_replaced(self) -> None:
        self.expect("compiled", "cached")
        entry = self.only_file()
        whole = entry.read_bytes()
        for damaged in (whole[: len(whole) // 2], whole.replace(b"\x7fELF\2", b"\x7fELF\1")):
            entry.write_bytes(damaged)
            self.expect("compiled", "cached")

    def test_a_link_is_not_followed_and_a_pipe_not_waited_for(self) -> None:
        self.expect("compiled")
        entry = self.only_file()
        elsewhere = entry.rename(self.scratch / "elsewhere")
        entry.symlink_to(elsewhere)
        self.expect("compiled")
        self.assertFalse(entry.is_symlink())
        entry.unlink()
        os.mkfifo(entry, 0o600)
        self.expect("compiled", "cached")


class Trust(CacheTest):
    def test_the_folder_is_private_whatever_the_umask(self) -> None:
        self.variables = {"INGOT_CACHE_DIR": None, "XDG_CACHE_HOME": None, "HOME": self.scratch}
        self.cache = self.scratch / ".cache/ingot"
        self.expect("compiled")
        paths = (self.cache.parent, self.cache, self.only_file())
        self.assertEqual([path.stat().st_mode & 0o777 for path in paths], [0o700, 0o700, 0o600])

        self.cache.chmod(0o1777)
        self.expect("compiled")
        self.cache.chmod(0o755)
        self.expect("cached")

    def test_another_users_folder_or_entry_is_not_run(self) -> None:
        self.expect("compiled")
        try:
            os.chown(self.only_file(), NOBODY, NOBODY)
        except OSError:
            self.skipTest("only root can give a file away")
        self.expect("compiled", "cached")
        os.chown(self.cache, NOBODY, NOBODY)
        self.expect("compiled")


class Folders(CacheTest):
    def test_with_no_home_nothing_is_kept(self) -> None:
        self.variables = {"INGOT_CACHE_DIR": None, "XDG_CACHE_HOME": None, "HOME": None}
        self.expect("compiled", "compiled")
        self.assertEqual(list(self.scratch.iterdir()), [])

    def test_one_without_write_permission_still_serves(self) -> None:
        if os.geteuid() == 0:
            self.wrapper = ("setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override")
            if not works(*self.wrapper, "true"):
                self.skipTest("root cannot give up its right to write anywhere")
        self.expect("compiled")
        self.cache.chmod(0o500)
        self.expect("cached")
        self.expect("compiled", comment="another")
        self.only_file()

    @with_mounts
    def test_a_noexec_disk_serves_and_so_does_a_read_only_one(self) -> None:
        disk = self.mount("noexec")
        self.expect("compiled", "cached")
        subprocess.run(("mount", "-o", "remount,bind,ro", disk), check=True)
        self.expect("cached")
        self.expect("compiled", comment="another")
        self.only_file()

    @with_mounts
    def test_a_full_disk_is_left_as_it_was(self) -> None:
        disk = self.mount("size=64k")
        (disk / "data").write_bytes(bytes(60 << 10))
        self.expect("compiled")
        self.assertEqual(set(disk.rglob("*")), {disk / "data", self.cache})
        (disk / "data").unlink()
        self.expect("compiled", "cached")


class Compilers(CacheTest):
    def watch_compiler(self, folder: Path) -> Path:
        """Has the compiler leave its parent, its folder and its arguments in the file returned."""
        log = self.scratch / "log"
        real = shutil.which(os.environ.get("INGOT_CXX") or "g++")
        watcher = folder / "c++"
        watcher.write_text(f"""#!{sys.executable}
import json, os, sys
with open({str(log)!r}, "w") as log:
    json.dump([os.readlink(f"/proc/{{os.getppid()}}/exe"), os.getcwd(), sys.argv[1:]], log)
os.execv({real!r}, [{real!r}, *sys.argv[1:]])""")
        watcher.chmod(0o700)
        self.variables["INGOT_CXX"] = watcher
        return log

    def test_no_shell_sees_a_path_or_the_users_text(self) -> None:
        odd = self.scratch / f"{ODD}\n"
        odd.mkdir(0o700)
        self.cache = odd / "cache"
        self.variables["TMPDIR"] = odd
        log = self.watch_compiler(odd)
        self.expect("compiled", "cached", comment=ODD)
        self.assertEqual(list(self.scratch.rglob("marker")), [])
        self.assertEqual(set(odd.iterdir()), {self.cache, odd / "c++"})
        if DEVICE == "cpu":
            parent, folder, arguments = json.loads(log.read_text())
            self.assertEqual((Path(parent), Path(folder).parent), (PROGRAM, odd.resolve()))
            self.assertNotIn("marker", " ".join(arguments))

    @on_cpu
    def test_nothing_is_built_where_others_could_swap_it(self) -> None:
        shared = self.scratch.resolve() / "shared"
        shared.mkdir()
        self.variables = {"TMPDIR": shared, "INGOT_CACHE_SIZE": "0"}
        log = self.watch_compiler(self.scratch)
        # Inside a user namespace, even /tmp seems to be another user's.
        is_tmp_better = Path("/tmp").stat().st_uid == 0
        for mode, is_used in ((0o1777, True), (0o777, not is_tmp_better)):
            shared.chmod(mode)
            self.expect("compiled")
            self.assertEqual(Path(json.loads(log.read_text())[1]).parent == shared, is_used)

    def test_a_missing_one_is_needed_only_for_a_new_kernel(self) -> None:
        self.expect("compiled")
        self.variables = {"PATH": self.scratch, "INGOT_CXX": None, "INGOT_NVRTC": self.cache / "no"}
        self.expect("cached")
        advice = r"apt install g\+\+" if DEVICE == "cpu" else r"libnvrtc\.so"
        self.assertRegex(self.outcome("another"), f"^CompileError: .*{advice}")


def main() -> None:
    unshare = ("unshare", "--mount", *(("--map-root-user",) if os.geteuid() != 0 else ()))
    if IN_NAMESPACE not in os.environ and works(*unshare, "true"):
        os.environ[IN_NAMESPACE] = "1"
        os.execvp("unshare", (*unshare, sys.executable, "-B", *sys.argv))
    if DEVICE != "cpu" and not works("nvidia-smi", "--list-gpus"):
        print("Skipped, since there is no GPU")
        sys.exit(SKIPPED_STATUS)
    unittest.main(argv=[sys.argv[0], *sys.argv[3:]])


if __name__ == "__main__":
    main()
