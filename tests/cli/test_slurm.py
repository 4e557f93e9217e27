"""The job scripts, on a real Slurm cluster of two nodes that share this host."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from harness import BIN, MPI_SETTINGS, ROOT, CommandTest, flipped

SCRIPTS = ROOT / "scripts/slurm"
PROGRAMS = ("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare", "nsenter")
PATIENCE_SECONDS = 300
AWKWARD_NAME = """al ice's "key" $(touch ran); `touch ran` *"""
# On a busy host, Open MPI 4.1's TCP transport now and then calls a null pointer inside MPI_Init, with this trace.
CRASH_IN_MPI_INIT = r"Failing at address: \(nil\)\n.*\[ 0\].*\n.*End of error message"
SMALL_KEY = "--size 4KiB --prime-bits 512 --seed-file seed".split()


def cannot_start(reason):
    if os.environ.get("PQRSA_REQUIRE_SLURM") == "1":
        return RuntimeError(f"Slurm is required, and cannot start: {reason}")
    return unittest.SkipTest(f"Slurm cannot start: {reason}")


class SlurmTest(CommandTest):
    @classmethod
    def setUpClass(cls):
        missing = [program for program in PROGRAMS if not shutil.which(program)]
        if missing or os.geteuid() != 0:
            raise cannot_start(f"there is no {missing[0]}" if missing else "it needs root")
        folder = Path(tempfile.mkdtemp(prefix="pqrsa-slurm-"))
        cls.addClassCleanup(shutil.rmtree, folder)
        folder.chmod(0o755)  # munged insists that everyone can reach its socket.
        # The tests may themselves be running in a job, on a cluster that they must leave alone.
        outside = {k: v for k, v in os.environ.items() if not re.match("S(LURM|BATCH|RUN|QUEUE|CANCEL)_", k)}
        cluster = subprocess.Popen(
            [Path(__file__).with_name("slurm_cluster.sh"), folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=outside,
            text=True,
        )
        if cluster.stdout.readline() != "ready\n":
            raise cannot_start(cluster.communicate()[1])
        cls.addClassCleanup(cluster.communicate)
        cls.enter = ["nsenter", f"--target={cluster.pid}", "--net"]
        cls.environment = {
            **outside,
            **MPI_SETTINGS,
            "OMPI_MCA_btl": "self,tcp",
            "OMPI_MCA_btl_tcp_if_include": "127.0.0.1/32",
            "SLURM_CONF": str(folder / "slurm.conf"),
            "PQRSA": str(BIN / "pqrsa"),
        }

    def setUp(self):
        super().setUp()
        self.write("log", b"")
        self.hurried = set()

    def slurm(self, *words, **environment):
        return subprocess.check_output(
            [*self.enter, *words], cwd=self.folder, env=self.environment | environment, text=True
        ).strip()

    def submit(self, script, *words, request=(), **environment):
        site = ["--nodes=2", "--cpus-per-task=1", "--output=log", *request]
        job = self.slurm("sbatch", "--parsable", *site, SCRIPTS / script, *words, **environment)
        self.addCleanup(self.slurm, "scancel", "--quiet", job)
        return job

    def log(self):
        return self.read("log").decode()

    def fields(self, job):
        return dict(re.findall(r"(\w+)=(\S*)", self.slurm("scontrol", "show", "job", job)))

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                self.fail(f"waited in vain; the log is:\n{self.log()}")
            time.sleep(0.1)

    def reaches(self, job, *states):
        """Cuts the two minutes for which Slurm holds a requeued job. With none, its nodes may refuse it."""
        fields = self.fields(job)
        run = (job, fields["Restarts"])
        if (fields["JobState"], fields["Reason"]) == ("PENDING", "BeginTime") and run not in self.hurried:
            self.hurried.add(run)
            self.slurm("scontrol", "update", f"JobId={job}", "StartTime=now+2")
        return fields["JobState"] in states

    def ends(self, job, status, restarts=0):
        self.until(lambda: self.reaches(job, "COMPLETED", "FAILED"))
        fields = self.fields(job)
        restarts += len(re.findall(CRASH_IN_MPI_INIT, self.log()))
        self.assertEqual((fields["ExitCode"], int(fields["Restarts"])), (f"{status}:0", restarts), self.log())

    def await_keygen(self, job, runs):
        self.until(lambda: self.reaches(job, "COMPLETED", "FAILED") or self.log().count("making a") == runs)
        self.assertTrue(self.reaches(job, "RUNNING"), self.log())

    def snapshot(self):
        return {path: path.stat().st_mtime_ns for path in self.folder.rglob("*") if path.name != "log"}

    def changes_nothing(self, *submission):
        before = self.snapshot()
        self.ends(self.submit(*submission), 0)
        self.assertEqual(self.snapshot(), before)

    def submit_array(self, script, *words, **environment):
        """Returns the array and the final job."""
        log = {"SBATCH_OUTPUT": "log", "PQRSA_SLURM_FAILURES": "1000"}
        text = re.sub(r"(?m)^(#SBATCH --cpus-per-task)=.*", r"\1=1", Path(script).read_text())
        self.write("array", text.encode())
        self.addCleanup(self.slurm, "scancel", "--quiet", "--partition=all")
        return re.findall(r"\d+", self.slurm("bash", "array", *words, **log, **environment))


class Slurm(SlurmTest):
    def test_a_planned_array_and_its_final_job(self):
        plan = ["plan", *SMALL_KEY, "--sbatch", "--array", "3", "--threads", "1", "-o", AWKWARD_NAME]
        self.write("planned", self.pqrsa(plan))
        _, final = self.submit_array(self.folder / "planned")
        self.ends(final, 0)
        self.assertEqual(sorted(re.findall(r"share (\d) of 3 is done", self.log())), ["0", "1", "2"])
        self.pqrsa(["keygen", *SMALL_KEY, "-o", "alone"])
        self.assertEqual(self.read(f"{AWKWARD_NAME}.key"), self.read("alone.key"))

    def test_an_array_asks_for_what_its_submitter_was_given(self):
        self.write(
            "echo",
            b'#!/bin/sh\nmkdir -p k.work\necho "ran $1 for $(squeue -h -j "$SLURM_JOB_ID" -o %l | uniq) with $*"\n',
        )
        (self.folder / "echo").chmod(0o755)
        self.addCleanup(self.slurm, "scancel", "--quiet", "--partition=all")
        request = ["--nodes=1", "--gpus-per-task=1", "--time=2:00:00"]
        self.submit("array.sbatch", "k", "2", request=request, PQRSA="./echo", SBATCH_OUTPUT="log")
        self.until(lambda: self.log().count("--backend cuda") == 4)
        self.assertEqual(len(re.findall("ran join for 2:00:00 .*--backend cuda", self.log())), 2)

    def test_status_1_from_srun_alone_is_requeued(self):
        """That is how srun reports a kill for lack of memory."""
        self.write(
            "starved", f'#!/bin/sh\n[ "$SLURM_RESTART_COUNT" ] && exec "{BIN}/pqrsa" "$@"\nexit 1\n'.encode()
        )
        (self.folder / "starved").chmod(0o755)
        self.ends(self.submit("keygen.sbatch", "alice", *SMALL_KEY, PQRSA="./starved"), 0, restarts=1)

    def test_keygen_outlives_a_signal_and_a_killed_rank(self):
        options = "--size 64KiB --prime-bits 2048 --threads 1 --seed-file seed".split()
        self.pqrsa(["keygen", *options, "-o", "alone"])
        job = self.submit("keygen.sbatch", AWKWARD_NAME, *options, SLURM_WAIT="5")

        self.await_keygen(job, runs=1)
        self.slurm("scancel", "--signal=USR1", job)
        self.await_keygen(job, runs=2)
        holder = re.match(rb"process (\d+)", self.read(f"{AWKWARD_NAME}.work/lock"))
        os.kill(int(holder[1]), signal.SIGKILL)
        self.ends(job, 0, restarts=2)

        self.assertRegex(self.log(), r"(?s)stopped early.*resuming from.*failure 1 of.*resuming from")
        for suffix in (".key", ".pub"):
            self.assertEqual(self.read(AWKWARD_NAME + suffix), self.read("alone" + suffix))
        keys = {name + suffix for name in (AWKWARD_NAME, "alone") for suffix in (".key", ".pub")}
        self.assertEqual(set(os.listdir(self.folder)), keys | {"seed", "log"})
        self.changes_nothing("keygen.sbatch", AWKWARD_NAME, *options)

    def test_a_cancelled_job_saves_and_stays_cancelled(self):
        job = self.submit("keygen.sbatch", "alice", *"--size 16MiB --prime-bits 512 --threads 1".split())
        self.await_keygen(job, runs=1)
        self.slurm("scancel", job)
        self.until(lambda: self.reaches(job, "CANCELLED"))
        self.assertEqual(self.fields(job)["Restarts"], "0")
        self.assertIn("stopped early", self.log())

    def test_keygen_clears_a_work_directory_left_beside_its_key(self):
        self.pqrsa(["keygen", *SMALL_KEY, "-o", "alice"])
        (self.folder / "alice.work").mkdir(mode=0o700)
        (self.folder / "alice.work/lock").touch(mode=0o600)
        self.ends(self.submit("keygen.sbatch", "alice", *SMALL_KEY), 0)
        self.assertFalse((self.folder / "alice.work").exists(), self.log())
        self.ends(self.submit("keygen.sbatch", "alice", "--size", "1TiB"), 2)

    def test_decryption(self):
        message = self.random.randbytes(10000)
        self.pqrsa(["keygen", *SMALL_KEY, "-o", "alice"])
        self.write("letter.pq", self.pqrsa("encrypt --key alice.pub", stdin=message))
        submission = ("decrypt.sbatch", "alice.key", "letter.pq", AWKWARD_NAME)
        self.ends(self.submit(*submission), 0)
        self.assertEqual(self.read(AWKWARD_NAME), message)
        self.changes_nothing(*submission)
        self.write("other.pq", self.pqrsa("encrypt --key alice.pub", stdin=flipped(message, -1)))
        self.ends(self.submit("decrypt.sbatch", "alice.key", "other.pq", AWKWARD_NAME), 2)
        self.assertEqual(self.read(AWKWARD_NAME), message)

        self.write("damaged.pq", flipped(self.read("letter.pq"), -1))
        self.ends(self.submit("decrypt.sbatch", "alice.key", "damaged.pq", "damaged"), 1)
        self.ends(self.submit("decrypt.sbatch", "alice.key", "letter.pq", "seed"), 2)

    def test_an_audit_that_factors_keys_is_not_requeued(self):
        self.write("moduli", b"8F\nBB\n143\n")
        self.ends(self.submit("audit.sbatch", AWKWARD_NAME, "moduli"), 1)
        self.assertEqual(self.read(AWKWARD_NAME).count(b"factored"), 3)

    def test_a_lasting_failure_is_not_retried_forever(self):
        self.write("failing", b"#!/bin/sh\nexit 3\n")
        (self.folder / "failing").chmod(0o755)
        job = self.submit("keygen.sbatch", "alice", PQRSA="./failing", PQRSA_SLURM_FAILURES="2")
        self.ends(job, 3, restarts=1)

    def test_a_job_with_gpus_does_not_fall_back_to_the_cpu(self):
        self.write("blind", f'#!/bin/sh\nCUDA_VISIBLE_DEVICES= exec "{BIN}/pqrsa" "$@"\n'.encode())
        (self.folder / "blind").chmod(0o755)
        settings = {"request": ["--gres=gpu:1"], "PQRSA": "./blind", "PQRSA_SLURM_FAILURES": "1"}
        self.ends(self.submit("keygen.sbatch", "alice", *SMALL_KEY, **settings), 3)
        self.assertIn("no usable GPU", self.log())
        self.ends(self.submit("keygen.sbatch", "alice", *SMALL_KEY, "--backend", "cpu", **settings), 0)
        self.assertTrue((self.folder / "alice.key").exists())

    def test_a_planned_job_follows_the_gpus_that_it_gets(self):
        self.write("echo", b'#!/bin/sh\necho "ran with $*"\n')
        (self.folder / "echo").chmod(0o755)
        for planned, request, backend in (
            ("--gpus 1", [], ["cuda"]),
            ("--gpus 1", ["--gpus-per-task=0"], []),
            ("", ["--gpus=2"], ["cuda"]),
            ("--gpus 1 --backend cpu", [], ["cpu"]),
        ):
            with self.subTest(planned=planned, request=request):
                script = self.pqrsa(f"plan --size 1MiB --ranks 2 --sbatch -o alice {planned}")
                self.write("job", re.sub(rb"(?m)^pqrsa=.*", b"pqrsa=./echo", script))
                self.write("log", b"")
                self.ends(self.submit(self.folder / "job", request=request), 0)
                runs = re.findall("ran with keygen .*", self.log())
                self.assertEqual([re.findall(r"--backend[= ](\w+)", run) for run in runs], [backend] * 2)


class Scripts(unittest.TestCase):
    def test_their_common_part_is_the_same(self):
        tails = {path.name: path.read_text().split("# From here on")[1] for path in SCRIPTS.iterdir()}
        self.assertEqual((len(tails), len(set(tails.values()))), (4, 1))
