# SPDX-License-Identifier: GPL-2.0
"""The benchmark's programs, nearly all Debian's own, and inputs of any size for them."""

import io
import math
import random
import struct
import subprocess
import wave
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from common import SELFTESTS

# The same input must give the same run.
ENVIRONMENT = {"LANG": "C.UTF-8", "PERL_HASH_SEED": "1", "PERL_INTERNAL_RAND_SEED": "1",
               "PYTHONHASHSEED": "1"}


def words(count: int) -> list[str]:
    """Drawn from the licences, so each is as common as it is in English."""
    source = b" ".join(Path("/usr/share/common-licenses", name).read_bytes()
                       for name in ("GPL-3", "GFDL-1.3", "Apache-2.0", "MPL-2.0"))
    return random.Random(1).choices(source.decode().split(), k=count)


def text(lines: int) -> bytes:
    drawn = words(10 * lines)
    return "".join(" ".join(drawn[at:at + 10]) + "\n" for at in range(0, len(drawn), 10)).encode()


def c_source(functions: int) -> bytes:
    """The first function costs 40 million instructions, so the short input is data alone."""
    draw = random.Random(1).randrange
    data = "struct pair { char c; long n; } pairs[] = { { 1, 6 * 7 }, { 2, sizeof(long) } };"
    return data.encode() + "".join(f"""
        long f{index}(const int *items, int count)
        {{
            long sum = {draw(1000)};

            for (int i = 0; i < count; i++)
                sum += items[i] > {draw(1000)} ? items[i] / {draw(3, 99)} : sum >> {draw(1, 9)};
            return sum;
        }}""" for index in range(functions)).encode()


def sql(rows: int) -> bytes:
    values = ",".join(f"('{word.encode().hex()}',{index * 7919 % 1000})"
                      for index, word in enumerate(words(rows)))
    return f"""
        create table uses(word text, page integer);
        create index by_word on uses(word);
        insert into uses values {values};
        select word, count(*), avg(page) from uses group by word order by 2 desc, 1 limit 20;
        select count(*) from uses a join uses b on a.rowid = b.page where a.word < b.word;
        """.encode()


def sound(samples: int) -> bytes:
    """A wavering tone and noise, in 16 bits"""
    noise = random.Random(1).randrange
    phases = accumulate(0.1 + 0.05 * math.sin(at / 900) for at in range(samples))
    data = io.BytesIO()
    with wave.open(data, "wb") as file:
        file.setparams((1, 2, 44100, samples, "NONE", ""))
        file.writeframes(b"".join(struct.pack("<h", int(9000 * math.sin(phase)) + noise(-900, 900))
                                  for phase in phases))
    return data.getvalue()


def points(count: int) -> bytes:
    draw = random.Random(1).uniform
    return "".join(f"{draw(0.1, 9):.6f} {draw(0.1, 9):.6f}\n" for _ in range(count)).encode()


def rsa_key(bits: int) -> bytes:
    return subprocess.check_output(["openssl", "genrsa", str(bits)])


def number(value: int) -> bytes:
    return b"%d\n" % value


PYTHON_WORDS = """import sys
seen = {}
for line in sys.stdin:
    for word in line.lower().split():
        seen[word] = seen.get(word, 0) + len(word.strip(".,"))
print(sorted(seen.items(), key=lambda item: (-item[1], item[0]))[:20])"""
LUA_WORDS = """local seen, sum = {}, 0
for line in io.lines() do for word in line:gmatch("%a+") do
    seen[word] = (seen[word] or 0) + 1
    for i = 1, #word do sum = (sum * 31 + word:byte(i) * seen[word]) % 1000003 end
end end
print(sum)"""
WORD_COUNT = r"""$seen{lc $_}++ for /\w+/g;
    END { print "$_ $seen{$_}\n" for sort { $seen{$b} <=> $seen{$a} or $a cmp $b } keys %seen }"""
SERIES = """{ for (k = 1; k <= 20; k++)
    sum += sin(k * $1) * exp(-$2 / k) + log($1 + k) * atan2($2, k) + sqrt(k) ^ $1 }
    END { print sum }"""


@dataclass(frozen=True)
class Program:
    name: str
    kind: str
    command: list[str]  # reads standard input and writes standard output
    make_input: Callable[[int], bytes]
    full_size: int  # for about 100 million instructions
    short_size: int  # for about 2 million, unless starting takes more
    repeats: bool = True  # every run takes the same path


PROGRAMS = [
    Program("gzip", "compression", ["gzip", "-n"], text, 6800, 170),
    Program("sha256sum", "hashing", ["sha256sum"], text, 30000, 500),
    Program("perl", "interpreter", ["perl", "-ne", WORD_COUNT], text, 2900, 10),
    Program("sort", "sorting", ["sort", "--parallel=1", "--buffer-size=64M"], text, 36000, 900),
    Program("cc1", "compiler", ["/usr/lib/gcc/x86_64-linux-gnu/12/cc1", "-quiet", "-O2",
                                "-fpreprocessed", "-frandom-seed=1", "-o", "-"], c_source, 3, 0),
    Program("sqlite3", "database", ["sqlite3", "-init", "/dev/null", ":memory:"], sql, 5700, 20),
    # It reads its own /proc/self/maps, which shows where compiled code is.
    Program("grep", "text search", ["grep", "-niE", r"(copy|modif)[a-z]* .*(work|licen[cs]e)"],
            text, 46000, 100, repeats=False),
    Program("lame", "floating point", ["lame", "--quiet", "-", "-"], sound, 62000, 100),
    Program("mawk", "floating point, libm", ["mawk", SERIES], points, 820, 15),
    Program("rsa", "OpenSSL's signing", ["openssl", "dgst", "-sha256", "-sign", "/dev/stdin",
                                         "/dev/null"], rsa_key, 4096, 512, repeats=False),
    Program("chacha20", "OpenSSL's cipher",
            ["openssl", "enc", "-chacha20", "-K", "12" * 32, "-iv", "34" * 16], bytes, 28_000_000,
            1000, repeats=False),
    Program("vectors", "loops as wide as the processor",
            [str(SELFTESTS / "workloads/vector_loops")], number, 2200, 40),
    Program("x87", "long double", [str(SELFTESTS / "workloads/long_doubles")], number, 52000, 1000),
    Program("python", "interpreter", ["/usr/bin/python3", "-S", "-c", PYTHON_WORDS], text, 3300, 10,
            repeats=False),
    Program("luajit", "JIT compiler", ["luajit", "-e", LUA_WORDS], text, 8200, 100, repeats=False),
]
