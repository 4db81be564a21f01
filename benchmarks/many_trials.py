#!/usr/bin/env python3
"""Adds synthetic trials to a database, for timing `gemmtune report` and `gemmtune merge` at scale."""

import argparse
import sqlite3

ADD_KEYS = """
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < :shapes)
INSERT INTO keys (key_id, arch, gpu, sm_count, m, n, k, layout, lda, ldb, ldc, alignment, accumulate, template)
SELECT :first_key + i, 90, 'GPU ' || (i % :gpus), 132, 1 + i, 512, 512, 'nn', 512, 512, 512, 16, 'f32', '' FROM n
"""

# Each shape gets a grid of wgmma-sized configs, in which nearly every one has twins; one in eleven is rejected.
ADD_TRIALS = """
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < :trials)
INSERT INTO trials (key_id, gpu, family, settings, status, reason, source_hash, compiler, driver, registers,
                    stack_bytes, spill_bytes, time_us, spread, samples, method)
SELECT key_id, gpu, 'wgmma',
  printf('BM=%d BN=%d BK=%d TM=64 TN=%d STAGES=%d SMEM=%s UNROLL=full UNROLL_K=full SWAP=0 TURNS=1 CLUSTER_K=1 '
         || 'STORE=tma CLUSTER_M=1 CLUSTER_N=1 SPLIT_K=%d BAND=%d LEAD=0 READ_ONCE=neither',
         i / 2 % 8, i / 16 % 8, i / 128 % 4, i / 512 % 8, i / 4096 % 8, iif(i % 2, 'pad', 'swizzle'),
         i / 32768 % 8, i / 262144),
  iif(i % 11, 'ok', 'wrong_result'), iif(i % 11, '', i || ' elements are wrong'), printf('%032x', i),
  'NVRTC 13.0', 13000, 128, 0, 0, 10 + i * 7919 % 10007 / 100.0, 0.005, 8, 'separated, 8 turns of 0.4 ms'
FROM n CROSS JOIN keys ON key_id = :first_key + i * :shapes / :trials
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", help="a copy of one that a search has made")
    parser.add_argument("--trials", type=int, default=1_000_000)
    parser.add_argument("--shapes", type=int, default=1, help="on all GPUs together")
    parser.add_argument("--gpus", type=int, default=1)
    sizes = vars(parser.parse_args())
    with sqlite3.connect(sizes["database"]) as database:
        (sizes["first_key"],) = database.execute("SELECT coalesce(max(key_id), 0) + 1 FROM keys").fetchone()
        database.execute(ADD_KEYS, sizes)
        database.execute(ADD_TRIALS, sizes)


if __name__ == "__main__":
    main()
