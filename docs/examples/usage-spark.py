"""Token totals of a store with Spark: python usage-spark.py STORE"""
import json
import sys
from pathlib import Path

from pyspark.sql import SparkSession

spark = SparkSession.builder.appName("dsl-usage").getOrCreate()
spark.sparkContext.setLogLevel("ERROR")
spark.read.text(f"{sys.argv[1]}/*/segments/*.jsonl", lineSep="\n").toDF("line").createOrReplaceTempView("lines")
print(json.dumps(spark.sql(Path(__file__).with_name("usage.sql").read_text()).first().asDict()))
