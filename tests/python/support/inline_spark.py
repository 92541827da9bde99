"""As much of Spark as parquet_cow.spark uses, with no JVM: tasks run in turn, in this process.

Functions and shuffled rows are pickled, and a shuffle delivers in a random order, as Spark's may.
"""

import pickle
import random
from types import SimpleNamespace

from pyspark import cloudpickle
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema


def _sent(value):
    return pickle.loads(cloudpickle.dumps(value))


class Rdd:
    def __init__(self, partitions):
        self.partitions = partitions

    def mapPartitionsWithIndex(self, function):
        return Rdd([list(_sent(function)(n, iter(p))) for n, p in enumerate(self.partitions)])

    def mapPartitions(self, function):
        return self.mapPartitionsWithIndex(lambda _, items: function(items))

    def partitionBy(self, count, choose):
        pairs = self.collect()
        random.Random(len(pairs)).shuffle(pairs)
        return Rdd([[pair for pair in pairs if choose(pair[0]) % count == n] for n in range(count)])

    def values(self):
        return Rdd([[value for _, value in pairs] for pairs in self.partitions])

    def getNumPartitions(self):
        return len(self.partitions)

    def collect(self):
        return [_sent(item) for items in self.partitions for item in items]


class Frame(DataFrame):
    sparkSession = None
    schema = property(lambda self: from_arrow_schema(self.table.schema, True))

    def toDF(self, *names):
        return self.sparkSession.createDataFrame(self.table.rename_columns(names))

    def mapInArrow(self, function, schema):
        size = -(-len(self.table) // self.sparkSession.defaultParallelism) or 1
        pieces = [self.table.slice(start, size) for start in range(0, len(self.table), size)]
        made = [function(piece.to_batches(max_chunksize=4)) for piece in pieces]
        rows = [[SimpleNamespace(**row) for b in some for row in b.to_pylist()] for some in made]
        return SimpleNamespace(rdd=Rdd(rows))


class Session:
    """It is its own context."""

    defaultParallelism = 3

    def __init__(self):
        self.sparkContext, self.conf = self, {}

    def range(self, count, numSlices):
        return Rdd([range(n, count, numSlices) for n in range(numSlices)])

    def union(self, rdds):
        return Rdd([items for rdd in rdds for items in rdd.partitions])

    def createDataFrame(self, table):
        frame = object.__new__(Frame)
        frame.sparkSession, frame.table = self, table
        return frame
