"""Prints zones.txt, worked out from the table that Spark rebases with. It needs pyspark, but does not start it."""

import json
import zipfile
from collections import defaultdict
from pathlib import Path

import pyspark

DAY = 86_400
REFORM = -141_427 * DAY  # 1582-10-15
CALENDAR_STEPS = 14  # a zone's first entries are the calendar's, and the last of them is the reform

# Names that Java knows and the table lacks.
ALIASES = {
    "ACT": "Australia/Darwin",
    "AET": "Australia/Sydney",
    "AGT": "America/Argentina/Buenos_Aires",
    "ART": "Africa/Cairo",
    "AST": "America/Anchorage",
    "BET": "America/Sao_Paulo",
    "BST": "Asia/Dhaka",
    "CAT": "Africa/Harare",
    "CNT": "America/St_Johns",
    "CST": "America/Chicago",
    "CTT": "Asia/Shanghai",
    "EAT": "Africa/Addis_Ababa",
    "ECT": "Europe/Paris",
    "EST": "Etc/GMT+5",
    "HST": "Etc/GMT+10",
    "IET": "America/Indiana/Indianapolis",
    "IST": "Asia/Kolkata",
    "JST": "Asia/Tokyo",
    "MIT": "Pacific/Apia",
    "MST": "Etc/GMT+7",
    "NET": "Asia/Yerevan",
    "NST": "Pacific/Auckland",
    "PLT": "Asia/Karachi",
    "PNT": "America/Phoenix",
    "PRT": "America/Puerto_Rico",
    "PST": "America/Los_Angeles",
    "SST": "Pacific/Guadalcanal",
    "VST": "Asia/Ho_Chi_Minh",
}


def describe(switches: list[int], diffs: list[int]) -> str:
    reform = CALENDAR_STEPS - 1
    # The calendar's part is the same in every zone, so rebase.go computes it.
    assert [diff - diffs[reform] for diff in diffs[:reform]] == [days * DAY for days in range(2, -11, -1)]
    assert abs(REFORM - switches[reform]) < DAY and diffs[-1] == 0
    numbers = [REFORM - switches[reform]]
    for shift, end in zip(diffs[reform:], switches[reform + 1 :], strict=False):
        numbers += [shift, end]
    return " ".join(map(str, numbers))


def main() -> None:
    [jar] = (Path(pyspark.__file__).parent / "jars").glob("spark-sql-api*.jar")
    records = json.loads(zipfile.ZipFile(jar).read("julian-gregorian-rebase-micros.json"))
    zones = {record["tz"]: describe(record["switches"], record["diffs"]) for record in records}
    zones |= {alias: zones[name] for alias, name in ALIASES.items()}
    names = defaultdict(list)
    for name in sorted(zones):
        names[zones[name]].append(name)
    print(f"# Made by zones.py from the time zone data of Apache Spark {pyspark.__version__} (Apache-2.0).")
    for numbers, alike in names.items():
        print(",".join(alike), numbers)


if __name__ == "__main__":
    main()
