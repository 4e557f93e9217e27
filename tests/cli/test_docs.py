"""Runs the examples of the README and docs/, each page in a fresh folder, and follows their links."""

import re
import shlex
import shutil
import unittest

from harness import MPI_SETTINGS, ROOT, CommandTest

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
BLOCK = re.compile(r"```(\w*)\n(.*?)```", re.DOTALL)

SMALLER = {
    r"(keygen --params) pqrsa\d+": r"\1 pqrsa15",
    r"(keygen\.sbatch \S+ --size) 1TiB": r"\1 4KiB --prime-bits 512",
    r"(array\.sbatch \S+) 1000 --size 1TiB": r"\1 2 --size 4KiB --prime-bits 512",
    r"bench --json": "bench --json --quick",
    r"--count \d{3,}": "--count 3",
    r"(paillier deal)": r"\1 --bits 1024",
    r"/(shared|lustre)/": "",
    r"--map-by .* --host a,b,c": "-n 2",
    r"scripts/slurm": shlex.quote(str(ROOT / "scripts/slurm")),
}
# These run a job on this host, without its site's options. test_slurm.py has the real ones.
QUEUE = """
srun() { while [[ $1 == -* || $1 == [0-9] ]]; do shift; done; "$@"; }
sbatch() {
    local last=
    while [[ $1 == -* ]]; do [[ $1 != --array=* ]] || last=${1##*-}; shift; done
    [[ $last ]] || SLURM_JOB_ID=1 bash "$@"
    for task in $(seq 0 "${last:--1}"); do SLURM_JOB_ID=1 SLURM_ARRAY_TASK_ID=$task bash "$@"; done
}
squeue() { echo 1:00; }
export -f srun sbatch squeue
"""
KEY = "pqrsa keygen --size 4KiB --prime-bits 512 -o alice\n"


def anchors(path):
    titles = re.findall(r"^#+ (.*)", BLOCK.sub("", path.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


class Examples(CommandTest):
    def run_page(self, name, before="", between=None):
        """`between` maps a block's number to what the page assumes has happened by then."""
        blocks = [text for language, text in BLOCK.findall(PAGES[name].read_text()) if language == "sh"]
        self.assertTrue(blocks)
        script = "".join((between or {}).get(number, "") + text for number, text in enumerate(blocks))
        for large, small in SMALLER.items():
            script = re.sub(large, small, script)
        self.write("letter.txt", b"Dear Alice\n")
        settings = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in MPI_SETTINGS.items())
        self.shell(settings + QUEUE + before + script)

    def test_readme(self):
        self.run_page("README.md")
        self.assertEqual(self.read("letter.out"), self.read("letter.txt"))

    def test_keys(self):
        self.run_page("keys.md")
        self.assertEqual(self.read("opened.txt"), self.read("letter.txt"))

    def test_commands(self):
        sealed = "for n in letter notes.tar; do pqrsa encrypt --key alice.pub letter.txt -o $n.pq; done\n"
        self.run_page("commands.md", KEY + sealed)
        self.assertEqual(self.read("inbox/notes.tar"), self.read("letter.txt"))

    @unittest.skipUnless(shutil.which("mpirun"), "there is no mpirun")
    def test_cluster(self):
        # The reader stops the first keygen by hand, and here a time limit does.
        stop = """pqrsa() {
            [[ $1 == keygen && ! -e alice.work ]] || { command pqrsa "$@"; return; }
            command pqrsa "$@" --max-time 0.001 || (($? == 75))
        }\n"""
        self.run_page("cluster.md", stop, {1: "mv alice.pub first.pub; rm alice.key\n"})
        self.assertEqual(len(self.read("alice.pub")), len(self.read("first.pub")))

    def test_slurm(self):
        self.run_page("slurm.md", between={3: "pqrsa encrypt --key alice.pub letter.txt -o letter.pq\n"})
        self.assertEqual(self.read("letter"), self.read("letter.txt"))

    def test_plan(self):
        self.run_page("plan.md")
        self.assertIn(b"#SBATCH --ntasks=16", self.read("alice.sbatch"))

    def test_primes(self):
        self.run_page("primes.md")

    def test_rsa(self):
        self.run_page("rsa.md")
        self.assertEqual(len(self.read("letter.sig")), 256)

    def test_audit(self):
        self.run_page("audit.md")
        self.assertIn(self.read("tiny.txt").decode(), PAGES["audit.md"].read_text())
        self.assertEqual(self.read("all.txt"), b"")

    def test_paddings(self):
        self.run_page(
            "paddings.md",
            """pqrsa rsa keygen --bits 2048 --public -o keys
            mv keys/key-000001.pem private.pem; mv keys/key-000001.pub public.pem
            mkdir letters; for name in tokens.txt coin letters/a letters/b; do cp letter.txt $name; done
            """,
        )
        self.assertEqual(len(list((self.folder / "sealed").iterdir())), 2)

    def test_paillier(self):
        self.run_page("paillier.md")

    @unittest.skipUnless(shutil.which("openssl"), "there is no openssl")
    def test_dsa(self):
        self.run_page("dsa.md", "seq 3 > log.txt\n")
        self.assertEqual(len(self.read("log.sigs").split()), 3)

    def test_gf2(self):
        self.run_page("gf2.md", "echo 0x53 254 0x11B > powers.txt\n")
        self.assertEqual(self.read("results.txt"), b"202\n")


class Pages(unittest.TestCase):
    def test_no_example_of_the_program_goes_untested(self):
        for name, path in PAGES.items():
            for language, text in BLOCK.findall(path.read_text()):
                if language == "sh":
                    self.assertTrue(hasattr(Examples, f"test_{path.stem.lower()}"), name)
                else:
                    self.assertNotRegex(text, r"(?m)^\s*pqrsa [a-z]", name)

    def test_links_lead_somewhere(self):
        for path in PAGES.values():
            for target, anchor in re.findall(
                r"\]\((?!http)([^)#]*)#?([^)]*)\)", BLOCK.sub("", path.read_text())
            ):
                with self.subTest(page=path.name, link=f"{target}#{anchor}"):
                    linked = path.parent / target if target else path
                    self.assertTrue(linked.exists())
                    self.assertTrue(not anchor or anchor in anchors(linked))
