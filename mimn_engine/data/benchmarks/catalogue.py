"""The data sets on offer: where each is published, who labelled it, and what its classes mean."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from mimn_engine.user_folders import cache_folder

_MUSK = "Dietterich, Lathrop and Lozano-Pérez"
_ANIMALS = "Andrews, Tsochantaridis and Hofmann"
_NEWSGROUPS = "Zhou, Sun and Li"
_COREL_CLASSES = (
    "African", "beach", "historical buildings", "buses", "dinosaurs", "elephants", "flowers", "horses",
    "mountains", "food", "dogs", "lizards", "fashion", "sunsets", "cars", "waterfalls", "antique furniture",
    "battleships", "skiing", "desserts",
)  # fmt: skip
_SPECIES = (
    "brown creeper", "winter wren", "Pacific-slope flycatcher", "red-breasted nuthatch", "dark-eyed junco",
    "olive-sided flycatcher", "hermit thrush", "chestnut-backed chickadee", "varied thrush", "hermit warbler",
    "Swainson's thrush", "Hammond's flycatcher", "western tanager",
)  # fmt: skip
_BIRDSONG = "macarbonneau/MILSurvey/c612d614d945f9f442d7454e288b34369e294e58/Datasets/Birds/hja_birdsong"


@dataclass(frozen=True)
class PublishedFile:
    stem: str  # of the name under which it is kept
    place: str  # on GitHub: owner, repository, commit and path
    sha256: str
    n_bytes: int

    @property
    def url(self) -> str:
        return f"https://raw.githubusercontent.com/{self.place}"

    @property
    def path(self) -> Path:
        """The file's place in the cache, once it has been downloaded."""
        return cache_folder() / "benchmarks" / (self.stem + PurePosixPath(self.place).suffix)


@dataclass(frozen=True)
class Benchmark:
    title: str
    bags: str  # how many, and of what
    class_names: tuple[str, ...]  # in the order in which `load` gives the file's own
    credit: str
    place: str  # this and the next two are those of `file`
    sha256: str
    n_bytes: int
    label_sets: PublishedFile | None = None  # a line for each bag, with the numbers of its labels
    instance_labels: PublishedFile | None = None  # a line for each instance, with its bag and its true label
    is_text: bool = False  # in the layout of `reviews.reviews_as_table`

    @property
    def name(self) -> str:
        return self.title.lower()

    @property
    def file(self) -> PublishedFile:
        """The one that holds the features."""
        return PublishedFile(self.name, self.place, self.sha256, self.n_bytes)

    @property
    def files(self) -> list[PublishedFile]:
        return [self.file, *filter(None, (self.label_sets, self.instance_labels))]

    @property
    def options(self) -> tuple[str, ...]:
        """The options of `load` that apply to this benchmark."""
        return ("positive_class", "encoder") if self.is_text else ("positive_class",)

    @property
    def is_downloaded(self) -> bool:
        return all(file.path.is_file() for file in self.files)

    @property
    def classes(self) -> str:
        names = self.class_names
        if self.label_sets:
            return f"sets of {len(names)} labels"
        return " or ".join(names[::-1]) if len(names) == 2 else f"{len(names)} classes"

    @property
    def availability(self) -> str:
        return "downloaded" if self.is_downloaded else megabytes(sum(file.n_bytes for file in self.files))

    @property
    def description(self) -> str:
        return f"{self.title}: {self.bags}, {self.classes}. Collected and labelled by {self.credit}."


def megabytes(n_bytes: int) -> str:
    return f"{n_bytes / 1e6:.{1 if n_bytes >= 1e5 else 2}f} MB"


_ALL = (
    Benchmark(
        "Musk1", "92 molecules", ("non-musk", "musk"), _MUSK,
        "macarbonneau/MILSurvey/c612d614d945f9f442d7454e288b34369e294e58/"
        "Datasets/Musk/clean1.data",
        "59e3be669d645a72b2de7e7baa21e7d4e537be918e4320e8dea6aadc9227f379", 328_852,
    ),
    Benchmark(
        "Musk2", "102 molecules", ("non-musk", "musk"), _MUSK,
        "fulowl/smiles/90cc3c044ded546502851ae45d59992d97cea953/"
        "data/musk1.mat",
        "ae8c0a8e2b08a2e22d1ac422bf708bba4d19d83757a42aefb273f2de533febfe", 1_156_795,
    ),
    Benchmark(
        "Fox", "200 photographs", ("other", "fox"), _ANIMALS,
        "vivin/em-dd/80a588490ebe8ca6af2437c46cf6bab232947fe1/"
        "training-data/fox_100x100_matlab.mat",
        "9c550a12a4417f99eb81ad6fd16506ab1772a18dcb5fcb2e7a555a99f07c7ad2", 2_288_968,
    ),
    Benchmark(
        "Tiger", "200 photographs", ("other", "tiger"), _ANIMALS,
        "vivin/em-dd/80a588490ebe8ca6af2437c46cf6bab232947fe1/"
        "training-data/tiger_100x100_matlab.mat",
        "b37a443b25ed98089d86900db6dc3774ce4293e56c186337518e977ffff0b817", 2_115_672,
    ),
    Benchmark(
        "Elephant", "200 photographs", ("other", "elephant"), _ANIMALS,
        "vivin/em-dd/80a588490ebe8ca6af2437c46cf6bab232947fe1/"
        "training-data/elephant_100x100_matlab.mat",
        "b871820b5df11ef9050e0c0ec73e3d4d95b3e59b64bac237ec115548a5024a13", 2_412_040,
    ),
    Benchmark(
        "Corel", "2,000 photographs", _COREL_CLASSES, "Chen, Bi and Wang",
        "vivin/em-dd/80a588490ebe8ca6af2437c46cf6bab232947fe1/"
        "training-data/imagefeatures.mat",
        "0216f12dd3e18fb3969f2afeee5a517bca96b837d52442b2ab18ac8ea264b516", 686_416,
    ),
    Benchmark(
        "alt.atheism", "100 sets of posts", ("other", "alt.atheism"), _NEWSGROUPS,
        "tibovanheule/MachineLearning/05a6ed6351fd72fd638120424f23d51dd90b8725/"
        "datasets/andere%20extra/Newsgroups1.csv",
        "2e2eba54cff73cfa60db83c1d4af7341097ddea91b571dfc958cdadc16a0d5c0", 2_351_324,
    ),
    Benchmark(
        "rec.motorcycles", "100 sets of posts", ("other", "rec.motorcycles"), _NEWSGROUPS,
        "tibovanheule/MachineLearning/05a6ed6351fd72fd638120424f23d51dd90b8725/"
        "datasets/andere%20extra/Newsgroups9.csv",
        "866dc44e004791c9a750c38c34deca000aedb69b5f1478a93d17907306a62a02", 2_000_387,
    ),
    Benchmark(
        "talk.politics.mideast", "100 sets of posts", ("other", "talk.politics.mideast"), _NEWSGROUPS,
        "tibovanheule/MachineLearning/05a6ed6351fd72fd638120424f23d51dd90b8725/"
        "datasets/andere%20extra/Newsgroups18.csv",
        "e564e835015a65cfdf4cb79b5ff430db0e38b01e7587c20f7774ee61dc55f235", 1_427_170,
    ),
    Benchmark(
        "rec.sport.hockey", "100 sets of posts", ("other", "rec.sport.hockey"), _NEWSGROUPS,
        "macarbonneau/MILSurvey/c612d614d945f9f442d7454e288b34369e294e58/"
        "Datasets/Newsgroups/rec_sport_hockey.txt",
        "ad9afd47595590701cbbbe4cda7e3505ca7fba0650d355b4d64be9d3ae86b6fd", 3_586_558,
    ),
    Benchmark(
        "Mutagenesis", "188 molecules", ("non-mutagenic", "mutagenic"), "Debnath et al.",
        "melkiga/MultiInstanceLearning/fb6d759816646296b3cf679625d235e3cb0151aa/"
        "WekaTesting/data/mutagenesis-atoms.arff",
        "71b3edebbb295420e7fb3ea9daba850a0e97a328a53859aee60d192454e45f26", 45_042,
    ),
    Benchmark(
        "Birdsong", "548 recordings", _SPECIES, "Briggs, Fern and Raich", f"{_BIRDSONG}_features.txt",
        "6cd7374a9bd76468b099a3a5e3891e8461ad84a4dfea2c744c0089b73c16d193", 3_651_546,
        label_sets=PublishedFile(
            "birdsong-labels", f"{_BIRDSONG}_bag_labels.txt",
            "7094a78e759ec5d5565da5d51bab6a495fd528bc123b99e787eefeb276c31ac2", 4_742,
        ),
        instance_labels=PublishedFile(
            "birdsong-instance-labels", f"{_BIRDSONG}_instance_labels.txt",
            "89203119824f4fd0480b8bc705ef1941c7088fb8bceac74bd9b3e39c88cbe0b6", 65_305,
        ),
    ),
    Benchmark(
        "Reviews", "196 product reviews", ("negative", "positive"), "Täckström and McDonald",
        "oscartackstrom/sentence-sentiment-data/da58c4d997c31aec2e61dc0178eb0863330bb21e/"
        "data/finegrained.txt",
        "4746fb71d32a8c9e5465676e61c71e0c5ca686a9f4fab6998d2ac2267dd33fd0", 456_780, is_text=True,
    ),
)  # fmt: skip
BENCHMARKS = {benchmark.name: benchmark for benchmark in _ALL}


def benchmark_names() -> list[str]:
    """The names that `fetch_benchmark` takes."""
    return list(BENCHMARKS)
