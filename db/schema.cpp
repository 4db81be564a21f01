// The tables. Their comments are stored with them, for those who type `.schema` in the sqlite3 shell.
#include "db/schema.hpp"

#include "support/text.hpp"

namespace gemmtune::schema {
namespace {

constexpr std::string_view kApplicationTag = "gmtn";
constexpr std::int64_t kApplicationId = 0x676d746e;  // the tag, as SQLite reads it
constexpr std::string_view kForeign = "the file is another program's SQLite database";

// SQLite stores NaN as NULL and reads 9e999 as infinity.
constexpr const char* kFormat1 = R"sql(
CREATE TABLE keys (
  key_id      INTEGER PRIMARY KEY,
  arch        INTEGER NOT NULL,  -- 86 for sm_86
  gpu         TEXT    NOT NULL,  -- empty for estimates, which belong to the architecture
  sm_count    INTEGER NOT NULL,
  m           INTEGER NOT NULL,
  n           INTEGER NOT NULL,
  k           INTEGER NOT NULL,
  layout      TEXT    NOT NULL,  -- nn, nt, tn or tt; row-major
  lda         INTEGER NOT NULL,
  ldb         INTEGER NOT NULL,
  ldc         INTEGER NOT NULL,
  alignment   INTEGER NOT NULL,  -- of the pointers, in bytes
  accumulate  TEXT    NOT NULL,  -- f32 or f16
  template    TEXT    NOT NULL,  -- empty for the built-in families
  input_type  TEXT    NOT NULL DEFAULT 'f16',
  output_type TEXT    NOT NULL DEFAULT 'f16',
  batch       INTEGER NOT NULL DEFAULT 1,
  epilogue    TEXT    NOT NULL DEFAULT 'none',
  UNIQUE (arch, gpu, sm_count, m, n, k, layout, lda, ldb, ldc, alignment, accumulate DESC, template,
          input_type, output_type, batch, epilogue),
  UNIQUE (key_id, gpu)
);

CREATE TABLE trials (
  trial_id    INTEGER PRIMARY KEY,
  key_id      INTEGER NOT NULL,
  gpu         TEXT    NOT NULL,  -- the key's, repeated because a CHECK sees only its own row
  family      TEXT    NOT NULL,
  settings    TEXT    NOT NULL,  -- BM=128 BN=256 ...
  status      TEXT    NOT NULL,
  reason      TEXT    NOT NULL,
  source_hash TEXT    NOT NULL,  -- of the source, the templates and the options
  compiler    TEXT    NOT NULL,
  driver      INTEGER NOT NULL,  -- 13000 for CUDA 13.0; 0 if it never ran
  registers   INTEGER NOT NULL,
  stack_bytes INTEGER NOT NULL,
  spill_bytes INTEGER NOT NULL,
  time_us     REAL,
  spread      REAL,              -- half the 95% confidence interval, as a share of the time
  samples     INTEGER,
  method      TEXT,
  made_at     TEXT    NOT NULL DEFAULT CURRENT_TIMESTAMP,  -- UTC
  FOREIGN KEY (key_id, gpu) REFERENCES keys (key_id, gpu),
  CONSTRAINT "a time is finite and positive" CHECK (time_us > 0 AND time_us < 9e999),
  CONSTRAINT "a timing is whole"
    CHECK ((time_us IS NULL) + (spread IS NULL) + (samples IS NULL) + (method IS NULL) IN (0, 4)),
  CONSTRAINT "an estimate has no time" CHECK (gpu <> '' OR time_us IS NULL)
);
CREATE INDEX trials_by_key ON trials (key_id);

CREATE TABLE kernels (
  kernel_hash   TEXT    NOT NULL PRIMARY KEY,  -- of the other three columns
  oldest_driver INTEGER NOT NULL,
  recipe        TEXT    NOT NULL,
  image         BLOB    NOT NULL               -- a cubin
);

CREATE TABLE winners (  -- each has a copy of its trial, so that lookup reads no other and trials can be deleted
  key_id       INTEGER PRIMARY KEY,
  gpu          TEXT    NOT NULL,
  family       TEXT    NOT NULL,
  settings     TEXT    NOT NULL,
  status       TEXT    NOT NULL,
  reason       TEXT    NOT NULL,
  source_hash  TEXT    NOT NULL,
  compiler     TEXT    NOT NULL,
  driver       INTEGER NOT NULL,
  registers    INTEGER NOT NULL,
  stack_bytes  INTEGER NOT NULL,
  spill_bytes  INTEGER NOT NULL,
  time_us      REAL,
  spread       REAL,
  samples      INTEGER,
  method       TEXT,
  cublas_ratio REAL,  -- cuBLAS's time over the winner's, in the same race
  kernel_hash  TEXT    NOT NULL REFERENCES kernels,
  made_at      TEXT    NOT NULL DEFAULT CURRENT_TIMESTAMP,
  FOREIGN KEY (key_id, gpu) REFERENCES keys (key_id, gpu),
  CONSTRAINT "a time is finite and positive" CHECK (time_us > 0 AND time_us < 9e999),
  CONSTRAINT "a ratio is finite and positive" CHECK (cublas_ratio > 0 AND cublas_ratio < 9e999),
  CONSTRAINT "a timing is whole"
    CHECK ((time_us IS NULL) + (spread IS NULL) + (samples IS NULL) + (method IS NULL) IN (0, 4)),
  CONSTRAINT "an estimate has no time" CHECK (gpu <> '' OR coalesce(time_us, cublas_ratio) IS NULL),
  CONSTRAINT "a winner on a GPU has a time" CHECK (gpu = '' OR time_us IS NOT NULL),
  CONSTRAINT "a winner passed its trial" CHECK (status = 'ok'),
  CONSTRAINT "a winner uses no local memory" CHECK (stack_bytes = 0 AND spill_bytes = 0)
);

CREATE TABLE general_kernels (  -- for problems that were never tuned
  arch        INTEGER NOT NULL,
  layout      TEXT    NOT NULL,
  accumulate  TEXT    NOT NULL,
  family      TEXT    NOT NULL,
  settings    TEXT    NOT NULL,
  source_hash TEXT    NOT NULL,
  registers   INTEGER NOT NULL,
  kernel_hash TEXT    NOT NULL REFERENCES kernels,
  input_type  TEXT    NOT NULL DEFAULT 'f16',
  output_type TEXT    NOT NULL DEFAULT 'f16',
  batch       INTEGER NOT NULL DEFAULT 1,
  epilogue    TEXT    NOT NULL DEFAULT 'none',
  PRIMARY KEY (arch, layout, accumulate DESC, input_type, output_type, batch, epilogue)
);

CREATE TABLE finished_searches (
  key_id      INTEGER NOT NULL REFERENCES keys,
  fingerprint TEXT    NOT NULL,  -- of everything that decides a search's outcome
  PRIMARY KEY (key_id, fingerprint)
) WITHOUT ROWID;

CREATE VIEW best AS
  SELECT keys.*, family, settings, time_us, 2e-6 * m * n * k * batch / time_us AS tflops, cublas_ratio, made_at
  FROM keys JOIN winners USING (key_id, gpu);
)sql";

// A file of format 1 doesn't say whether a general kernel was checked, but every search on a GPU checked its own.
constexpr const char* kGeneralKernelsOfFormat1 = R"sql((
  SELECT arch, layout, accumulate, family, settings, source_hash, registers, kernel_hash, '' AS compiler,
    EXISTS (SELECT 1 FROM keys WHERE (arch, accumulate, template) = (old.arch, old.accumulate, '') AND gpu <> '')
      AS checked,
    coalesce(oldest_driver, 0) AS oldest_driver, input_type, output_type, batch, epilogue, 0 AS invariant, 0 AS groups
  FROM general_kernels AS old LEFT JOIN kernels USING (kernel_hash)))sql";

constexpr const char* kWrongResultsOfFormat1 = R"sql((
  SELECT keys.*, 0 AS invariant, 0 AS groups, '' AS card, trial_id, reason, source_hash, compiler
  FROM trials JOIN keys USING (key_id, gpu) WHERE status = 'wrong_result'))sql";

constexpr const char* kKeysOfFormat1 = "(SELECT *, 0 AS invariant, 0 AS groups, '' AS card FROM keys)";
constexpr const char* kRatesOfFormat1 = R"sql((
  SELECT arch, gpu, sm_count, 0 AS clock_mhz, 0 AS tensor_rate, 0 AS memory_gb_per_s, 0 AS l2_rate, '' AS made_at
  FROM keys WHERE 0))sql";
constexpr const char* kFormerWinnersOfFormat1 = "(SELECT *, 0 AS replaced FROM winners WHERE 0)";

constexpr const char* kFormat2 = R"sql(
DROP VIEW best;
PRAGMA defer_foreign_keys = ON;
CREATE TEMP TABLE old_keys AS SELECT *, 0, 0, '' FROM keys;
DROP TABLE keys;
CREATE TABLE keys (
  key_id      INTEGER PRIMARY KEY,
  arch        INTEGER NOT NULL,  -- 86 for sm_86
  gpu         TEXT    NOT NULL,  -- empty for estimates
  sm_count    INTEGER NOT NULL,
  m           INTEGER NOT NULL,
  n           INTEGER NOT NULL,
  k           INTEGER NOT NULL,
  layout      TEXT    NOT NULL,  -- nn, nt, tn or tt; row-major
  lda         INTEGER NOT NULL,
  ldb         INTEGER NOT NULL,
  ldc         INTEGER NOT NULL,
  alignment   INTEGER NOT NULL,  -- of the pointers, in bytes
  accumulate  TEXT    NOT NULL,  -- f32 or f16
  template    TEXT    NOT NULL,  -- empty for the built-in families
  input_type  TEXT    NOT NULL DEFAULT 'f16',
  output_type TEXT    NOT NULL DEFAULT 'f16',
  batch       INTEGER NOT NULL DEFAULT 1,
  epilogue    TEXT    NOT NULL DEFAULT 'none',
  invariant   INTEGER NOT NULL DEFAULT 0,
  groups      INTEGER NOT NULL DEFAULT 0,
  card        TEXT    NOT NULL DEFAULT '',  -- that an estimate assumes; empty for the architecture's typical one
  UNIQUE (arch, gpu, sm_count, m, n, k, layout, lda, ldb, ldc, alignment, accumulate DESC, template,
          input_type, output_type, batch, epilogue, invariant, groups, card),
  UNIQUE (key_id, gpu)
);
INSERT INTO keys SELECT * FROM old_keys;
DROP TABLE old_keys;

CREATE TABLE rates (  -- as a search last measured them
  arch            INTEGER NOT NULL,
  gpu             TEXT    NOT NULL,
  sm_count        INTEGER NOT NULL,
  clock_mhz       INTEGER NOT NULL,
  tensor_rate     INTEGER NOT NULL,  -- multiply-adds in a cycle of an SM, by mma.sync with fp32 sums
  memory_gb_per_s INTEGER NOT NULL,
  l2_rate         INTEGER NOT NULL,  -- bytes in a cycle for each SM
  made_at         TEXT    NOT NULL DEFAULT CURRENT_TIMESTAMP,
  PRIMARY KEY (arch, gpu, sm_count)
) WITHOUT ROWID;

DROP TABLE general_kernels;
CREATE TABLE general_kernels (  -- for problems that were never tuned
  arch          INTEGER NOT NULL,
  layout        TEXT    NOT NULL,
  accumulate    TEXT    NOT NULL,
  family        TEXT    NOT NULL,
  settings      TEXT    NOT NULL,
  source_hash   TEXT    NOT NULL,
  registers     INTEGER NOT NULL,
  kernel_hash   TEXT    NOT NULL REFERENCES kernels,
  compiler      TEXT    NOT NULL,  -- empty if it isn't known
  checked       INTEGER NOT NULL,  -- 1 if it has passed the checks on a GPU
  oldest_driver INTEGER NOT NULL,  -- the kernel's
  input_type    TEXT    NOT NULL DEFAULT 'f16',
  output_type   TEXT    NOT NULL DEFAULT 'f16',
  batch         INTEGER NOT NULL DEFAULT 1,  -- 2 for any batch
  epilogue      TEXT    NOT NULL DEFAULT 'none',
  invariant     INTEGER NOT NULL DEFAULT 0,
  groups        INTEGER NOT NULL DEFAULT 0,  -- 1 for any groups
  PRIMARY KEY (arch, layout, accumulate DESC, input_type, output_type, batch, epilogue, invariant, groups,
               oldest_driver)
);
INSERT INTO general_kernels SELECT * FROM old_general_kernels WHERE kernel_hash IN (SELECT kernel_hash FROM kernels);
DROP TABLE old_general_kernels;

-- `replaced` is 1 if a search put another in its place, and 0 if it only lost in a merge.
CREATE TABLE former_winners AS SELECT *, CAST(0 AS INTEGER) AS replaced FROM winners WHERE 0;
CREATE INDEX former_winners_by_key ON former_winners (key_id);

CREATE INDEX wrong_trials_by_source ON trials (source_hash) WHERE status = 'wrong_result';
CREATE VIEW wrong_results AS  -- no kernel from such a source and compiler is served
  SELECT keys.*, trial_id, family, settings, reason, source_hash, compiler, made_at
  FROM trials JOIN keys USING (key_id, gpu) WHERE status = 'wrong_result';

CREATE VIEW best AS  -- a gated problem has two products
  SELECT keys.*, family, settings, time_us,
    2e-6 * m * n * k * batch * (1 + (epilogue LIKE '%gated%')) / time_us AS tflops, cublas_ratio, made_at
  FROM keys JOIN winners USING (key_id, gpu);
)sql";

constexpr std::int64_t kFormat = 2;

/// What turns a format into the next, the empty file being format 0. A released one never changes. Readers don't
/// migrate, so `table` must make up for whatever an older format lacks.
std::string migration_from(std::int64_t format) {
  if (format == 0) return kFormat1;
  return concat("CREATE TEMP TABLE old_general_kernels AS SELECT * FROM ", kGeneralKernelsOfFormat1, ';', kFormat2);
}

std::int64_t format_of(sqlite::Connection& connection) {
  const std::int64_t application = connection.pragma("application_id");
  const std::int64_t format = connection.pragma("user_version");
  if (application != kApplicationId) {
    if (connection.peek(1)[0] == '\0') return 0;  // SQLite accepts no file that starts so, except the empty one
    connection.refuse_contents(kForeign);
  }
  if (format < 1) connection.refuse_as_damaged(concat("its format is ", format));
  if (format > kFormat) {
    sqlite::refuse(connection.path(), concat("the file has format ", format, ", newer than this gemmtune's format ",
                                             kFormat, "; upgrade gemmtune"));
  }
  return format;
}

}  // namespace

void refuse_if_foreign(sqlite::Connection& connection) {
  constexpr int kEndOfApplicationId = 72;
  const std::string header = connection.peek(kEndOfApplicationId);
  if (header.starts_with("SQLite format 3") && !header.ends_with(kApplicationTag)) {
    sqlite::refuse(connection.path(), kForeign);
  }
}

bool has_tables(sqlite::Connection& connection) { return format_of(connection) > 0; }

void require_all_tables(sqlite::Connection& connection) {
  connection.execute(concat("SELECT 1 FROM keys, trials, kernels, winners, general_kernels, finished_searches, ",
                            table(connection, "former_winners"), " LIMIT 0"));
}

std::string table(sqlite::Connection& connection, std::string_view name) {
  if (is_format_1(connection)) {
    if (name == "rates") return kRatesOfFormat1;
    if (name == "keys") return kKeysOfFormat1;
    if (name == "general_kernels") return kGeneralKernelsOfFormat1;
    if (name == "wrong_results") return kWrongResultsOfFormat1;
    if (name == "former_winners") return kFormerWinnersOfFormat1;
  }
  return std::string(name);
}

bool is_format_1(sqlite::Connection& connection) { return format_of(connection) == 1; }

void upgrade(sqlite::Connection& connection) {
  for (std::int64_t format = format_of(connection); format < kFormat; ++format) {
    connection.execute(migration_from(format));
    connection.execute(concat("PRAGMA application_id = ", kApplicationId, "; PRAGMA user_version = ", format + 1));
  }
}

}  // namespace gemmtune::schema
