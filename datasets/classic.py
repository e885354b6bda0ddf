"""The classic data sets. They are not in the package: `fetch` downloads them, or HARNESS_DATA points to them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import harness

LIBSVM_SITE = "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/"

# The checksums of each set's training and test file, computed from public mirrors. usps has none, since its copies are
# scaled and rounded differently.
_CHECKSUMS = {
    "heart_scale": ("af3633304b5f8139",),
    "australian": ("b463c03bc2250409",),
    "german.numer": ("c5016e9687a46c56",),
    "diabetes": ("7f2b21c90fa5025a",),
    "sonar_scale": ("dc30a41eb6063d82",),
    "ionosphere_scale": ("1a642e5e051f6a80",),
    "splice": ("ec06dcce63ac1e83", "6df7c91d2052dd16"),
    "svmguide1": ("b1483916aca48173", "f9812d936423ddf7"),
    "svmguide3": ("5d05ead779c0c4b7", "b522af3ac6a94824"),
    "a1a": ("9f14dd6222733924", "b95583bb5ce4e1e4"),
    "a9a": ("4df7ef4afe608039", "4ef696361bbf8ebc"),
    "w1a": ("c4a576478029ac3c",),
    "w8a": ("97bf5343d56a2d45",),
    "mushrooms": ("410a6b570415730a",),
    "phishing": ("54a2f200bea5241a",),
    "letter.scale": ("93cda9a98690663b", "a547ab93397fb187"),
    "ijcnn1": ("ec2e18d2525c301c", "f76a53b4e650c827"),
}


def _register_set(
    name: str, summary: str, credit: str, features: int, *counts: int, path: str = "binary/{}", **options: Any
) -> None:
    """Register a data set that `fetch` downloads from the LIBSVM site."""
    paths = [path.format(stem) for stem in ([name, f"{name}.t"] if "test_rows" in options else [name])]
    options |= {"site": LIBSVM_SITE, "paths": paths, "checksums": _CHECKSUMS.get(name, ())}
    harness.published(name, summary, credit=credit, features=features, counts=counts, **options)


def _normalise_usps(data: harness.Dataset) -> harness.Dataset:
    """Convert the LIBSVM site's pixels in [−1, 1] and labels 1 to 10 to those of other copies: [0, 1] and 0 to 9."""
    if data.y.max() < 10:
        return data
    X = data.X.toarray() if hasattr(data.X, "toarray") else data.X
    return replace(data, X=(X + 1) / 2, y=data.y - 1)


# Credits
_ADULT = "Becker and Kohavi, UCI; encoded by Platt"
_GUIDE = "Hsu, Chang and Lin"
_IJCNN = "Prokhorov; transformed by Chang and Lin"
_NEWSGROUPS = "Lang's 20 Newsgroups, through scikit-feature"
_REUTERS = "Reuters-21578, as prepared by Bordes and others"
_USPS = "Hull; LeCun and others"

_LETTER_COUNTS = (
    594, 567, 554, 598, 565, 565, 547, 538, 567, 575, 572, 560, 607,
    605, 574, 597, 594, 568, 563, 599, 606, 581, 576, 583, 602, 543,
)  # fmt: skip
_DIGIT_COUNTS = (1194, 1005, 731, 658, 652, 556, 664, 645, 542, 644)

_register_set("heart_scale", "Heart disease", "Statlog, UCI", 13, 150, 120)
_register_set("australian", "Credit approval, unscaled", "Quinlan; Statlog, UCI", 14, 383, 307)
_register_set("german.numer", "Credit risk, unscaled", "Hofmann, UCI", 24, 700, 300)
_register_set("diabetes", "Diabetes, unscaled", "NIDDK", 8, 268, 500)
_register_set("sonar_scale", "Sonar echoes", "Gorman and Sejnowski, UCI", 60, 111, 97)
_register_set("ionosphere_scale", "Radar returns", "Sigillito and others, UCI", 34, 126, 225)
_register_set("splice", "DNA splice junctions", "Towell, Noordewier and Shavlik, UCI", 60, 483, 517, test_rows=2175)
_register_set("svmguide1", "Astroparticles, unscaled", _GUIDE, 4, 1089, 2000, test_rows=4000)
_register_set("svmguide3", "Vehicles, unscaled", _GUIDE, 22, 947, 296, test_rows=41)
_register_set("a1a", "Census income, sparse", _ADULT, 123, 1210, 395, test_rows=30956, highest_index=119)
_register_set("a9a", "Census income, sparse", _ADULT, 123, 24720, 7841, test_rows=16281)
_register_set("w1a", "Web pages, sparse", "Platt", 300, 2405, 72)
_register_set("w8a", "Web pages, sparse", "Platt", 300, 48270, 1479)
_register_set("mushrooms", "Mushrooms, sparse", "Schlimmer, UCI", 112, 3916, 4208)
_register_set("phishing", "Phishing sites", "Mohammad and McCluskey, UCI", 68, 4898, 6157)
_register_set(
    "letter.scale", "Capital letters", "Slate, UCI", 16, *_LETTER_COUNTS, test_rows=5000, path="multiclass/{}"
)
_register_set("ijcnn1", "The IJCNN 2001 challenge", _IJCNN, 22, 45137, 4853, test_rows=91701, path="binary/{}.bz2")
_register_set(
    "usps", "Handwritten digits", _USPS, 256, *_DIGIT_COUNTS, path="multiclass/{}.bz2", convert=_normalise_usps
)

harness.published("spambase", "Spam, unscaled", credit="Hopkins and others, UCI", features=57, counts=(2788, 1813))
harness.published("reuters", "News stories, sparse", credit=_REUTERS, features=8315, counts=(7232, 538), test_rows=3299)
harness.published("pcmac", "Newsgroup posts, sparse", credit=_NEWSGROUPS, features=3289, counts=(982, 961))
harness.published("leukemia_allaml", "Gene expression", credit="Golub and others", features=7129, counts=(47, 25))
