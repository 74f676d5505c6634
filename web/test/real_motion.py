"""Writes a bundle and a newcomer's table from the demo's watch recordings, and prints Python's accuracy."""

import json
from pathlib import Path

import duckdb

import edge_mtmvis

RECORDINGS = Path(edge_mtmvis.__file__).with_name("demo") / "shoulder.parquet"
LONG_AND_JOINED = """
    SELECT view, sensor, 20 * tick AS time_ms, x, y, z, label
    FROM (SELECT *, row_number() OVER (ORDER BY recording, time_ms) AS tick FROM wide WHERE subject = 'p10'),
    LATERAL (VALUES ('acc', acc_x, acc_y, acc_z), ('gyro', gyro_x, gyro_y, gyro_z)) AS long(sensor, x, y, z)
    ORDER BY tick
"""

wide = duckdb.read_parquet(str(RECORDINGS))
wide.filter("subject < 'p06'").write_parquet("others.parquet")
duckdb.sql(LONG_AND_JOINED).write_csv("newcomer.csv")
edge_mtmvis.train("others.parquet", "model", steps=300)
edge_mtmvis.export("model", "bundle", formats=["tflite"])
predictions = edge_mtmvis.Recognizer.load("bundle").predict("newcomer.csv")
right = [p.label == p.true_label for p in predictions if p.true_label]
print(json.dumps({"truth": [p.true_label for p in predictions], "right": 100 * sum(right) / len(right)}))
