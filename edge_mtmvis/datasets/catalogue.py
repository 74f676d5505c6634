"""The public data sets: who made them, where they are, and which of their files are read."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from edge_mtmvis.datasets import loaders
from edge_mtmvis.datasets.contents import Contents, numbered
from edge_mtmvis.datasets.loaders import Companions, File, Series

_UCI = "https://archive.ics.uci.edu/static/public"
_NO_TERMS = "The publisher states no licence that we know of. Cite the paper, and ask before other use."


@dataclass(frozen=True)
class About:
    name: str
    holds: str
    credit: str
    terms: str
    url: str
    checksum: str | None = None


@dataclass(frozen=True)
class PublicSet:
    """`files` matches the end of each path to read. Its group `subject` is empty for a companion file.

    `archives` matches the inner zips to open. `benchmark` has a pattern for each column that the
    benchmarks narrow down.
    """

    about: About
    contents: Contents
    load: Callable[[list[File], Companions], Iterator[Series]]
    files: str
    archives: str = r".*\.zip"
    benchmark: Mapping[str, str] = field(default_factory=dict)


_SETS = (
    PublicSet(
        About(
            "classyglass",
            "24 people, 11 activities; glasses at 100 Hz",
            "ClassyGlass, sets 1A and 1B, by MU-Smart: https://github.com/MU-Smart/ClassyGlass",
            "CC BY 4.0.",
            "https://github.com/MU-Smart/ClassyGlass/archive/HEAD.zip",
        ),
        Contents(numbered("user{}", 1, 24), loaders.CLASSYGLASS_LABELS),
        loaders.classyglass,
        # The recordings of users 25 to 27 are numbered irregularly, so their activities are not known.
        # The device's name follows the number: MetaWear, or Werable1 for users 14 to 23.
        r"Dataset_(?P<set>1[AB])/(?P<subject>User(?!2[5-7])\d+)/(?P<number>\d+)_[^/]*"
        r"_(?P<sensor>Accelerometer|Gyroscope|Magnetometer)_[^/]*\.csv",
        benchmark={"subject": "user(1[3-9]|2[0-4])", "sensor": "acc|gyro"},
    ),
    PublicSet(
        About(
            "dsads",
            "8 people, 19 activities; 5 positions at 25 Hz",
            "Daily and Sports Activities, by Barshan and Altun: https://doi.org/10.24432/C5C59F",
            "CC BY 4.0.",
            f"{_UCI}/256/daily+and+sports+activities.zip",
        ),
        Contents(numbered("p{}", 1, 8), loaders.DSADS_LABELS),
        loaders.dsads,
        r"a(?P<activity>0[1-9]|1\d)/(?P<subject>p\d)/s(?P<segment>\d\d)\.txt",
    ),
    PublicSet(
        About(
            "gleam",
            "38 people eating, drinking, talking, walking and working; Google Glass",
            "GLEAM, the Glass Eating and Motion data set, by Rahman and others, 2015: http://www.skleinberg.org",
            _NO_TERMS,
            "http://www.skleinberg.org/data/GLEAM.tar.gz",
            "md5:10ad34716546e44c5078d392f25031e1",
        ),
        Contents((), ("eat", "drink", "talk", "walk", "work"), headcount=38),
        loaders.gleam,
        r"(?P<subject>\d+)_(?P<kind>sensorData|annotate)\.csv",
    ),
    PublicSet(
        About(
            "huynh",
            "7 days of one person's activities and 4 routines; pocket and wrist",
            "Huynh, Fritz and Schiele, Discovery of Activity Patterns using Topic Models, UbiComp 2008",
            _NO_TERMS,
            "http://datasets.d2.mpi-inf.mpg.de/ubicomp08/dataset_huynh_ubicomp08.zip",
        ),
        Contents(numbered("day{}", 1, 7), loaders.HUYNH_ROUTINES),
        loaders.huynh,
        r"(?P<subject>day\d)-(?P<kind>data|activities|routines)\.txt|activities\.txt",
    ),
    PublicSet(
        About(
            "realworld",
            "15 people, 8 activities; 7 positions at 50 Hz",
            "RealWorld (HAR), by Sztyler and Stuckenschmidt, PerCom 2016",
            _NO_TERMS,
            "http://wifo5-14.informatik.uni-mannheim.de/sensor/dataset/realworld2016/realworld2016_dataset.zip",
        ),
        Contents(
            numbered("proband{}", 1, 15),
            ("climbingdown", "climbingup", "jumping", "lying", "running", "sitting", "standing", "walking"),
        ),
        loaders.realworld,
        r"(?P<subject>proband\d+)/(.*/)?(?P<sensor>acc|Gyroscope|MagneticField)_(?P<activity>[a-z]+)"
        r"(?P<part>_\d+)?_(?P<view>[a-z]+)\.csv",
        r"((acc|gyr|mag)_[^/]*csv|realworld[^/]*)\.zip",
        {
            "subject": "proband(1|2|3|5|6|8|9|10)",
            "view": "forearm|shin|thigh|upperarm|waist",
            "sensor": "acc",
            "recording": r"(climbingdown|climbingup|running|walking)(_\d+)?",
        },
    ),
    PublicSet(
        About(
            "ucihar",
            "30 people, 6 activities in continuous recordings; waist at 50 Hz",
            "Smartphone-Based Recognition of Human Activities and Postural Transitions, by Reyes-Ortiz and "
            "others: https://doi.org/10.24432/C54G7M",
            "Its README forbids commercial use.",
            f"{_UCI}/341/smartphone+based+recognition+of+human+activities+and+postural+transitions.zip",
            "sha256:4ac4ae064227c07045a99551876b54d204837e995e298b6488559e209b3deb09",
        ),
        Contents(numbered("user{:02}", 1, 30), loaders.UCIHAR_LABELS),
        loaders.ucihar,
        r"(?P<sensor>acc|gyro)_exp(?P<experiment>\d+)_(?P<subject>user\d+)\.txt|labels\.txt",
    ),
    PublicSet(
        About(
            "wisdm",
            "51 people, 18 activities; phone and watch at about 20 Hz",
            "WISDM Smartphone and Smartwatch Activity and Biometrics, by Weiss: https://doi.org/10.24432/C5HK59",
            "CC BY 4.0.",
            f"{_UCI}/507/wisdm+smartphone+and+smartwatch+activity+and+biometrics+dataset.zip",
            "sha256:6e0147f181d8f5275918db65eeb9dc842a0185d37cb6b2f30cbf74ee6e205469",
        ),
        Contents(numbered("{}", 1600, 1650), loaders.WISDM_LABELS),
        loaders.wisdm,
        r"data_(?P<subject>\d+)_(?P<sensor>accel|gyro)_(?P<view>phone|watch)\.txt",
        benchmark={"subject": "1600|1604|1606|1611|1612|1615|1617|1622|1624|1626|1630|1631|1632|1634|1636"},
    ),
)
SETS = {entry.about.name: entry for entry in _SETS}


def list_datasets() -> list[About]:
    return [entry.about for entry in SETS.values()]
