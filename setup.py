"""Install `solvers/` and `datasets/` under names that cannot shadow anyone's; pyproject.toml cannot find and rename."""

from setuptools import find_packages, setup

RENAMED = {"harness_solvers": "solvers", "harness_datasets": "datasets"}

setup(
    package_dir={"harness": "harness", **RENAMED},
    packages=[
        *find_packages(include=["harness", "harness.*"]),
        *RENAMED,
        *(f"{name}.{child}" for name, directory in RENAMED.items() for child in find_packages(directory)),
    ],
)
