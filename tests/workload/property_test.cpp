// Seeded properties: random problems survive every way of writing them, and damage never gives an invalid one.
#include <algorithm>
#include <random>
#include <vector>

#include "tests/workload/outcome.hpp"

namespace gemmtune {
namespace {

using test::outcome;

class Property : public testing::TestWithParam<unsigned> {
 protected:
  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(most - least + 1));
  }
  bool toss() { return between(0, 1) == 1; }
  std::string one_of(const std::vector<std::string>& choices) { return choices[random_() % choices.size()]; }

  Problem dense() {
    const auto size = [this] { return between(1, std::int64_t{1} << between(0, 30)); };
    return dense_problem(size(), size(), size(), {kLayouts[(toss() ? 2 : 0) + (toss() ? 1 : 0)]});
  }

  /// Some are padded, and some repeat.
  Workload calls() {
    Workload workload;
    while (workload.size() < 40) {
      Problem problem = dense();
      for (std::int64_t* ld : {&problem.lda, &problem.ldb, &problem.ldc}) *ld += toss() ? between(1, 64) : 0;
      if (!workload.empty() && toss()) problem = workload[random_() % workload.size()].problem;
      workload.push_back({problem, "", ""});
    }
    return workload;
  }

  static std::string expected(const Workload& workload) {
    return join(merge_repeats(workload), " | ", [](const WorkloadEntry& entry) {
      return concat(to_string(entry), entry.count > 1 ? concat(" *", entry.count) : "");
    });
  }

  /// With shuffled columns, and a separator, line ending and quoting of its own.
  std::string table(const Workload& workload, bool column_major) {
    const std::string separator = one_of({",", ";", "\t"});
    const std::string ending = one_of({"\n", "\r\n", "\r"});
    std::vector<std::size_t> order = {0, 1, 2, 3, 4, 5, 6, 7, 8};
    std::ranges::shuffle(order, random_);
    const auto row = [&](const std::vector<std::string>& cells) {
      const auto cell = [&](std::size_t at) { return toss() ? concat('"', cells[at], '"') : concat(' ', cells[at]); };
      return join(order, separator, cell) + ending + one_of({"", "", ending, "# a note" + ending});
    };
    std::string text = one_of({"", "\uFEFF", "Our shapes" + ending});
    text += row({"M", "n", "K", "transA", "trans_b", "lda", "LDB", "ldc", "note"});
    for (const WorkloadEntry& entry : workload) {
      const Problem& p = entry.problem;
      std::vector<std::string> cells = {to_text(p.m),
                                        to_text(p.n),
                                        concat(p.k, toss() ? ".0" : ""),
                                        p.trans_a() ? "T" : "N",
                                        p.trans_b() ? "1" : "0",
                                        to_text(p.lda),
                                        to_text(p.ldb),
                                        to_text(p.ldc),
                                        "x"};
      if (column_major) {
        for (const std::size_t at : {0, 3, 5}) std::swap(cells[at], cells[at + 1]);
      }
      text += row(cells);
    }
    return text;
  }

  std::string tunableop_file(const Workload& workload) {
    return join(workload, "\n", [this](const WorkloadEntry& entry) {
      const Problem& p = entry.problem;
      const std::int64_t sizes[] = {p.n, p.m, p.k};
      return concat("GemmTunableOp_Half_NN,", to_string(transposed(p).layout), '_', join(sizes, "_"), "_ld_", p.ldb,
                    '_', p.lda, '_', p.ldc, one_of({"", ",Default,inf", ",D,1,{ a, b }"}));
    });
  }

  /// Describes the same memory in a random order for each matrix.
  std::string log(const Workload& workload) {
    const auto matrix = [](const MatrixShape& shape, bool row_major) {
      return row_major ? concat("rows=", shape.lines, " cols=", shape.width, " ld=", shape.ld, " order=ORDER_ROW")
                       : concat("rows=", shape.width, " cols=", shape.lines, " ld=", shape.ld);
    };
    return join(workload, "", [&](const WorkloadEntry& entry) {
      const Problem& p = entry.problem;
      const bool a_by_rows = toss();
      const bool b_by_rows = toss();
      const bool c_by_rows = toss();
      std::string a = matrix(p.a(), a_by_rows);
      std::string b = matrix(p.b(), b_by_rows);
      std::string a_operation = p.trans_a() == (a_by_rows == c_by_rows) ? "OP_T" : "OP_N";
      std::string b_operation = p.trans_b() == (b_by_rows == c_by_rows) ? "OP_T" : "OP_N";
      if (!c_by_rows) {
        std::swap(a, b);
        std::swap(a_operation, b_operation);
      }
      return one_of({"", "step \"3\n", "\xFF 9%\r"}) +
             test::trace(a, b, matrix(p.c(), c_by_rows), concat("transa=", a_operation, " transb=", b_operation));
    });
  }

  std::string damaged(std::string text) {
    const std::size_t at = random_() % text.size();
    return text.replace(at, random_() % 4, one_of({"", "0", "-", ",", "\"", "\n", "_", "]", "..", "x", "99999999999"}));
  }

  /// Any other exception fails the test.
  static void expect_valid_or_refused(const auto& read) {
    Workload workload;
    try {
      workload = read();
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), testing::Not(testing::HasSubstr("\n")));
    }
    for (const WorkloadEntry& entry : workload) EXPECT_NO_THROW(validate(entry.problem));
  }

 private:
  std::mt19937_64 random_{GetParam()};
};

TEST_P(Property, EveryKindOfFileGivesBackItsCalls) {
  for (int round = 0; round < 20; ++round) {
    const Workload workload = calls();
    EXPECT_EQ(outcome(table(workload, false)), expected(workload));
    EXPECT_EQ(outcome(table(workload, true), {.column_major = true}), expected(workload));
    EXPECT_EQ(outcome(tunableop_file(workload)), expected(workload));
    EXPECT_EQ(outcome(log(workload)), expected(workload));
  }
}

// The reader takes 64 KiB at a time, which may part a CR from its LF.
TEST_P(Property, LineNumbersDoNotDependOnWhereBlocksEnd) {
  std::string text = "m,n,k" + std::string(GetParam(), ' ') + "\r\n";
  const int rows = static_cast<int>(between(10'000, 12'000));
  for (int row = 0; row < rows; ++row) text += "1,2,3\r\n";
  EXPECT_THAT(outcome(text + "1,2,x"), test::refused(rows + 2, "column k"));
}

TEST_P(Property, ADamagedFileIsValidOrRefused) {
  const Workload workload = calls();
  for (const std::string& text : {table(workload, false), tunableop_file(workload), log(workload)}) {
    for (int round = 0; round < 100; ++round)
      expect_valid_or_refused([&] { return test::read(damaged(text)).workload; });
  }
}

TEST_P(Property, AShapeReadsBackAndADamagedOneIsValidOrRefused) {
  for (int round = 0; round < 500; ++round) {
    WorkloadEntry entry{dense(), "", ""};
    if (toss()) entry.start_at(between(1, entry.problem.m));
    const WorkloadEntry again = parse_entry(to_string(entry), {kLayouts[(toss() ? 2 : 0) + (toss() ? 1 : 0)]});
    EXPECT_EQ(again.problem, entry.problem);
    EXPECT_EQ(again.first_m, entry.first_m);
    expect_valid_or_refused([&] { return Workload{parse_entry(damaged(to_string(entry)))}; });
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, Property, testing::Range(0U, 7U));

}  // namespace
}  // namespace gemmtune
