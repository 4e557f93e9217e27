"""A job is called done only if its output is the result of this command on these inputs."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import unittest

import work_reference
from harness import ROOT, CommandTest, flipped, lines, works

ONE_STEP = "--checkpoint-every 0 --max-time 0"
KEYGEN = "keygen --size 1KiB --prime-bits 512"
ATTRIBUTE = "user.pqrsa.job"


def has_attributes():
    with tempfile.NamedTemporaryFile() as file:
        try:
            os.setxattr(file.name, ATTRIBUTE, b"")
        except OSError:
            return False
    return True


needs_attributes = unittest.skipUnless(has_attributes(), "the temporary folder has no extended attributes")
needs_strace = unittest.skipUnless(works("strace", "-o", "/dev/null", "true"), "strace cannot run")


class DoneTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.copy_samples()
        self.write("m", b"one\n")
        self.write("pw", b"secret\n")

    def stops(self, words):
        result = self.attempt(f"{words} {ONE_STEP}")
        self.assertEqual(result.returncode, 75, (words, result.stderr))

    def encrypt(self, name, message, options=""):
        self.write(name, self.pqrsa(f"encrypt --key v1.pub {options}", stdin=message))


@needs_strace
class Identity(DoneTest):
    # The options that name files, or that change how a result is reached and not what it is.
    NEUTRAL = """--help --output --force --accept-existing --method --crt --blinding --cache --timings --json
        --experimental --raw --key --signature --state --secret --weights --files-from --seed-file --protect
        --passphrase-file --new-passphrase-file --prepare --levels --quotient --remainder""".split()
    # Commands that save no work: they are too short, write nothing, or keep no work directory.
    UNSAVED = ("key export", "key import", "key check", "rsa verify", "dsa verify", "paillier verify")
    UNSAVED += ("paillier sign", "bench", "join")
    RSA = "--key rsa/private.pem --lines text m"
    PAILLIER = "--key paillier/standard.key"
    JOBS = {
        "keygen": "--size 1KiB --prime-bits 512",
        "encrypt": "--key v1.pub m",
        "decrypt": "--key v1.key v1.ciphertext",
        "sign": "--key v1.key m",
        "verify": "--key v1.pub --format nist m.sm",
        "primes": "--bits 512 --count 50",
        "math isprime": "number",
        "math powmod": "powers",
        "math gf2-pow": "powers",
        "math convert": "--from raw --to dec --raw v1.ciphertext",
        "math product": "--bits 8 m",
        "math remainders": "--bits 8 m m",
        "rsa keygen": "--bits 1024 --count 2",
        "rsa root": "--key rsa/private.pem number",
        "rsa encrypt": RSA,
        "rsa decrypt": "--key rsa/private.pem --lines hex block",
        "rsa sign": RSA,
        "rsa blind": f"{RSA} --state state",
        "rsa blind-sign": "--key blind.pem --lines hex block",
        "rsa finalize": "--key rsa/private.pem --lines text signed --state blinded.state",
        "dsa params": "--bits 1024 --count 2",
        "dsa keygen": "--bits 1024 --count 2",
        "dsa sign": "--key dsa/private.pem --lines text m",
        "paillier keygen": "--bits 512",
        "paillier deal": "--bits 512 --shares 4 --threshold 2",
        "paillier encrypt": f"{PAILLIER} number",
        "paillier decrypt": f"{PAILLIER} paillier/standard.json",
        "paillier scale": f"{PAILLIER} --by 2 paillier/standard.json",
        "paillier dot": f"{PAILLIER} --weights number one.json",
        "rsa audit": "moduli",
        "paillier rerandomise": f"{PAILLIER} paillier/standard.json",
        "paillier permute": f"{PAILLIER} large",
        "paillier combine": "--key paillier/board.pub paillier/board.json paillier/board-1.parts parts",
    }

    def kills(self, words, call, path, *more):
        trace = ["strace", "-qq", "-o", "/dev/null", "-P", path, "-e", f"inject={call}:signal=KILL", *more]
        result = self.attempt(words, wrapper=trace)
        self.assertEqual(result.returncode, -signal.SIGKILL, result.stderr)

    def commands(self, name=""):
        text = self.pqrsa(f"{name} --help").decode().split("Examples:")[0]
        if "Subcommands:" not in text:
            yield name, text
        for word in re.findall(r"(?m)^  ([a-z][\w-]*)", text.partition("Subcommands:")[2]):
            yield from self.commands(f"{name} {word}".strip())

    def changes(self, job, text):
        """For each option of the help that counts, the job with another value for it."""
        own = text.split("Machine:")[0]
        for name, value, words in re.findall(r"(?m)^  (?:-\w,)?(--[\w-]+)( \S+)?\s+(.*)", own):
            if name in self.NEUTRAL:
                continue
            given = re.search(rf"{name} (\S+)", job)
            choices = re.search(r": ((?:[\w+-]+, )+[\w+-]+)(?: \(default \S+\))?$", words)
            if choices:
                other = [choice for choice in choices[1].split(", ") if not given or choice != given[1]][-1]
            else:
                other = {"--bits": "1280", "--size": "2KiB", "--prime-bits": "1024", "--label": "00"}.get(
                    name, "3"
                )
            rest = job.replace(given[0], "") if given and value else job
            yield f"{rest} {name} {other if value else ''}"

    def test_no_option_can_change_under_a_stopped_job(self):
        self.write("number", b"7\n")
        self.write("large", lines([2**600 + 1]))
        self.write("powers", b"3 5 7\n")
        self.write("block", b"00\n")
        self.write("moduli", b"8F\n143\n")
        self.pqrsa(f"paillier encrypt {self.PAILLIER} number -o one.json")
        self.pqrsa("sign --key v1.key --format nist m -o m.sm")
        self.pqrsa("rsa mark --purpose blind rsa/private.pem -o blind.pem")
        self.pqrsa(f"rsa blind {self.RSA} --state blinded.state -o blinded")
        self.pqrsa("rsa blind-sign --key blind.pem --lines text blinded -o signed")
        self.pqrsa("paillier decrypt-share --key paillier/board-2.share paillier/board.json -o parts")
        for number, (command, text) in enumerate(self.commands()):
            if "--max-time" not in text or command in self.UNSAVED or not any(self.changes("", text)):
                continue
            with self.subTest(command):
                job = f"{command} {self.JOBS[command]} -o out{number} --threads 1"
                job += " --experimental" if "--experimental" in text else ""
                if command in ("paillier keygen", "paillier deal"):
                    self.kills(job, "linkat", f"out{number}.pub")
                else:
                    self.stops(job)
                for changed in self.changes(job, text):
                    result = self.attempt(f"{changed} {ONE_STEP}")
                    self.assertEqual(result.returncode, 2, (changed, result.stderr))

    def test_an_option_that_the_description_lacks_is_sealed_and_named(self):
        plain = "dsa sign --key dsa/private.pem --lines text m -o out"
        lenstra = f"{plain} --nonces lenstra --experimental"
        # It saves nothing in its first second.
        self.kills(lenstra, "linkat", "out", "-P", "m", "-e", "inject=lseek:delay_enter=1100000:when=1")
        refused = self.attempt(plain)
        self.assertEqual(refused.returncode, 2)
        self.assertIn(b"began with --nonces lenstra", refused.stderr)
        work = self.folder / "out.work"
        self.assertNotIn(b"lenstra", (work / "job").read_bytes())
        key, _ = work_reference.open_job(work, [self.read("dsa/private.pem"), self.read("m")])
        self.assertEqual(work_reference.options(work, key), {"--nonces": "lenstra"})

        # These options change nothing. The kill leaves the job done, but only with its own options.
        self.kills(f"{lenstra} --hash SHA256 --method montgomery --threads 1", "unlink", "out.work/job")
        self.assertIn(b"already exists", self.attempt(plain).stderr)
        self.pqrsa("dsa verify --key dsa/public.pem --lines text m --signature out")


class Inputs(DoneTest):
    def spares(self, name, words, **options):
        before = self.read(name)
        self.refuses(2, "never replaced", words, **options)
        self.assertEqual(self.read(name), before)

    def test_no_output_replaces_an_input_or_a_key(self):
        (self.folder / "soft").symlink_to("m")
        os.link(self.folder / "m", self.folder / "hard")
        self.write("list", b"m\n")
        self.write("key-000001.pub", self.read("dsa/params.pem"))
        for name, words in (
            ("m", "sign --key v1.key m -o m"),
            ("m", "sign --key v1.key soft -o ./m"),
            ("m", "sign --key v1.key m -o hard"),
            ("m", "math mul m seed -o m"),
            ("m", "rsa sign --key rsa/private.pem m -o m"),
            ("m", "rsa sign --key rsa/private.pem --lines text m -o m"),
            ("m", "paillier sign --key paillier/standard.key m -o m"),
            ("v1.pub", "encrypt --key v1.pub m -o v1.pub"),
            ("v1.pub", "encrypt --key v1.pub v1.pub -o v1.pub"),
            ("v1.pub", "key export v1.pub --format pem -o v1.pub"),
            ("v1.pub", "kem encaps --key v1.pub -o ct --secret v1.pub"),
            ("rsa/public.pem", "rsa encrypt --key rsa/public.pem m -o rsa/public.pem"),
            ("rsa/public.pem", "rsa public rsa/public.pem -o rsa/public.pem"),
            ("key-000001.pub", "dsa keygen --params key-000001.pub --public -o ."),
        ):
            with self.subTest(words):
                self.spares(name, f"{words} --force")

    def test_redirected_streams_count(self):
        for redirection, words in (
            (">>m", "sign --key v1.key m"),
            (">>m", "encrypt --key v1.pub m"),
            (">>m", "encrypt --key v1.pub m -o /dev/stdout"),
            ("<m >>m", "encrypt --key v1.pub"),
            ("<m", "sign --key v1.key -o m --force"),
        ):
            with self.subTest(redirection=redirection, words=words):
                self.spares("m", words, wrapper=["sh", "-c", f'"$@" {redirection}', "sh"])
        self.spares("v1.pub", "key inspect v1.pub", wrapper=["sh", "-c", '"$@" >>v1.pub', "sh"])

    def test_encryption_and_decryption_work_in_place(self):
        for scheme, key in (
            ("", "v1.key"),
            ("rsa", "rsa/private.pem"),
            ("paillier", "paillier/standard.key"),
        ):
            self.write("m", b"12\n")
            self.pqrsa(f"{scheme} encrypt --key {key.replace('v1.key', 'v1.pub')} m -o m --force")
            self.assertNotEqual(self.read("m"), b"12\n")
            self.pqrsa(f"{scheme} decrypt --key {key} m -o m --force")
            self.assertEqual(self.read("m"), b"12\n")

    def test_but_not_over_another_input(self):
        for name in ("a", "b.pq", "b.pq.pq"):
            self.encrypt(name, name.encode())
        self.spares("b.pq", "decrypt --key v1.key b.pq b.pq.pq -o . --force")
        self.pqrsa("decrypt --key v1.key a b.pq -o . --force")
        self.assertEqual((self.read("a"), self.read("b")), (b"a", b"b.pq"))


class Status(DoneTest):
    def state(self, name):
        return json.loads(self.pqrsa(f"status {name} --json"))["state"]

    def test_a_file_or_a_folder_is_no_job(self):
        for name in ("m", "rsa", "rsa/", "."):
            self.refuses(2, "no such job", f"status {name}")

    def test_a_key_pair_is_its_own_evidence(self):
        self.assertEqual(self.state("v1"), "finished")
        key, pub = self.read("v1.key"), self.read("v1.pub")
        for halves in ((b"", b""), (key, self.read("v1-blind.pub")), (key, flipped(pub, 200)), (pub, pub)):
            self.write("k.key", halves[0])
            self.write("k.pub", halves[1])
            self.refuses(2, "no such job", "status k")

    @needs_attributes
    def test_every_kind_of_output_shows_that_its_job_finished(self):
        self.encrypt("c.pq", b"one")
        for number, words in enumerate(
            (
                "encrypt --key v1.pub m",
                "decrypt --key v1.key v1.ciphertext c.pq",
                "rsa keygen --bits 1024",
                "rsa sign --key rsa/private.pem m",
                "rsa sign --key rsa/private.pem m pw",
                "rsa public rsa/private.pem",
                "dsa keygen --params dsa/params.pem",
                "paillier keygen --bits 512",
                "paillier keygen --bits 512 --count 2",
            )
        ):
            with self.subTest(words):
                self.pqrsa(f"{words} -o out{number}")
                self.assertEqual(self.state(f"out{number}"), "finished")
        self.assertEqual(self.state("out1/"), "finished")
        stat = (self.folder / "out0").stat()
        seconds, nanoseconds = divmod(stat.st_mtime_ns, 10**9)
        receipt = f"1 finished {stat.st_size} {seconds}.{nanoseconds:09} 0 0"
        self.assertEqual(os.getxattr(self.folder / "out0", ATTRIBUTE).decode(), receipt)

        self.write("out0", b"other")
        (self.folder / "out7.key").unlink()
        for name in ("out0", "out7"):
            self.refuses(2, "has changed", f"status {name}")

    @needs_attributes
    def test_an_old_output_does_not_stand_for_a_new_job(self):
        self.pqrsa("sign --key v1.key m -o out")
        self.refuses(2, "already exists", "sign --key v1.key pw -o out")
        self.assertEqual(self.state("out"), "finished")
        job = "sign --key v1.key pw -o out --force --work elsewhere"
        self.stops(job)
        self.assertEqual(self.state("out"), "stopped")
        shutil.rmtree(self.folder / "elsewhere")
        self.refuses(2, "has not finished", "status out")
        self.pqrsa(job)
        self.assertEqual(self.state("out"), "finished")

    def test_a_partly_rejected_job_has_not_finished(self):
        self.write("bad.pq", flipped(self.read("v1.ciphertext"), -1))
        self.assertEqual(self.attempt("decrypt --key v1.key v1.ciphertext bad.pq -o out").returncode, 1)
        self.refuses(2, "no such job", "status out")

    @needs_strace
    def test_without_attributes_there_is_no_record(self):
        unsupported = ["strace", "-qq", "-o", "/dev/null", "-e", "inject=setxattr:error=EOPNOTSUPP"]
        self.pqrsa("encrypt --key v1.pub m -o out", wrapper=unsupported)
        self.refuses(2, "no record of a job", "status out")


class AcceptExisting(DoneTest):
    def script(self, words):
        """Runs a job script, with an srun that drops its own options and starts one rank."""
        self.write("srun", b'#!/bin/bash\nwhile [[ $1 == -* ]]; do shift; done\nexec "$@"\n')
        (self.folder / "srun").chmod(0o755)
        name, *rest = words.split()
        settings = {"SLURM_JOB_ID": "1", "PQRSA": self.command([])[0]}
        return subprocess.run(
            ["bash", ROOT / "scripts/slurm" / name, *rest],
            cwd=self.folder,
            env=os.environ | settings | {"PATH": f"{self.folder}:{os.environ['PATH']}"},
            capture_output=True,
            check=False,
        ).returncode

    def test_the_job_scripts(self):
        self.encrypt("1.pq", b"one")
        self.encrypt("2.pq", b"two")
        for words, status, message in (
            ("1.pq out", 0, b"one"),
            ("1.pq out", 0, b"one"),
            ("2.pq out", 2, b"one"),
            ("2.pq out --force", 0, b"two"),
            ("2.pq out --force", 0, b"two"),
        ):
            self.assertEqual(
                (self.script(f"decrypt.sbatch v1.key {words}"), self.read("out")), (status, message)
            )
        self.assertEqual(self.script("keygen.sbatch v1 --size 320 --prime-bits 512 --force"), 0)
        self.assertEqual(self.script("keygen.sbatch v1 --size 1TiB"), 2)

    def test_a_key_pair_must_be_what_the_options_make(self):
        accept = "keygen --accept-existing --size 320 --prime-bits 512"
        self.write("other", b"11" * 32)
        self.pqrsa(f"{accept} -o v1 --seed-file seed")
        self.refuses(2, "--seed-file", f"{accept} -o v1 --seed-file other")
        self.refuses(2, "--purpose", f"{accept} -o v1-blind")
        self.refuses(2, "no passphrase", f"{accept} -o v1 --passphrase-file pw")
        self.write("k.key", b"")
        self.write("k.pub", b"")
        self.refuses(2, "empty", f"{accept} -o k")
        self.pqrsa(f"{accept} -o new")
        self.write("new.pub", self.read("v1.pub"))
        self.refuses(2, "not the halves of one key", f"{accept} -o new")

        self.write("k.key", self.read("v1-protected.key"))
        self.write("k.pub", self.read("v1.pub"))
        self.refuses(2, "has a passphrase", f"{accept} -o k")
        self.refuses(2, "wrong passphrase", f"{accept} -o k --passphrase-file pw")
        self.write("pw", "correct hörse".encode())
        self.pqrsa(f"{accept} -o k --passphrase-file pw")

    def test_the_work_on_another_key_is_kept(self):
        self.stops(f"{KEYGEN} -o k")
        self.pqrsa(f"{KEYGEN} -o other")
        for suffix in (".key", ".pub"):
            self.write("k" + suffix, self.read("other" + suffix))
        self.refuses(2, "work on another key", f"{KEYGEN} -o k --accept-existing")

    def test_a_message_is_compared(self):
        for layout in ("--format pqrsa", "--format nist"):
            for size in (0, 131075):
                message = self.random.randbytes(size)
                self.encrypt("c", message, layout)
                job = f"decrypt --key v1.key c -o out --accept-existing {layout}"
                for other in (message + b"\0", *((message[:-1], flipped(message, -1)) if size else ())):
                    self.write("out", other)
                    self.refuses(2, "not what this command would write", job)
                    self.assertEqual(self.read("out"), other)
                self.write("out", message)
                self.pqrsa(job)

    @needs_attributes
    def test_a_length_or_a_receipt_spares_the_private_operation(self):
        job = "decrypt --key v1.key v1.ciphertext -o out --accept-existing"
        self.write("out", bytes(100000))
        self.refuses(2, "not what this command would write", f"{job} {ONE_STEP}")
        self.pqrsa("decrypt --key v1.key v1.ciphertext -o out --force")
        self.stops(job)
        self.pqrsa(job)
        self.pqrsa(f"{job} {ONE_STEP}")
        self.write("out", flipped(self.read("out"), 0))
        self.refuses(2, "not what this command would write", job)


@needs_strace
class Growth(DoneTest):
    def traffic(self, words):
        """The calls that examine files, and the bytes that are written."""
        trace = ["strace", "-qq", "--seccomp-bpf", "-f", "-o", "trace", "-e", "trace=%%stat,write,pwrite64"]
        self.pqrsa(f"{words} --threads 1 -q", wrapper=trace)
        text = self.read("trace").decode()
        return text.count("stat"), sum(map(int, re.findall(r"(?m)write.* = (\d+)$", text)))

    def test_many_files_take_linear_work(self):
        names = [f"{number}.pq" for number in range(64)]
        for name in names:
            self.write(name, self.read("v1.ciphertext"))
        for command in ("decrypt --key v1.key", "paillier sign --key paillier/standard.key"):
            costs = []
            for count in (16, 64):
                job = f"{command} {' '.join(names[:count])} -o {command[0]}{count}"
                if command.startswith("decrypt"):
                    self.stops(job)
                costs.append(self.traffic(job))
                self.assertEqual(len(os.listdir(self.folder / f"{command[0]}{count}")), count)
            for few, many in zip(*costs):
                self.assertLess(many, 4.5 * few, (command, costs))

    def test_a_job_stopped_among_its_outputs_resumes_from_a_small_checkpoint(self):
        stop = ["strace", "-qq", "-o", "/dev/null", "-P", "out/0", "-e", "inject=linkat:signal=TERM"]
        for layout in ("--format pqrsa", "--format nist"):
            sizes = []
            for count in (2, 4):
                for number in range(count):
                    self.encrypt(f"{number}.pq", bytes([number]), layout)
                job = f"decrypt --key v1.key {layout} -o out " + " ".join(f"{i}.pq" for i in range(count))
                stopped = self.attempt(job, wrapper=stop)
                self.assertEqual(stopped.returncode, 75, stopped.stderr)
                sizes.append(len(self.read("out.work/checkpoint")))
                resumed = self.attempt(job)
                self.assertEqual(resumed.returncode, 0, resumed.stderr)
                self.assertNotIn(b"recomputed", resumed.stderr)
                self.assertEqual(
                    [self.read(f"out/{i}") for i in range(count)], [bytes([i]) for i in range(count)]
                )
                shutil.rmtree(self.folder / "out")
            self.assertLess(sizes[1] - sizes[0], 2 * 200)
