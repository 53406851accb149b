# mypy: disable-error-code="import-not-found"
"""A Spark cluster of two executors on this host, bound to loopback."""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession

from checks.product import CheckError

# The runs are short, so the JVM's optimising compiler costs more than it saves.
JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


@contextmanager
def two_executors(folder: Path) -> Iterator[SparkSession]:
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        raise CheckError("Spark needs Java 17 or later")
    (folder / "events").mkdir()
    os.environ.update(
        SPARK_HOME=str(Path(pyspark.__file__).parent),
        SPARK_SCALA_VERSION="2.13",
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_DIRS=str(folder / "scratch"),
        PYSPARK_PYTHON=sys.executable,
        # Days are UTC wherever the cluster is.
        TZ="Pacific/Auckland",
    )
    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": JAVA_OPTIONS,
        "spark.executor.extraJavaOptions": JAVA_OPTIONS,
        "spark.master.rest.enabled": "false",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.cores.max": "2",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.sql.shuffle.partitions": "4",
        "spark.sql.adaptive.coalescePartitions.enabled": "false",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": str(folder / "events"),
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false",
    }
    spark = SparkSession.builder.config(map=dict(settings)).getOrCreate()
    try:
        yield spark
    finally:
        spark.stop()


def executors_that_wrote(folder: Path) -> set[str]:
    """From the event log of a cluster that has stopped."""
    lines = (line for log in (folder / "events").glob("app-*") for line in log.open())
    tasks = [json.loads(line) for line in lines if '"Event":"SparkListenerTaskEnd"' in line]
    return {
        task["Task Info"]["Executor ID"]
        for task in tasks
        if task.get("Task Metrics", {}).get("Output Metrics", {}).get("Records Written")
        and task.get("Task Metrics", {}).get("Shuffle Read Metrics", {}).get("Total Records Read")
    }
